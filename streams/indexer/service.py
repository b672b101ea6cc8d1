"""An indexer that runs until it is stopped, and outlasts a database or a broker that is away."""

import threading
import time
from concurrent.futures import Future
from queue import SimpleQueue

from confluent_kafka import KafkaException
from prometheus_client import CollectorRegistry, Counter, Gauge

from detector.errors import TapwatchError
from streams.base.logs import Throttle, log
from streams.history.database import Database, DatabaseError
from streams.history.stages import Batch
from streams.indexer.feed import StaleFeedError
from streams.indexer.loop import Indexer
from streams.indexer.stages import load_stages
from streams.kafka.transactions import WriterError
from streams.settings import Connection

_RETRY_SECONDS = 2


class IndexerService:
    """`run` raises TapwatchError for what an operator can mend. Other threads may call the rest."""

    def __init__(
        self, connection: Connection, database: Database, group_timeout: float | None = None
    ) -> None:
        self.waiting_for: str | None = "the broker"
        self.moved_at = time.monotonic()
        self.ended = 0
        """How many sessions it has stored the last summary of."""
        self.registry = CollectorRegistry()
        self._connection, self._database, self._timeout = connection, database, group_timeout
        self._stopping, self._away = threading.Event(), Throttle("waiting")
        self._drains: SimpleQueue[Future[None]] = SimpleQueue()
        self._stored = Counter(
            "tapwatch_indexed", "Records stored.", ["kind"], registry=self.registry
        )
        self._lag = Gauge("tapwatch_indexer_lag", "Records still to read.", registry=self.registry)
        for stage in load_stages(connection):
            for metric in stage.metrics:
                self.registry.register(metric)

    def run(self) -> None:
        """Once it has started, it starts over whenever the database or the broker was away."""
        started = False
        while not self._stopping.is_set():
            try:
                with self._database.write():  # There is no use in joining the group without it.
                    pass
                with Indexer(
                    self._connection, self._database, self._timeout, self._count
                ) as indexer:
                    started = True
                    log.info("indexing", database=self._database.name)
                    self._index(indexer)
            except TapwatchError as error:
                if not (started and _may_pass(error)):
                    raise
                away = "the database" if isinstance(error, DatabaseError) else "the broker"
                self.waiting_for, self.moved_at = away, time.monotonic()
                self._away.warn(away, cause=str(error))
                self._stopping.wait(_RETRY_SECONDS)

    def stop(self) -> None:
        self._stopping.set()

    def drained(self) -> Future[None]:
        """It is done once all that the topics hold now is stored, with all that follows from it."""
        self._drains.put(future := Future[None]())
        return future

    def _index(self, indexer: Indexer) -> None:
        self.waiting_for = None
        while not self._stopping.is_set():
            indexer.step(lambda: self._stopping.is_set() or not self._drains.empty())
            self._lag.set(indexer.feed.lag(indexer.feed.ends(cached=True)))
            self.moved_at = time.monotonic()
            if not self._drains.empty():
                indexer.drain(self._stopping.is_set)
                self._drains.get().set_result(None)

    def _count(self, batch: Batch) -> None:
        self.ended += sum(summary.ended for _, summary in batch.summaries)
        self._stored.labels("summary").inc(len(batch.summaries))
        for alert in batch.alerts:
            self._stored.labels(alert.kind).inc()


def _may_pass(error: TapwatchError) -> bool:
    if isinstance(cause := error.__cause__, KafkaException):
        return not any(word in cause.args[0].name() for word in ("AUTHORIZATION", "AUTHENTICATION"))
    return isinstance(error, DatabaseError | StaleFeedError | WriterError)
