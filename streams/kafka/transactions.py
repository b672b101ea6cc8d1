"""Writing records all or not at all, fenced against any earlier writer of the same name."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.kafka.clients import new_producer
from streams.settings import Connection

_CALL_SECONDS = 5
_ATTEMPTS = 60
"""At `_CALL_SECONDS` each, a writer gives up after five minutes without a broker."""


class FencedError(TapwatchError):
    """Another writer has taken over, or this one's transaction outlived its timeout."""


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int = -1
    """By default, the key decides the partition."""
    headers: Any = None


class Writer:
    """A transactional producer. Its methods raise FencedError, or KafkaException."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._name = name
        self._last_offset = -1
        options = {"transactional.id": name, "queue.buffering.max.kbytes": 16384}
        self._producer = new_producer(connection, options | {"retry.backoff.ms": 20})

    def fence(self) -> None:
        """Shut out every earlier writer of this name, and settle its open transaction."""
        self._insist(self._producer.init_transactions)

    def commit(self, write: Callable[[], None]) -> int:
        """Run `write`, which calls `send`, in a transaction; again if the broker aborts it.

        Returns the offset of the last record sent with `tracked`.
        """
        for _ in range(_ATTEMPTS):
            try:
                self._producer.begin_transaction()
                write()
                self._insist(self._producer.commit_transaction)
                return self._last_offset
            except KafkaException as error:
                cause = self._explain(error)
                log.warning("transaction aborted", writer=self._name, cause=cause.str())
                self._insist(self._producer.abort_transaction)
                if "AUTHORIZATION" in cause.name():
                    break
        raise KafkaException(cause)

    def send(self, records: Iterable[Record], tracked: bool = False) -> None:
        """A record that cannot be delivered fails the commit."""
        options: dict[str, Any] = {"on_delivery": self._track} if tracked else {}
        for topic, key, value, partition, headers in records:
            while True:
                try:
                    self._producer.produce(topic, value, key, partition, headers=headers, **options)
                    break
                except BufferError:
                    self._producer.poll(0.05)

    def close(self) -> None:
        self._producer.purge()
        self._producer.close()

    def _track(self, _error: KafkaError | None, message: Message) -> None:
        self._last_offset = message.offset() or 0

    def _insist(self, call: Callable[[float], None]) -> None:
        for left in reversed(range(_ATTEMPTS)):
            try:
                return call(_CALL_SECONDS)
            except KafkaException as error:
                cause = self._explain(error)
                if not left:
                    raise TapwatchError(f"the broker does not answer: {cause.str()}") from error
                if not cause.retriable():
                    raise
                log.warning("waiting for the broker", writer=self._name, cause=cause.str())
        return None

    def _explain(self, error: KafkaException) -> KafkaError:
        cause: KafkaError = error.args[0]
        if cause.code() == KafkaError._FENCED or "fenced" in cause.str().lower():
            raise FencedError(f"{self._name} was fenced: another writer has taken over") from error
        return cause
