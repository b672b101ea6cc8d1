"""Writing records all or not at all, fenced against any earlier writer of the same name."""

import logging
import re
import time
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message

from detector.errors import TapwatchError
from streams.base.logs import Throttle, log
from streams.kafka.clients import new_producer
from streams.settings import Connection

_CALL_SECONDS = 1
_QUIET_SECONDS, _PATIENCE_SECONDS = 5, 300
_ATTEMPTS = 60
"""How often a transaction that the broker aborts is tried again."""

_RACE = re.compile("fenced|old epoch|concurrent operation|Coordinator load in progress")
_LOGGER = logging.getLogger("librdkafka.transactions")
"""Losing a race is ordinary: librdkafka tries again, or the caller gets a FencedError."""
_LOGGER.addFilter(lambda record: not _RACE.search(record.getMessage()))

Waiting = Callable[[float], None]
"""Is told, at least once a second, how long a writer has waited. It may raise to give up."""


class WriterError(TapwatchError):
    """The writer is of no further use, and its last transaction may or may not have committed."""


class FencedError(WriterError):
    """Another writer has taken over, or this one's transaction outlived its timeout."""


class Record(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes | None
    partition: int = -1
    """By default, the key decides the partition."""
    headers: Any = None


class Writer:
    """A transactional producer. Its methods raise WriterError, or KafkaException."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        waiting: Waiting = lambda _: None,
        timeout_seconds: float = 60,
        eager: bool = False,
    ) -> None:
        """The broker aborts a transaction that stays open for `timeout_seconds`.

        An `eager` writer connects to every broker at once. Others may take half a second to fence.
        """
        self._name, self._waiting = name, waiting
        self._last_offset, self._slow = -1, Throttle("waiting for the broker")
        options = {
            "transactional.id": name,
            "transaction.timeout.ms": int(timeout_seconds * 1000),
            "queue.buffering.max.kbytes": 16384,
            "retry.backoff.ms": 20,
            "logger": _LOGGER,
        }
        if eager:
            options["enable.sparse.connections"] = False
        self._producer = new_producer(connection, options)

    def fence(self) -> None:
        """Shut out every earlier writer of this name, and settle its open transaction."""
        self._insist(self._producer.init_transactions)

    def commit(self, write: Callable[[], None]) -> int:
        """Run `write`, which calls `send`, in a transaction; again if the broker aborts it.

        Returns the offset of the last record sent with `tracked`.
        """
        began = time.monotonic()
        for _ in range(_ATTEMPTS):
            try:
                self._producer.begin_transaction()
                write()
                self._insist(self._producer.commit_transaction)
                return self._last_offset
            except KafkaException as error:
                cause = self._explain(error)
                if cause.fatal() and "AUTHORIZATION" not in cause.name():
                    raise WriterError(f"{self._name} failed: {cause.str()}") from error
                log.warning("transaction aborted", writer=self._name, cause=cause.str())
                self._insist(self._producer.abort_transaction)
                if "AUTHORIZATION" in cause.name():
                    break
                self._waiting(time.monotonic() - began)
        raise KafkaException(cause)

    def send(self, records: Iterable[Record], tracked: bool = False) -> None:
        """A record that cannot be delivered fails the commit."""
        options: dict[str, Any] = {"on_delivery": self._track} if tracked else {}
        for topic, key, value, partition, headers in records:
            full_at = None
            while True:
                try:
                    self._producer.produce(topic, value, key, partition, headers=headers, **options)
                    break
                except BufferError:
                    full_at = full_at or time.monotonic()
                    self._waiting(time.monotonic() - full_at)
                    self._producer.poll(0.05)

    def close(self) -> None:
        """One that was fenced, or gave up waiting, leaves its transaction to its successor."""
        # Python's filters may have been reset since import. Merely dropping the producer would
        # avoid the warning, but confluent-kafka 2.16 then corrupts the heap now and then.
        warnings.filterwarnings("ignore", "Producer abort_transaction failed during close")
        self._producer.purge()
        with suppress(KafkaException):  # It does close, and then repeats why it had failed.
            self._producer.close()

    def _track(self, _error: KafkaError | None, message: Message) -> None:
        self._last_offset = message.offset() or 0

    def _insist(self, call: Callable[[float], None]) -> None:
        began = time.monotonic()
        while True:
            try:
                return call(_CALL_SECONDS)
            except KafkaException as error:
                if not (cause := self._explain(error)).retriable():
                    raise
                if (waited := time.monotonic() - began) > _PATIENCE_SECONDS:
                    raise WriterError(f"the broker does not answer: {cause.str()}") from error
                if waited > _QUIET_SECONDS:
                    self._slow.warn(cause.name(), writer=self._name, cause=cause.str())
                self._waiting(waited)

    def _explain(self, error: KafkaException) -> KafkaError:
        cause: KafkaError = error.args[0]
        if cause.code() == KafkaError._FENCED or "fenced" in cause.str().lower():
            causes = "another writer has taken over, or its transaction timed out"
            raise FencedError(f"{self._name} was fenced: {causes}") from error
        return cause
