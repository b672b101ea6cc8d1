"""The service that fills the database from the topics."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Self

from confluent_kafka import Message

from detector.errors import TapwatchError
from streams.base.clock import now
from streams.erasure.history import erase
from streams.history.database import Database
from streams.history.retention import prune
from streams.history.stages import Batch
from streams.indexer.batches import store_batch
from streams.indexer.feed import Feed, Place
from streams.indexer.outbox import Relay
from streams.indexer.stages import load_stages
from streams.kafka.clients import explained
from streams.kafka.topics import prepare_topics
from streams.patterns.catalog import Follower
from streams.settings import Connection

_HEARTBEAT_SECONDS, _PRUNE_SECONDS, _YIELD_SECONDS = 5, 60, 1
_IDLE_SECONDS = 0.2
_BACKLOG, _SHARE_WHEN_BEHIND = 2000, 0.1
"""While this many records are unread, stages get only this share of time, so none ages out."""
_ROUNDS = 4
"""What the stages publish comes back through the topics, and may lead to more."""


class Indexer:
    """A context manager, for one thread. After an error, make another: nothing is lost or doubled.

    With a `group_timeout` it joins the group of the database's indexers. Without, it reads every
    partition, which is safe beside them too. Methods raise TapwatchError.
    """

    def __init__(
        self,
        settings: Connection,
        database: Database,
        group_timeout: float | None = None,
        on_commit: Callable[[Batch], None] = lambda _: None,
    ) -> None:
        self._database, self._topics = database, settings.topics
        self._beat_at = self._prune_at = self._lead_at = 0.0
        self._on_commit, self._working = on_commit, True
        self.published = 0
        """How many records it has sent from the outbox."""
        metadata = prepare_topics(settings)
        if self._topics.sessions not in metadata.ids:
            raise TapwatchError(metadata.unusable[self._topics.sessions])
        with explained("read the topics"), ExitStack() as undo:
            self._stages = [undo.enter_context(closing(each)) for each in load_stages(settings)]
            self._relay = undo.enter_context(closing(Relay(database, settings, self._stages)))
            self._patterns = undo.enter_context(closing(Follower(settings)))
            self._patterns.catch_up()
            self._erase()
            self.feed = undo.enter_context(
                closing(Feed(settings, database, metadata.ids, group_timeout))
            )
            self.feed.start()
            self._resources = undo.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def step(self, wanted: Callable[[], bool] = lambda: False) -> None:
        """Forget, store one batch, then let the stages work and publish.

        If it is idle, it first waits a little for records, or until it is `wanted`.
        """
        with explained("go on indexing"):
            if self._patterns.poll(0):
                self._erase()
            messages, until = self.feed.read(0), time.monotonic() + _IDLE_SECONDS
            while not (messages or self._working or wanted() or time.monotonic() > until):
                messages = self.feed.read(_IDLE_SECONDS / 10)
            if messages or time.monotonic() >= self._beat_at:
                self._store(messages)
            self._working = self.feed.leads
            behind = self.feed.lag(self.feed.ends(cached=True)) > _BACKLOG
            if self._working and not (behind and time.monotonic() < self._lead_at):
                began, self._working = time.monotonic(), self._lead()
                self._lead_at = began + (time.monotonic() - began) / _SHARE_WHEN_BEHIND

    def drain(self, stop: Callable[[], bool] = lambda: False) -> None:
        """Step until all that the topics hold now is stored, with all that follows from it."""
        with explained("read the topics"):
            self._patterns.catch_up()
            self._erase()
            for _ in range(_ROUNDS):
                ends, published = self.feed.ends(), self.published
                for _ in range(2):  # Another indexer may empty the outbox after the stages looked.
                    self._working = True
                    while (self._working or self.feed.lag(ends)) and not stop():
                        self.step(partial(self._has_read, ends))
                if self.published == published:
                    break
            self._store([])

    def _has_read(self, ends: Mapping[Place, int]) -> bool:
        return not self.feed.lag(ends)

    def _store(self, messages: Sequence[Message]) -> None:
        batch = store_batch(self._database, self.feed, messages, self._stages)
        self.feed.report()
        self._beat_at = time.monotonic() + _HEARTBEAT_SECONDS
        self._on_commit(batch)

    def _erase(self) -> None:
        erase(self._database, self._patterns.catalog.erasures.values())

    def _lead(self) -> bool:
        """Do the work that belongs to no partition, and say whether more is left.

        A database that is being rebuilt would draw conclusions from a part of the record, so this
        waits until it has caught up.
        """
        if not self.feed.has_caught_up():
            return False
        left = [stage.work(self._database, self._patterns.catalog) for stage in self._stages]
        self.published += (sent := self._relay.send(_YIELD_SECONDS))
        return any([*left, sent, self._prune()])

    def _prune(self) -> bool:
        if time.monotonic() < self._prune_at:
            return False
        if not (left := prune(self._database, now(), self._stages)):
            self._prune_at = time.monotonic() + _PRUNE_SECONDS
        return left


def catch_up(connection: Connection, database: Database) -> None:
    """Index all that the topics hold now, for a command of a deployment that runs no indexer."""
    with Indexer(connection, database) as indexer:
        indexer.drain()
