"""An aiokafka consumer that hands over batches of records in pieces, and not record by record.

aiokafka takes every record through four layers of Python, which costs more than parsing the
message, and unpacks a batch whole whatever its size. So each piece poses as one record. Aborted
transactions and positions stay aiokafka's work. Other consumers are not affected.
"""

import struct
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import google_crc32c
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.fetcher import FetchResult
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.default_records import DefaultRecordBatch

from streams.kafka.columns import Piece
from streams.kafka.decompression import Unpacker

_FRAME = struct.Struct(">qi")
"""A batch starts with its first offset, and the number of bytes that follow."""
_CHECKED_FROM = 21
"""Its checksum covers all that comes after the checksum itself."""


class BatchConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    """Its `getmany` returns `Piece`s."""

    @property
    def _fetcher(self) -> Any:
        return self._own_fetcher

    @_fetcher.setter
    def _fetcher(self, fetcher: Any) -> None:
        """`start` makes the fetcher, and may already fetch before it returns."""
        self._own_fetcher = fetcher
        if fetcher is not None:
            fetcher._client = client = _Client(fetcher._client)
            fetcher._records = _Results(client.fetched)

    def more(self, partition: tuple[str, int], size: int) -> list[Piece]:
        """Follow a `getmany` with what is left of that partition's fetch, up to a weight.

        `getmany` can only count pieces, whose sizes are not known until they are unpacked.
        """
        fetcher, pieces = self._fetcher, []
        result = fetcher._records.get(partition)
        if isinstance(result, FetchResult) and size > 0:
            for piece in result._partition_records:
                pieces.append(piece)
                if (size := size - piece.weight) <= 0:
                    break
            else:
                del fetcher._records[partition]
                fetcher._notify(fetcher._wait_consume_future)
            result._update_position()
        return pieces


class _Client:
    """Keeps the bytes of the last fetch, to which aiokafka's compiled parser gives no access."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.fetched: dict[tuple[str, int], bytes] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def send(self, node: int, request: Any, **options: Any) -> Any:
        response = await self._client.send(node, request, **options)
        if isinstance(request, FetchRequest):
            self.fetched.clear()
            for topic, partitions in response.topics:
                self.fetched.update({(topic, each[0]): each[-1] for each in partitions})
        return response


class _Results(OrderedDict[tuple[str, int], Any]):
    """The fetcher puts each partition's result here, with no `await` since `_Client.send`."""

    def __init__(self, fetched: dict[tuple[str, int], bytes]) -> None:
        super().__init__()
        self._fetched, self._unpacker = fetched, Unpacker()

    def __setitem__(self, partition: tuple[str, int], result: Any) -> None:
        if isinstance(result, FetchResult):
            records = result._partition_records
            records._records = _Batches(self._fetched.pop(partition), self._unpacker)
            records._consumer_record = lambda _partition, piece: piece
        super().__setitem__(partition, result)


class _Batches:
    """Stands in for aiokafka's `MemoryRecords`. The broker may cut the last batch short."""

    def __init__(self, data: bytes, unpacker: Unpacker) -> None:
        self._data, self._unpacker, self._start, self._end = data, unpacker, 0, 0

    def has_next(self) -> bool:
        if self._start + _FRAME.size > len(self._data):
            return False
        self._end = self._start + _FRAME.size + _FRAME.unpack_from(self._data, self._start)[1]
        return bool(self._end <= len(self._data))

    def next_batch(self) -> Any:
        raw, self._start = self._data[self._start : self._end], self._end
        batch = DefaultRecordBatch(raw)
        return batch if batch.is_control_batch else _Batch(batch, raw, self._unpacker)


class _Batch:
    """It has what aiokafka asks of a batch that holds records."""

    is_control_batch = False

    def __init__(self, batch: Any, raw: bytes, unpacker: Unpacker) -> None:
        self._batch, self._raw, self._unpacker = batch, raw, unpacker
        self.base_offset, self.next_offset = batch.base_offset, batch.next_offset
        self.producer_id, self.is_transactional = batch.producer_id, batch.is_transactional

    def validate_crc(self) -> bool:
        """aiokafka's own checksum takes nine times as long."""
        return bool(google_crc32c.value(self._raw[_CHECKED_FROM:]) == self._batch.crc)

    def __iter__(self) -> Iterator[Piece]:
        return self._unpacker.pieces(self._batch, self._raw)
