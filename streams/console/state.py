"""What the console's pages read. The database holds most of it; the rest comes from the topics."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Self

import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.cases.tables import pending
from streams.console.clusters import Cluster, Clusterer, DenseSeeker
from streams.console.publishers import Patterns, Publishers
from streams.console.refresher import Refreshed
from streams.erasure.history import erase
from streams.history.location import open_database
from streams.history.queries import History
from streams.indexer.access import new_ledger
from streams.indexer.service import IndexerService
from streams.kafka.clients import explained
from streams.kafka.lookup import require_pattern_topic
from streams.lanes import Lane
from streams.patterns.catalog import Catalog, Follower
from streams.patterns.publisher import Publisher
from streams.settings import Connection
from streams.worker.drift.rates import Rate, Report, ReportReader, rates

SILENT_SECONDS = 15
"""A broker or an indexer that has given no sign for this long is taken to be away."""
_STUCK_SECONDS = 60


@dataclass(frozen=True)
class Topics:
    catalog: Catalog = field(default_factory=Catalog)
    rates: list[Rate] = field(default_factory=list)


class ConsoleState:
    """Thread-safe. The values of `topics`, `patterns` and `clusters` never change in place."""

    def __init__(self, connection: Connection, stack: ExitStack) -> None:
        require_pattern_topic(connection)
        self.connection = connection
        self.database = stack.enter_context(open_database(connection))
        self.ledger = stack.enter_context(closing(new_ledger(connection, self.database)))
        with explained("read the topics"):
            self._follower = stack.enter_context(closing(Follower(connection)))
        self._reporter = stack.enter_context(ReportReader(connection))
        self._reports: dict[object, Report] = {}
        self._first_pending: tuple[int | None, float] = None, 0
        self._indexer = IndexerService(connection, self.database)

        self.topics = Refreshed("topics", self._read_topics, 2, Topics())
        self.topics.value = self._read_topics()
        self._publishers = Publishers(connection, self.catalog, stack)
        self.patterns: Refreshed[dict[Lane, Patterns]] = Refreshed(
            "patterns",
            lambda: self._publishers.patterns(self.patterns.value, self.catalog),
            1,
            self._publishers.patterns({}, self.catalog),
        )
        clusterer, seeker = Clusterer(self.database), DenseSeeker(self.database)
        self.dense: Refreshed[list[Cluster] | None] = Refreshed(
            "dense groups", lambda: seeker.find(self.patterns.value), 3, None
        )
        self.clusters = Refreshed(
            "clusters",
            lambda: clusterer.find(self.patterns.value, self.dense.value or ()),
            2,
            list[Cluster](),
        )
        self._indexing = Refreshed("indexer", self._index, 0.5, None)
        self.topics.refresh()  # Loading the models has taken a while.
        self._parts = (self.topics, self.patterns, self.dense, self.clusters, self._indexing)
        for each in self._parts:
            stack.enter_context(each)
        stack.callback(self._indexer.stop)

    @classmethod
    @contextmanager
    def open(cls, connection: Connection) -> Iterator[Self]:
        with ExitStack() as stack:
            yield cls(connection, stack)

    @property
    def catalog(self) -> Catalog:
        return self.topics.value.catalog

    @property
    def clustered(self) -> set[str]:
        """The sessions that are in some cluster."""
        return {member.session for each in self.clusters.value for member in each.members}

    def troubles(self) -> list[str]:
        """Why the pages may be out of date, for a banner on each."""
        if self.topics.age > SILENT_SECONDS:
            return ["The broker has not answered for a while. Nothing new arrives."]
        if self._indexer.waiting_for is None:  # It is running, whatever it once died of.
            self._indexing.error = ""
        found = [f"Not up to date: {each.error}." for each in self._parts if each.error]
        if not found and not self._is_current():
            found.append("The database is catching up with the topics, so lists are incomplete.")
        if self._cases_are_stuck():
            found.append("New evidence is not reaching the cases. The indexer's log says why.")
        return list(dict.fromkeys(found))

    @contextmanager
    def publishing(self, lane: Lane, author: str) -> Iterator[Publisher]:
        """One change at a time. When the block ends, the pages show it."""
        self.require_broker()
        try:
            with self._publishers.using(lane) as publisher:
                publisher.author = author
                yield publisher
        finally:
            self.topics.refresh()
            self.patterns.refresh()

    def require_broker(self) -> None:
        if self.topics.age > SILENT_SECONDS:
            raise TapwatchError("the broker does not answer, so nothing was changed")

    def _read_topics(self) -> Topics:
        with explained("read the topics"):
            self._follower.catch_up()
        while reports := self._reporter.read(0):
            for report in reports:
                self._reports.pop(report[0], None)
                self._reports[report[0]] = report
        catalog = self.catalog
        if catalog.records_read != self._follower.catalog.records_read:
            catalog = self._follower.catalog.after({})
            erase(self.database, catalog.erasures.values())
        return Topics(catalog, rates(self._reports.values()))

    def _is_current(self) -> bool:
        return time.time() - History(self.database).current_at() / 1000 < SILENT_SECONDS

    def _cases_are_stuck(self) -> bool:
        with self.database.read() as db:
            first = db.scalar(sa.select(sa.func.min(pending.c.number)))
        if first is None or first != self._first_pending[0]:
            self._first_pending = first, time.monotonic()
        return time.monotonic() - self._first_pending[1] > _STUCK_SECONDS

    def _index(self) -> None:
        """Where no indexer keeps the database current, the console does, from then on."""
        if self._indexing.error or not self._is_current():
            try:
                self._indexer.run()
            finally:
                self._indexer.waiting_for = "a restart"
