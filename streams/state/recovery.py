"""Bringing one partition's local store up to the end of its changelog."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from streams.base.logs import log
from streams.kafka.consumer import Reader
from streams.kafka.metadata import Topic
from streams.settings import Settings
from streams.state import records
from streams.state.folder import store_path
from streams.state.records import Offsets, Stamp
from streams.state.store import Store, StoreError, wipe


@dataclass(frozen=True)
class LaneTopics:
    """A lane's input and changelog, as they were when its partitions were taken."""

    input: Topic
    changelog: Topic
    tombstone_seconds: float


@dataclass(frozen=True)
class Restore:
    """The changelog holds the offsets from `start` up to `end`, and nobody else can add to it.

    `on_progress` may raise to give up. The next attempt goes on from what has been read by then.
    """

    settings: Settings
    topics: LaneTopics
    partition: int
    start: int
    end: int
    on_progress: Callable[[], None]

    def run(self) -> Store:
        """Return the store. If its stamp names another changelog, it is the only copy left."""
        path = store_path(self.settings, self.partition)
        if path.exists():
            try:
                with ExitStack() as undo:
                    store = undo.enter_context(closing(Store(path)))
                    if not (cause := self._catch_up(store)):
                        undo.pop_all()
                        return store
            except StoreError as error:
                cause = str(error)
            log.warning("rebuilding the store", store=path.name, cause=cause)
            wipe(path)
        with ExitStack() as undo:
            store = undo.enter_context(closing(Store(path)))
            store.apply([], stamp := Stamp(self.topics.changelog.id, self.start, time.time()))
            self._read(store, stamp)
            undo.pop_all()
            return store

    def _catch_up(self, store: Store) -> str | None:
        """Read what an existing store lacks, or return why it cannot be trusted."""
        if (stamp := store.stamp()) is None:
            return "it has no stamp"
        if time.time() - stamp.time > self.topics.tombstone_seconds:
            return "it is older than delete.retention.ms, so it may have missed deletions"
        if stamp.changelog_id != self.topics.changelog.id:
            return self._salvage(store, stamp)
        if not self.start <= stamp.offset <= self.end:
            return (
                f"it is at offset {stamp.offset}, and the changelog has {self.start} to {self.end}"
            )
        self._read(store, stamp)
        return None

    def _salvage(self, store: Store, stamp: Stamp) -> str | None:
        """Keep a store whose changelog was made anew, unless another worker has filled that.

        What the new one holds may also be the last commits of an owner that had not yet noticed.
        """
        if (saved := saved_offsets(store)) is None or saved.input_id != self.topics.input.id:
            return "it is from another cluster, or from topics that are gone"
        if store.is_partial():
            return "the changelog was made anew, and the store has only part of its last snapshot"
        stamp.offset = self.start
        self._read(store, stamp)
        if (saved := saved_offsets(store)) and saved.changelog_id == self.topics.changelog.id:
            return "the changelog was made anew, and another worker has filled it"
        return None

    def _read(self, store: Store, stamp: Stamp) -> None:
        if stamp.offset >= self.end:
            return
        starts = {self.partition: stamp.offset}
        with closing(Reader(self.settings, self.settings.changelog_topic, starts)) as reader:
            for messages in reader.read_to({self.partition: self.end}):
                if messages:
                    stamp.offset = reader.positions[self.partition]
                    store.apply([(m.key() or b"", m.value()) for m in messages], stamp)
                self.on_progress()


def saved_offsets(store: Store) -> Offsets | None:
    value = store.get(records.OFFSETS)
    return records.decode(value, Offsets) if value else None
