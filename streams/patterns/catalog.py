"""What the pattern topic holds, kept up to date by reading it."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from copy import copy
from typing import Any

import msgspec
from confluent_kafka import Message

from detector.errors import FormatError
from streams.base.logs import log
from streams.kafka.clients import explained
from streams.kafka.consumer import Reader, bounds
from streams.kafka.lookup import require_pattern_topic
from streams.patterns import records
from streams.patterns.records import (
    Entry,
    Erasure,
    Exemption,
    Manifest,
    Pointer,
    Waiver,
    Withdrawal,
)
from streams.settings import Connection


class Catalog:
    """The latest record of each key. A path is a pointer's key: `touches/pattern/NAME`."""

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        self.manifests: dict[str, Manifest] = {}
        self.pointers: dict[str, Pointer] = {}
        self.exemptions: dict[str, Exemption] = {}
        self.erasures: dict[str, Erasure] = {}
        self.waivers: dict[str, Waiver] = {}
        self.withdrawals: dict[str, Withdrawal] = {}
        self.log: dict[str, Entry] = {}
        self.records_read = self.unreadable = 0
        self.edits_read = 0
        """The records that publishers wrote. Waivers come with decisions on cases instead."""
        self._forgotten: dict[str, float] = {}

    def apply(self, key: str, value: bytes | None) -> None:
        """Take in a record. One that cannot be read changes nothing."""
        self.records_read += 1
        self.edits_read += not key.startswith((records.CLEARED, records.UNGUARDED))
        try:
            self._apply(key, value)
        except FormatError as error:
            self.unreadable += 1
            log.error("pattern record ignored", key=key[:200], cause=str(error))

    def after(self, changes: Mapping[str, bytes | None]) -> "Catalog":
        """A copy that has taken in these records too."""
        other = Catalog()
        vars(other).update({name: copy(table) for name, table in vars(self).items()})
        for key, value in changes.items():
            other.apply(key, value)
        return other

    def forgot(self, name: str | int | None, time_ms: float) -> bool:
        """Whether what a player did at this time must be erased, or a session that names none."""
        if name is None or not self._forgotten:
            return False
        hashes = records.player_hash(str(name)), records.session_hash(str(name))
        return any(time_ms <= 1000 * self._forgotten.get(each, -1) for each in hashes)

    def stamp(self, key: str) -> str:
        """Changes whenever this pointer or exemption does, so a change can name what it expects."""
        record = self.pointers.get(key) or self.exemptions.get(key)
        return records.digest(msgspec.json.encode(record))[:16]

    def named(self, kind: str) -> dict[str, Pointer]:
        """The pointers under `records.patterns` or `records.references`, by name."""
        pointers = sorted(self.pointers.items())
        return {path[len(kind) :]: pointer for path, pointer in pointers if path.startswith(kind)}

    def contents(self, path: str, version: int) -> tuple[list[bytes], list[bytes]]:
        """A version's blobs and counter-examples. Raises FormatError if any part is missing."""
        try:
            manifest, blobs = self.manifests[f"{path}/{version}"], self.blobs
            return [blobs[n] for n in manifest.blobs], [blobs[n] for n in manifest.negatives]
        except KeyError as error:
            raise FormatError(f"the update is incomplete: no record {error}") from None

    def versions(self, path: str) -> list[int]:
        keys = (key.rpartition("/") for key in self.manifests)
        return [int(version) for start, _, version in keys if start == path]

    def next_version(self, path: str) -> int:
        return 1 + max([*self.versions(path), self.pointers.get(path, records.UNUSED).version])

    def manifest(self, path: str, version: int) -> Manifest:
        """Empty for a shipped pattern's version 0."""
        return self.manifests.get(f"{path}/{version}", Manifest(blobs=()))

    def latest(self, path: str) -> Manifest:
        """Of the live version, or else of the one in shadow, or else of the last that was live."""
        pointer = self.pointers.get(path, records.UNUSED)
        live = pointer.candidates or pointer.trial is None
        return self.manifest(path, pointer.version if live else pointer.trial or 0)

    def origin(self, path: str, version: int) -> int:
        """The version that brought this one's examples."""
        origin = self.manifest(path, version).origin
        return version if origin is None else origin

    def _apply(self, key: str, value: bytes | None) -> None:
        parts = key.split("/")
        if key.startswith(records.BLOB):
            if value is not None and (not value or records.digest(value) != parts[1]):
                raise FormatError("the blob does not match its hash")
            _put(self.blobs, parts[1], value)
        else:
            table, kind = self._table(key, parts)
            _put(table, key, record := None if value is None else records.decode(value, kind))
            if isinstance(record, Erasure):
                self._forgotten |= dict.fromkeys((record.player, *record.sessions), record.time)

    def _table(self, key: str, parts: list[str]) -> tuple[dict[str, Any], Any]:
        numbered = parts[-1].isdecimal() and len(parts[-1]) < 10
        if len(parts) == 4 and numbered:
            return self.manifests, Manifest
        if len(parts) == 3:
            return self.pointers, Pointer
        if key.startswith(records.EXEMPT):
            return self.exemptions, Exemption
        if key.startswith(records.FORGET) and numbered:
            return self.erasures, Erasure
        if key.startswith((records.CLEARED, records.UNGUARDED)):
            return self.waivers, Waiver
        if key.startswith(records.WITHDRAWN) and numbered:
            return self.withdrawals, Withdrawal
        if key.startswith(records.LOG) and numbered:
            return self.log, Entry
        raise FormatError("the key is of no known kind")


def _put(table: dict[str, Any], key: str, value: object) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


class Follower:
    """Reads the pattern topic, from its start, into `catalog`."""

    def __init__(self, connection: Connection) -> None:
        self.catalog = Catalog()
        self._connection, self._topic = connection, connection.topics.patterns
        self._reader = Reader(connection, self._topic, {0: bounds(connection, self._topic, 0)[0]})

    def catch_up(self) -> None:
        for messages in self._reader.read_to({0: bounds(self._connection, self._topic, 0)[1]}):
            self._take(messages)

    def poll(self, seconds: float = 0.2) -> bool:
        """Wait briefly for records, and say whether any came."""
        self._take(messages := self._reader.read(seconds))
        return bool(messages)

    def close(self) -> None:
        self._reader.close()

    def _take(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.catalog.apply((message.key() or b"").decode(errors="replace"), message.value())


def read_catalog(connection: Connection) -> Catalog:
    """What the pattern topic holds now. Raises TapwatchError."""
    require_pattern_topic(connection)
    with explained(f"read {connection.topics.patterns}"), closing(Follower(connection)) as follower:
        follower.catch_up()
    return follower.catalog
