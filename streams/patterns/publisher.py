"""Writing to the pattern topic."""

import getpass
import random
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import zip_longest
from typing import Self, TypeVar

from detector.core.references import Human
from detector.core.sketches import Play
from detector.errors import TapwatchError
from streams.kafka.clients import explained
from streams.kafka.lookup import require_pattern_topic
from streams.kafka.transactions import FencedError, Record, Writer
from streams.patterns import records, versions
from streams.patterns.catalog import Follower
from streams.patterns.edit import Edit
from streams.patterns.fitter import Fitter
from streams.patterns.heads import AnyScorer, Heads
from streams.patterns.names import check_name
from streams.patterns.records import Manifest
from streams.patterns.versions import Draft
from streams.settings import Connection

T = TypeVar("T")
_ATTEMPTS = 50
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 8


class StaleError(TapwatchError):
    """What a change was meant for has been changed by someone else."""


class Publisher:
    """Writes to a deployment's pattern topic for `connection.lane`; use it in a `with` block.

    The topics must exist (`prepare_topics`; a worker calls it). Every method raises TapwatchError,
    and returns once the change is committed. An `Observer` tells when a worker has it in force.
    It does not check a change against past sessions; `streams.curation.editor.Editor` does.
    """

    def __init__(self, connection: Connection, scorer: AnyScorer) -> None:
        require_pattern_topic(connection)
        self.connection, self.scorer, self._topic = connection, scorer, connection.topics.patterns
        with explained(f"read {self._topic}"):
            self._follower = Follower(connection)
        self.catalog = self._follower.catalog
        self.fitter = Fitter(scorer, self.catalog, connection.lane)
        self.patterns = records.patterns(connection.lane)
        self.reference_path = records.references(connection.lane) + scorer.model
        self.author = author_of(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._follower.close()

    def publish_reference(self, humans: Iterable[Human], reason: str = "") -> int:
        """Make these sessions the game's reference, and return its version. Raises RefusedError."""
        encoded = self.encode_reference(humans)
        return self.commit(lambda edit: versions.publish_reference(edit, encoded), reason)

    def publish_pattern(self, name: str, examples: Sequence[Play], reason: str = "") -> int:
        """Put a pattern in force, and return its version. After RefusedError nothing is written."""
        return self.commit(lambda edit: versions.publish(edit, self.draft(name, examples)), reason)

    def encode_reference(self, humans: Iterable[Human]) -> bytes:
        encoded = self.scorer.encode_reference(humans)
        self.scorer.open_reference(encoded)  # An unusable one would keep workers unready.
        return encoded

    def draft(
        self, name: str, examples: Sequence[Play], players: Sequence[str | None] = ()
    ) -> Draft:
        """Fit a pattern's next version, which keeps its negatives. Raises RefusedError.

        Only an example whose player is given can later be forgotten.
        """
        self.catch_up()
        check_name(name, self.fitter.names())
        records.check_count(len(examples))
        blobs = [records.pack_example(play) for play in examples]
        names = tuple(map(records.digest, blobs))
        old = self.catalog.latest(self.patterns + name)
        owners = {
            n: records.player_hash(player) for n, player in zip_longest(names, players) if player
        }
        negatives = tuple(each for each in old.negatives if each not in names)
        honest = [self.catalog.blobs[each] for each in negatives if each in self.catalog.blobs]
        head = self.fitter.fit(name, blobs, honest, self.fitter.reference()[1])
        manifest = Manifest(blobs=names, negatives=negatives, owners=old.owners | owners)
        return Draft(name, manifest, dict(zip(names, blobs, strict=True)), head)

    def commit(
        self, plan: Callable[[Edit], T], reason: str = "", expect: Mapping[str, str] | None = None
    ) -> T:
        """Commit what `plan` puts in an edit, unless it raises, and return what it returns.

        If another publisher writes first, the plan is made again from what the topic then holds.
        `expect` maps keys to the `Catalog.stamp` that they must still have, or it is StaleError.
        """
        for attempt in range(_ATTEMPTS):
            self.catch_up()
            if any(self.catalog.stamp(key) != stamp for key, stamp in (expect or {}).items()):
                raise StaleError("someone else has changed this meanwhile; look at it again")
            seen = self.catalog.records_read
            result = plan(edit := Edit(self.fitter, self.author, reason))
            if not (edit.records or edit.others) or self._write(edit, seen):
                return result
            time.sleep(random.uniform(0, min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE)))
        raise TapwatchError(f"others keep writing to {self._topic}; nothing was changed")

    def has_reference(self) -> bool:
        """Whether the game has one for this model."""
        self.catch_up()
        return self.reference_path in self.catalog.pointers

    def in_force(self) -> Heads:
        """What a worker with this model makes of the topic now."""
        self.catch_up()
        return self.fitter.heads()

    def catch_up(self) -> None:
        with explained(f"read {self._topic}"):
            self._follower.catch_up()

    def glance(self) -> None:
        """Take in what has already arrived, without waiting."""
        with explained(f"read {self._topic}"):
            while self._follower.poll(0):
                pass

    def _write(self, edit: Edit, seen: int) -> bool:
        """Write the edit if the topic still has only the `seen` records, and say whether it did.

        Other publishers are fenced before the topic is read, so no number is ever used twice.
        """
        self.catch_up()  # Fencing may abort another's transaction, so do not do it in vain.
        if self.catalog.records_read != seen:
            return False
        sent = [Record(self._topic, key.encode(), value, 0) for key, value in edit.records.items()]
        writer = Writer(self.connection, f"{self._topic}.publisher", eager=True)
        try:
            with explained(f"write to {self._topic}"), closing(writer):
                writer.fence()
                self.catch_up()
                if self.catalog.records_read != seen:
                    return False
                writer.commit(lambda: writer.send([*sent, *edit.others]))
        except FencedError:  # The commit may have gone through first. Its log entry tells.
            self.catch_up()
            return any(entry.time == edit.time for entry in self.catalog.log.values())
        self.catch_up()
        return True


def author_of(connection: Connection) -> str:
    """The `author` setting, or else the login name."""
    try:
        return connection.author or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""
