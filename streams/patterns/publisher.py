"""Publishing references and patterns."""

import getpass
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

from detector.errors import RefusedError, TapwatchError
from detector.interface import ANOMALY
from detector.points import Points, Recording
from streams.kafka.clients import explained
from streams.kafka.lookup import require_pattern_topic
from streams.kafka.transactions import Record, Writer
from streams.patterns import records
from streams.patterns.catalog import Follower
from streams.patterns.edit import Edit
from streams.patterns.fitter import Fitter
from streams.patterns.heads import SHIPPED, AnyScorer, Heads
from streams.patterns.names import check_name
from streams.patterns.records import Manifest, Pointer
from streams.settings import Connection


@dataclass(frozen=True)
class Draft:
    """A pattern that has been fitted, and not yet written."""

    name: str
    manifest: Manifest
    blobs: dict[str, bytes]
    head: Any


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

    def publish_reference(self, humans: Iterable[Recording], reason: str = "") -> int:
        """Make these sessions the game's reference, and return its version. Raises RefusedError."""
        encoded, size = self.scorer.encode_reference(humans), records.CHUNK_BYTES
        self.scorer.open_reference(encoded)  # An unusable one would keep workers unready.
        chunks = [encoded[start : start + size] for start in range(0, len(encoded), size)]
        names, path = tuple(map(records.digest, chunks)), self.reference_path
        with self.editing(reason) as edit:
            edit.store(dict(zip(names, chunks, strict=True)))
            version = edit.add_version(path, Manifest(blobs=names))
            edit.advance(path, self.catalog.pointers.get(path, records.UNUSED), version)
            edit.note(f"published version {version}", path)
        return version

    def publish_pattern(self, name: str, examples: Sequence[Points], reason: str = "") -> int:
        """Put a pattern in force, and return its version. After RefusedError nothing is written."""
        return self.publish(self.draft(name, examples), reason)

    def draft(
        self, name: str, examples: Sequence[Points], players: Sequence[str | None] = ()
    ) -> Draft:
        """Fit a pattern's next version, which keeps its counter-examples. Raises RefusedError.

        Only an example whose player is given can later be forgotten.
        """
        check_name(name)
        if name.lower() == ANOMALY:
            raise RefusedError(f"{ANOMALY!r} is the name of cheats that have none; choose another")
        records.check_count(len(examples))
        blobs = [records.pack_example(points) for points in examples]
        names = tuple(map(records.digest, blobs))
        self.catch_up()
        old = self.catalog.latest(self.patterns + name)
        owners = {
            n: records.player_hash(player) for n, player in zip_longest(names, players) if player
        }
        negatives = tuple(each for each in old.negatives if each not in names)
        honest = [self.catalog.blobs[each] for each in negatives if each in self.catalog.blobs]
        head = self.fitter.fit(name, blobs, honest, self.fitter.reference()[1])
        manifest = Manifest(blobs=names, negatives=negatives, owners=old.owners | owners)
        return Draft(name, manifest, dict(zip(names, blobs, strict=True)), head)

    def publish(self, draft: Draft, reason: str = "", shadow: bool = False) -> int:
        """In shadow, any live version stays in force beside the new one."""
        path = self.patterns + draft.name
        with self.editing(reason) as edit:
            edit.store(draft.blobs)
            version = edit.add_version(path, draft.manifest)
            if shadow:
                edit.point(path, self.pointer(draft.name), trial=version)
            else:
                edit.advance(path, self.pointer(draft.name), version)
            edit.note(f"published version {version}{' in shadow' if shadow else ''}", path)
        return version

    def promote(self, name: str, reason: str = "") -> int:
        """Make the version in shadow the live one."""
        with self.editing(reason) as edit:
            version = self._trial(name)
            self.fitter.version(name, version)  # The reference may have changed since.
            edit.advance(self.patterns + name, self.pointer(name), version, trial=None)
            edit.note(f"promoted version {version}", self.patterns + name)
        return version

    def remove_pattern(self, name: str, reason: str = "", shadow: bool = False) -> None:
        """Take a pattern, or just its version in shadow, out of force. Its versions stay."""
        with self.editing(reason) as edit:
            self.require_known(name)
            path, pointer = self.patterns + name, self.pointer(name)
            edit.point(path, pointer, trial=None, state=pointer.state if shadow else "removed")
            edit.note(
                f"took version {self._trial(name)} out of shadow" if shadow else "removed", path
            )

    def pointer(self, name: str) -> Pointer:
        """A pattern's, or what stands for one where it has never been changed."""
        if pointer := self.catalog.pointers.get(self.patterns + name):
            return pointer
        return Pointer(version=SHIPPED) if name in self.fitter.shipped() else records.UNUSED

    def require_known(self, name: str) -> None:
        if name not in (known := {*self.catalog.named(self.patterns), *self.fitter.shipped()}):
            raise TapwatchError(f"no pattern is named {name!r}; there are {sorted(known)}")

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

    @contextmanager
    def editing(self, reason: str, others: Sequence[Record] = ()) -> Iterator[Edit]:
        """Commit the block's edit and `others` together, unless it raises.

        Other publishers are fenced before the topic is read, so no number is ever used twice.
        """
        writer = Writer(self.connection, f"{self._topic}.publisher")
        with explained(f"write to {self._topic}"), closing(writer):
            writer.fence()
            self.catch_up()
            yield (edit := Edit(self.catalog, self.author, reason, time.time()))
            sent = [Record(self._topic, k.encode(), value, 0) for k, value in edit.records.items()]
            writer.commit(lambda: writer.send([*sent, *others]))
        self.catch_up()

    def _trial(self, name: str) -> int:
        self.require_known(name)
        if (version := self.pointer(name).trial) is None:
            raise TapwatchError(f"{name} has no version in shadow")
        return version


def author_of(connection: Connection) -> str:
    """The `author` setting, or else the login name."""
    try:
        return connection.author or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""
