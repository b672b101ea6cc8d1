"""Writing to the pattern topic."""

import getpass
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import zip_longest
from typing import Self, TypeVar

from detector.core.references import Human
from detector.core.sketches import Play
from detector.errors import RefusedError, TapwatchError
from streams.kafka.clients import explained
from streams.kafka.fencing import Proposal, SoleWriter
from streams.kafka.lookup import require_pattern_topic
from streams.kafka.transactions import Record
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


class StaleError(TapwatchError):
    """What a change was meant for has been changed by someone else."""


class Publisher:
    """Writes to a deployment's pattern topic for `connection.lane`; use it in a `with` block.

    The topics must exist (`prepare_topics`; a worker calls it). Every method raises TapwatchError,
    and returns once the change is committed. An `Observer` tells when a worker has it in force.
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

    def publish_pattern(
        self, name: str, examples: Sequence[Play], reason: str = "", force: bool = False
    ) -> int:
        """Publish a pattern as `tapwatch patterns add` does, and return its version.

        Unless it is forced, the change is checked against past sessions, for which the database
        is needed. If the check objects, RefusedError is raised and nothing is written. A pattern
        that would flag a surprising share of players goes to shadow, with a warning in the log.
        """
        if force:
            return self.commit(lambda e: versions.publish(e, self.draft(name, examples)), reason)
        from streams.curation.publication import publish_checked  # It is built on this module.

        return publish_checked(self, self.draft(name, examples), reason)

    def encode_reference(self, humans: Iterable[Human], cleared: Collection[str] = ()) -> bytes:
        encoded = self.scorer.encode_reference(humans, cleared)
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
        fit = partial(self.fitter.fit, name, blobs, honest, self.fitter.reference()[1])
        try:
            head, weakness = fit(), None
        except RefusedError as error:
            head, weakness = fit(weak=True), str(error)
        manifest = Manifest(blobs=names, negatives=negatives, owners=old.owners | owners)
        return Draft(name, manifest, dict(zip(names, blobs, strict=True)), head, weakness)

    def commit(
        self, plan: Callable[[Edit], T], reason: str = "", expect: Mapping[str, str] | None = None
    ) -> T:
        """Commit what `plan` puts in an edit, unless it raises, and return what it returns.

        If another publisher writes first, the plan is made again from what the topic then holds.
        `expect` maps keys to the `Catalog.stamp` that they must still have, or it is StaleError.
        """

        def propose() -> Proposal[T]:
            if any(self.catalog.stamp(key) != stamp for key, stamp in (expect or {}).items()):
                raise StaleError("someone else has changed this meanwhile; look at it again")
            read, edit = self.catalog.edits_read, Edit(self.fitter, self.author, reason)
            result = plan(edit)
            own = [Record(self._topic, key.encode(), each, 0) for key, each in edit.records.items()]
            return Proposal(
                [*own, *edit.others],
                result,
                lambda: any(entry.time == edit.time for entry in self.catalog.log.values()),
                lambda: self.catalog.edits_read == read,
            )

        writer = SoleWriter(self.connection, f"{self._topic}.publisher", self.catch_up)
        with closing(writer):
            return writer.write(propose)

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


def author_of(connection: Connection) -> str:
    """The `author` setting, or else the login name."""
    try:
        return connection.author or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""
