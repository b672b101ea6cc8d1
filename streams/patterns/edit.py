"""One change to the pattern topic, worked out as records from what the topic holds."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from streams.kafka.transactions import Record
from streams.patterns import records
from streams.patterns.fitter import Fitter
from streams.patterns.records import Entry, Manifest, Pointer


class Edit:
    """Collects records in the order in which readers must meet them: a pointer after its parts.

    `others` are records for other topics, which are committed in the same transaction.
    """

    def __init__(self, fitter: Fitter, author: str, reason: str) -> None:
        self.fitter, self.catalog = fitter, fitter.catalog
        self.patterns = records.patterns(fitter.lane)
        self.reference_path = records.references(fitter.lane) + fitter.scorer.model
        self.author, self.reason, self.time = author, reason[:2000], time.time()
        self.signed: dict[str, Any] = {"author": author, "reason": self.reason, "time": self.time}
        self.clear()

    def clear(self) -> None:
        """Drop all that has been collected."""
        self.records: dict[str, bytes | None] = {}
        self.others: list[Record] = []
        self._versions: dict[str, int] = {}
        self._entries = records.last_number(self.catalog.log)
        self._result: Fitter | None = None

    def result(self) -> Fitter:
        """The fitter of the topic as this edit would leave it."""
        self._result = (self._result or self.fitter).after(self.records)
        return self._result

    def put(self, key: str, value: msgspec.Struct | None) -> None:
        self.records[key] = None if value is None else msgspec.json.encode(value)

    def store(self, blobs: Mapping[str, bytes | None]) -> None:
        self.records |= {records.BLOB + name: blob for name, blob in blobs.items()}

    def store_chunks(self, encoded: bytes) -> tuple[str, ...]:
        """Store a reference in pieces that fit a record, and return their names."""
        size = records.CHUNK_BYTES
        chunks = [encoded[start : start + size] for start in range(0, len(encoded), size)]
        names = tuple(map(records.digest, chunks))
        self.store(dict(zip(names, chunks, strict=True)))
        return names

    def note(self, action: str, subject: str) -> None:
        self._entries += 1
        entry = Entry(action=action, subject=subject, **self.signed)
        self.put(f"{records.LOG}{self._entries}", entry)

    def add_version(self, path: str, manifest: Manifest) -> int:
        version = self._versions.get(path, self.catalog.next_version(path) - 1) + 1
        self._versions[path], held = version, {*manifest.blobs, *manifest.negatives}
        owners = {name: owner for name, owner in manifest.owners.items() if name in held}
        self.put(f"{path}/{version}", replace(manifest, owners=owners, **self.signed))
        return version

    def revise(self, path: str, version: int, **changes: Any) -> int:
        """Add a version that differs from another by its negatives, or by forgotten examples."""
        manifest, origin = self.catalog.manifest(path, version), self.catalog.origin(path, version)
        return self.add_version(path, replace(manifest, origin=origin, **changes))

    def point(self, path: str, pointer: Pointer, **changes: Any) -> None:
        self.put(path, replace(pointer, **changes, **self.signed))

    def advance(self, path: str, pointer: Pointer, version: int, **changes: Any) -> None:
        """Make a version live, with the one before it to fall back on."""
        fallbacks = pointer.candidates[: records.FALLBACKS]
        self.point(path, pointer, version=version, state="live", fallbacks=fallbacks, **changes)
