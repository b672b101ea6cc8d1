"""Records that wait for their transaction, in bounded memory."""

import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from streams.kafka.transactions import Record

MEMORY_BYTES = 4 * 2**20


class Spool:
    """When a game's traffic stops, all its sessions expire at once, each with a summary.

    So values past `MEMORY_BYTES` wait in a nameless file in `folder`. It can be read many times.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._bytes = folder, 0
        self._records: list[tuple[Record, int]] = []

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Record]:
        if self._bytes > MEMORY_BYTES:
            self._file.seek(0)
        for record, spilled in self._records:
            yield record._replace(value=self._file.read(spilled)) if spilled else record

    def append(self, record: Record) -> None:
        """Call this only before it is read."""
        self._bytes += len(record.value or b"")
        if record.value and self._bytes > MEMORY_BYTES:
            self._records.append((record._replace(value=None), self._file.write(record.value)))
        else:
            self._records.append((record, 0))

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
