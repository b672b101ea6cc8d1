"""Reading topics with no consumer group."""

import threading
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition

from streams.base.logs import log
from streams.kafka.clients import new_reader
from streams.settings import Connection

_TIMEOUT = 30
_FATAL = (KafkaError._AUTO_OFFSET_RESET, KafkaError.TOPIC_AUTHORIZATION_FAILED)


def bounds(connection: Connection, topic: str, partition: int) -> tuple[int, int]:
    """A partition's first offset and its end, open transactions included."""
    with closing(new_reader(connection, {"isolation.level": "read_uncommitted"})) as consumer:
        return consumer.get_watermark_offsets(TopicPartition(topic, partition), _TIMEOUT)


def await_first_record(connection: Connection, topic: str, stopping: threading.Event) -> bool:
    """Wait, in long polls, until anything has ever been written to a topic; False if stopped."""
    options = {"enable.partition.eof": True, "fetch.wait.max.ms": 1000}
    with closing(new_reader(connection, options | {"auto.offset.reset": "earliest"})) as consumer:
        numbers = consumer.list_topics(topic, _TIMEOUT).topics[topic].partitions
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in numbers])
        while not stopping.is_set():
            if (message := consumer.poll(0.25)) is None:
                continue
            error = message.error()
            if error is None or (error.code() == KafkaError._PARTITION_EOF and message.offset()):
                return True
            if error.fatal() or error.code() in _FATAL:
                raise KafkaException(error)
    return False


class Reader:
    """Committed records in order, from `offset` on. `position` passes transaction markers too."""

    def __init__(self, connection: Connection, topic: str, partition: int, offset: int) -> None:
        self.position = offset
        self._consumer = new_reader(connection, {"enable.partition.eof": True})
        self._consumer.assign([TopicPartition(topic, partition, offset)])

    def read(self, timeout: float = 0.2) -> list[Message]:
        """Wait for a record, and return it with those that have come behind it."""
        first = self._consumer.poll(timeout)
        arrived = [] if first is None else [first, *self._consumer.consume(2000, 0)]
        return [message for message in arrived if self._advance(message)]

    def read_to(self, end: int) -> Iterator[list[Message]]:
        """Yield batches up to `end`, empty ones while waiting, so that the caller can give up."""
        while self.position < end:
            yield self.read()

    def close(self) -> None:
        self._consumer.close()

    def _advance(self, message: Message) -> bool:
        """Move past a record or the partition's end, and say whether it was a record."""
        error, offset = message.error(), message.offset() or 0
        if error is None:
            self.position = offset + 1
        elif error.code() == KafkaError._PARTITION_EOF:
            self.position = max(self.position, offset)
        elif error.fatal() or error.code() in _FATAL:
            raise KafkaException(error)
        else:
            log.warning("read failed, trying again", topic=message.topic(), cause=error.str())
        return error is None
