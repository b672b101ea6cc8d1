"""Storing the latest alerts at once, for a writer that must not act on an outdated standing."""

import time
from collections.abc import Sequence
from contextlib import closing

from confluent_kafka import Consumer
from confluent_kafka.admin import AdminClient

from detector.errors import TapwatchError
from streams.history.database import Database
from streams.history.stages import Stage
from streams.indexer.batches import store_batch
from streams.indexer.feed import Feed, Place, has_stored
from streams.kafka.clients import explained
from streams.kafka.consumer import PATIENCE_SECONDS, ends_of, new_lookup
from streams.kafka.lookup import connect, count_partitions
from streams.kafka.metadata import describe
from streams.settings import Connection


class AlertTail:
    """It is safe beside any indexer, and connects on first use. Methods raise TapwatchError."""

    def __init__(self, connection: Connection, database: Database, stages: Sequence[Stage]) -> None:
        self._connection, self._database, self._stages = connection, database, stages
        self._names = connection.topics.alerts, connection.topics.shadow
        self._clients: tuple[AdminClient, str, list[str], Consumer] | None = None

    def catch_up(self) -> None:
        """Store all that the alert and shadow topics hold.

        It waits for open transactions to end, as a committed retraction can lie behind one.
        """
        with explained(f"read {' and '.join(self._names)}"):
            ids, ends = self._look_up()
            if has_stored(self._database, ids, ends):
                return
            with closing(Feed(self._connection, self._database, ids, None, self._names)) as feed:
                feed.start()
                self._read(feed, ends)

    def close(self) -> None:
        clients, self._clients = self._clients, None
        if clients:
            clients[-1].close()

    def _read(self, feed: Feed, ends: dict[Place, int]) -> None:
        moved_at = time.monotonic()
        while feed.lag(ends):
            if messages := feed.read(0.05):
                store_batch(self._database, feed, messages, self._stages)
                moved_at = time.monotonic()
            elif time.monotonic() > moved_at + PATIENCE_SECONDS:
                raise TapwatchError(f"cannot read {self._names[0]}: the broker does not answer")
        store_batch(self._database, feed, [], self._stages)

    def _look_up(self) -> tuple[dict[str, str], dict[Place, int]]:
        connection, seconds = self._connection, self._connection.connect_seconds
        if self._clients is None:
            for name in self._names:
                count_partitions(connection, name)
            admin, cluster_id, found = connect(connection)
            # Unless the summaries' topic is listed too, its unread records would count as stored.
            names = [*self._names, *({connection.topics.sessions} & found.keys())]
            self._clients = admin, cluster_id, names, new_lookup(connection)
        admin, cluster_id, names, lookup = self._clients
        topics = describe(admin, cluster_id, names, seconds)
        ends = {(t, n): end for t in self._names for n, end in ends_of(lookup, t, seconds).items()}
        return {name: topic.id for name, topic in topics.items()}, ends
