"""Typed readers of what workers write. They see only committed records, and load no torch."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Generic, Self, TypeVar

import msgspec
from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition

from detector.errors import TapwatchError
from streams.base.formats import require_format
from streams.base.logs import log
from streams.kafka.clients import explained, new_reader
from streams.kafka.lookup import count_partitions
from streams.lanes import Lane
from streams.messages import Alert, decode_alert
from streams.settings import Connection

T = TypeVar("T")

_BATCH = 1000
_STALL_POLLS = 300
"""Of 0.2 s each: a minute, which is longer than a group waits for a dead member."""
_REFUSALS = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)


class TopicReader(Generic[T]):
    """Every partition of a topic, from its oldest record or from where `group` left off.

    In a group a record counts as handled once the next is asked for, so after a crash the last
    ones come again and none is lost. Not thread-safe. Methods raise TapwatchError.
    """

    def __init__(self, connection: Connection, topic: str, group: str | None = None) -> None:
        if group in ("", *(connection.for_lane(lane).group for lane in Lane)):
            raise TapwatchError(f"the group needs a name, other than the workers'; found {group!r}")
        self.topic = topic
        self.skipped = 0
        """Records that Tapwatch did not write, and that were passed over."""
        self.group, self._timeout = group, connection.connect_seconds
        self._partitions = range(count_partitions(connection, topic))
        self._positions: dict[int, int] = {}
        self._batch: list[Message] = []
        self._assigned = group is None
        options: dict[str, Any] = {"auto.offset.reset": "earliest", "enable.partition.eof": True}
        if group is None:
            self._consumer = new_reader(connection, options)
            starts = [TopicPartition(topic, each, OFFSET_BEGINNING) for each in self._partitions]
            self._consumer.assign(starts)
        else:
            options |= {"enable.auto.commit": True, "enable.auto.offset.store": False}
            self._consumer = new_reader(connection, options | {"group.id": group})
            self._consumer.subscribe([topic], on_assign=self._on_assign, on_revoke=self._on_revoke)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def follow(self) -> Iterator[T]:
        """Yield what the topic holds, then each new record as it is committed."""
        while True:
            yield from self._next(0.2)

    def read_to_end(self) -> Iterator[T]:
        """Yield at least all that was committed before the call, then stop."""
        ends = {partition: self._end(partition) for partition in self._partitions}
        stalled = 0
        while self._behind(ends):
            before = dict(self._positions)
            yield from self._next(0.2)
            stalled = stalled + 1 if self._positions == before else 0
            if stalled >= _STALL_POLLS:
                raise TapwatchError(f"cannot read {self.topic}: the broker has stopped answering")

    def read(self, timeout: float = 0.2) -> list[T]:
        """Return the records that have come, waiting up to `timeout` seconds for the first."""
        self._batch = self._poll(timeout, _BATCH)
        try:
            return [record for message in self._batch for record in self._open(message)]
        except TapwatchError:
            self._batch = []
            raise

    def close(self) -> None:
        """Leave the group, saving its position."""
        self._consumer.close()

    def _decode(self, message: Message) -> T:
        """Raises ValueError for a record of another kind."""
        raise NotImplementedError

    def _next(self, timeout: float) -> Iterator[T]:
        # One at a time, so that a loop which is left and entered again misses nothing.
        for message in self._poll(timeout, 1):
            records = self._open(message)
            self._batch = [message]
            yield from records
            self._mark_handled()

    def _poll(self, timeout: float, most: int) -> list[Message]:
        self._mark_handled()
        with explained(f"read {self.topic}"):
            if (first := self._consumer.poll(timeout)) is None:
                return []
            arrived = [first, *(self._consumer.consume(most - 1, 0) if most > 1 else [])]
            return [message for message in arrived if self._advance(message)]

    def _advance(self, message: Message) -> bool:
        """Move past a record or a partition's end, and say whether it was a record."""
        error = message.error()
        if error is None or error.code() == KafkaError._PARTITION_EOF:
            self._positions[message.partition() or 0] = (message.offset() or 0) + (error is None)
        elif error.fatal() or error.code() in _REFUSALS:
            raise KafkaException(error)
        else:
            log.warning("read failed, trying again", topic=self.topic, cause=error.str())
        return error is None

    def _open(self, message: Message) -> list[T]:
        try:
            return [self._decode(message)]
        except (ValueError, RecursionError) as error:
            self.skipped += 1
            place = {"partition": message.partition(), "offset": message.offset()}
            log.warning("foreign record skipped", topic=self.topic, **place, cause=str(error))
            return []

    def _mark_handled(self) -> None:
        batch, self._batch = self._batch, []
        for message in batch if self.group is not None else ():
            with suppress(KafkaException):  # The partition has moved; its new owner reads it again.
                self._consumer.store_offsets(message)

    def _end(self, partition: int) -> int:
        """The offset of the first open transaction, or else the partition's end; 0 if empty."""
        with explained(f"read {self.topic}"):
            place = TopicPartition(self.topic, partition)
            first, end = self._consumer.get_watermark_offsets(place, self._timeout)
        return end if end > first else 0

    def _behind(self, ends: dict[int, int]) -> bool:
        return not self._assigned or any(
            self._positions.get(place.partition, 0) < ends.get(place.partition, 0)
            for place in self._consumer.assignment()
        )

    def _on_assign(self, _consumer: object, _partitions: object) -> None:
        self._assigned, self._positions = True, {}

    def _on_revoke(self, _consumer: object, _partitions: object) -> None:
        self._assigned = False


class _Format(msgspec.Struct):
    format: int = 1


class AlertReader(TopicReader[Alert]):
    """Alerts and their retractions, of the deployment's alert topic or of `topic`."""

    def __init__(
        self,
        connection: Connection | None = None,
        *,
        topic: str | None = None,
        group: str | None = None,
    ) -> None:
        connection = connection or Connection()
        super().__init__(connection, topic or connection.topics.alerts, group)

    def _decode(self, message: Message) -> Alert:
        value = message.value() or b""
        require_format(
            "an alert", msgspec.json.decode(value, type=_Format).format, _Format().format
        )
        return decode_alert(value)
