"""Reading a topic's committed records. Everything but a worker's input is read through this."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from math import inf
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.kafka.clients import new_reader
from streams.kafka.lookup import count_partitions
from streams.settings import Connection

PATIENCE_SECONDS = 90
"""Longer than the broker lets a dead writer's transaction hold readers up."""
_LOOKUP_SECONDS = 10
_COMMIT_SECONDS = 3
"""A transaction that is still open after this long is not waited for."""
_FATAL = (KafkaError._AUTO_OFFSET_RESET, KafkaError.TOPIC_AUTHORIZATION_FAILED)


def is_fatal(error: KafkaError, in_group: bool) -> bool:
    """librdkafka looks for a group's coordinator, and may be refused, even where it joins none."""
    refused = in_group and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED
    return refused or error.fatal() or error.code() in _FATAL


class Reader:
    """Committed records, in order within each partition. Methods raise KafkaException.

    `starts` maps partitions to the offsets to read from, and it is an error if one of those has
    aged out. Without `starts`, every partition is read from its oldest record, or from where
    `group` left off. Without either, it may pass over records that were stamped before `since`.
    `positions` holds the next offsets, and moves past transaction markers too.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str,
        starts: Mapping[int, int] | None = None,
        group: str | None = None,
        since: int = 0,
    ) -> None:
        self.positions = dict(starts or {})
        self._connection = connection
        self._aged_out: KafkaError | None = None
        self._topic, self._group, self._assigned = topic, group, group is None
        self._partitions = list(starts or range(count_partitions(connection, topic)))
        options: dict[str, Any] = {"enable.partition.eof": True}
        if not starts:
            options["auto.offset.reset"] = "earliest"
        if group is None:
            self._consumer = new_reader(connection, options)
            offsets = starts or self._first_since(since)
            self._consumer.assign([TopicPartition(topic, *each) for each in offsets.items()])
        else:
            options |= {"enable.auto.commit": True, "enable.auto.offset.store": False}
            self._consumer = new_reader(connection, options | {"group.id": group})
            self._consumer.subscribe([topic], on_assign=self._on_assign, on_revoke=self._on_revoke)

    def read(self, timeout: float = 0.2, most: int = 2000) -> list[Message]:
        """Wait for a record, and return it with those that have come behind it."""
        if self._aged_out:  # The client reports that once, and would then stay silent for ever.
            raise KafkaException(self._aged_out)
        if (first := self._consumer.poll(timeout)) is None:
            return []
        arrived = [first, *(self._consumer.consume(most - 1, 0) if most > 1 else [])]
        return [message for message in arrived if self._advance(message)]

    def read_to(self, ends: Mapping[int, int], patience: float = inf) -> Iterator[list[Message]]:
        """Yield batches up to `ends`. Some are empty, so that a caller who waits can give up.

        It raises TapwatchError if no record comes for `patience` seconds.
        """
        deadline = time.monotonic() + patience
        while self.behind(ends):
            if time.monotonic() > deadline:
                raise TapwatchError(f"cannot read {self._topic}: the broker does not answer")
            yield (messages := self.read())
            deadline = time.monotonic() + patience if messages else deadline

    def ends(self, timeout: float) -> dict[int, int]:
        """Each partition's end, or where a transaction starts that stays open for long."""
        with closing(new_lookup(self._connection)) as lookup:
            written = ends_of(lookup, self._topic, timeout)
        deadline = time.monotonic() + _COMMIT_SECONDS
        while True:
            readable = ends_of(self._consumer, self._topic, timeout)
            if (
                all(readable.get(n, 0) >= written[n] for n in written)
                or time.monotonic() > deadline
            ):
                return readable
            time.sleep(0.02)

    def behind(self, ends: Mapping[int, int]) -> bool:
        return not self._assigned or any(
            self.positions.get(place.partition, 0) < ends.get(place.partition, 0)
            for place in self._consumer.assignment()
        )

    def acknowledge(self, messages: Iterable[Message]) -> None:
        """Let the group, if there is one, commit the offsets of these records."""
        for message in messages if self._group is not None else ():
            with suppress(KafkaException):  # The partition has moved; its new owner reads it again.
                self._consumer.store_offsets(message)

    def close(self) -> None:
        self._consumer.close()

    def _first_since(self, since: int) -> dict[int, int]:
        """A partition with no answer is read whole, as some brokers cannot look a time up."""
        starts = dict.fromkeys(self._partitions, OFFSET_BEGINNING)
        if since > 0:
            asked = [TopicPartition(self._topic, number, since) for number in starts]
            with suppress(KafkaException):
                found = self._consumer.offsets_for_times(asked, _LOOKUP_SECONDS)
                starts |= {p.partition: p.offset for p in found if not p.error and p.offset >= 0}
        return starts

    def _advance(self, message: Message) -> bool:
        """Move past a record or a partition's end, and say whether it was a record."""
        error = message.error()
        if error is None or error.code() == KafkaError._PARTITION_EOF:
            number, after = message.partition() or 0, (message.offset() or 0) + (error is None)
            self.positions[number] = max(after, self.positions.get(number, 0))
        elif is_fatal(error, self._group is not None):
            self._aged_out = error if error.code() == KafkaError._AUTO_OFFSET_RESET else None
            raise KafkaException(error)
        elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
            log.warning("read failed, trying again", topic=self._topic, cause=error.str())
        return error is None

    def _on_assign(self, _consumer: object, _partitions: object) -> None:
        self._assigned, self.positions = True, {}

    def _on_revoke(self, _consumer: object, _partitions: object) -> None:
        self._assigned = False


def new_lookup(connection: Connection) -> Consumer:
    """A consumer for asking where partitions end, open transactions included.

    Kafka acknowledges a commit before readers can see it, and an open transaction hides all that
    is behind it. So the end that a reader is told can lie before records that are committed.
    """
    return new_reader(connection, {"isolation.level": "read_uncommitted"})


def ends_of(consumer: Consumer, topic: str, seconds: float) -> dict[int, int]:
    """Where each partition ends, or 0 if it is empty."""
    numbers = consumer.list_topics(topic, seconds).topics[topic].partitions
    marks = {n: consumer.get_watermark_offsets(TopicPartition(topic, n), seconds) for n in numbers}
    return {number: end if end > first else 0 for number, (first, end) in marks.items()}


def bounds(
    connection: Connection, topic: str, partition: int, seconds: float = 30
) -> tuple[int, int]:
    """A partition's first offset and its end, open transactions included."""
    with closing(new_lookup(connection)) as consumer:
        consumer.list_topics(topic, seconds)  # Left to find the leader itself, it can take 0.7 s.
        return consumer.get_watermark_offsets(TopicPartition(topic, partition), seconds)


def read_partition(
    connection: Connection, topic: str, partition: int = 0, last: int | None = None
) -> Iterator[Message]:
    """The records that a partition holds now, or only those in its `last` offsets."""
    first, end = bounds(connection, topic, partition)
    if (start := first if last is None else max(first, end - last)) < end:
        with closing(Reader(connection, topic, {partition: start})) as reader:
            for messages in reader.read_to({partition: end}):
                yield from messages
