"""Records that wait for their transaction, in bounded memory."""

import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Generic, TypeVar

from streams.kafka.transactions import Record
from streams.state.records import Change

MEMORY_BYTES = 4 * 2**20
R = TypeVar("R", Record, Change)


class Spool(Generic[R]):
    """A snapshot holds every session, and so do the summaries when a game's traffic stops.

    So values past `MEMORY_BYTES` wait in a nameless file in `folder`. It can be read many times.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._bytes = folder, 0
        self._records: list[tuple[R, int]] = []

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[R]:
        if self._bytes > MEMORY_BYTES:
            self._file.seek(0)
        for record, spilled in self._records:
            yield record._replace(value=self._file.read(spilled)) if spilled else record

    def append(self, record: R) -> None:
        """Call this only before it is read."""
        self._bytes += len(record.value or b"")
        if record.value and self._bytes > MEMORY_BYTES:
            self._records.append((record._replace(value=None), self._file.write(record.value)))
        else:
            self._records.append((record, 0))

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(dir=self._folder, buffering=2**18)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
