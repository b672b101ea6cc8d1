"""One change to the pattern topic, worked out as records from what the topic holds."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.records import Entry, Manifest, Pointer


class Edit:
    """Collects records in the order in which readers must meet them: a pointer after its parts."""

    def __init__(self, catalog: Catalog, author: str, reason: str, time: float) -> None:
        self.catalog = catalog
        self.signed: dict[str, Any] = {"author": author, "reason": reason[:2000], "time": time}
        self.records: dict[str, bytes | None] = {}
        self._versions: dict[str, int] = {}
        self._entries = records.last_number(catalog.log)

    def put(self, key: str, value: msgspec.Struct | None) -> None:
        self.records[key] = None if value is None else msgspec.json.encode(value)

    def store(self, blobs: Mapping[str, bytes | None]) -> None:
        self.records |= {records.BLOB + name: blob for name, blob in blobs.items()}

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
        """Add a version that differs from another by counter-examples, or by forgotten ones."""
        manifest, origin = self.catalog.manifest(path, version), self.catalog.origin(path, version)
        return self.add_version(path, replace(manifest, origin=origin, **changes))

    def point(self, path: str, pointer: Pointer, **changes: Any) -> None:
        self.put(path, replace(pointer, **changes, **self.signed))

    def advance(self, path: str, pointer: Pointer, version: int, **changes: Any) -> None:
        """Make a version live, with the one before it to fall back on."""
        fallbacks = pointer.candidates[: records.FALLBACKS]
        self.point(path, pointer, version=version, state="live", fallbacks=fallbacks, **changes)
