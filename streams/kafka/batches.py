"""Have aiokafka hand over each batch of records in one piece.

It takes every record through four layers of Python, which costs more than parsing the message. So
each batch poses as one record. Checksums, aborted transactions and positions stay aiokafka's work.
"""

from collections.abc import Iterator
from typing import Any, Self

from aiokafka.consumer import fetcher
from aiokafka.record.memory_records import MemoryRecords

from streams.kafka.fetches import Fetched


class RecordBatch:
    """What `getmany` returns in place of a record."""

    def __init__(self, batch: Any) -> None:
        self._batch, self.offset = batch, batch.next_offset - 1

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Self]:
        yield self

    def unpack(self, start: int) -> list[Fetched]:
        """Its records from an offset on. The broker sends a batch whole, wherever a fetch began."""
        records = list(self._batch)
        if records and records[0].offset < start:
            return [record for record in records if record.offset >= start]
        return records


class _Batches:
    def __init__(self, data: bytes) -> None:
        self._records = MemoryRecords(data)
        self.has_next, self.size_in_bytes = self._records.has_next, self._records.size_in_bytes

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        return batch if batch.is_control_batch else RecordBatch(batch)


def hand_over_batches() -> None:
    """This holds for every aiokafka consumer in the process."""
    fetcher.MemoryRecords = _Batches
    fetcher.PartitionRecords._consumer_record = staticmethod(lambda _partition, batch: batch)
