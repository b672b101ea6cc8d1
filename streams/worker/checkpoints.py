"""Deciding which partitions commit or take a snapshot, and holding memory under its cap."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from streams.kafka.columns import Records
from streams.kafka.fetches import Run
from streams.observer import Observer
from streams.settings import Settings
from streams.worker.memory import Trimmer
from streams.worker.metrics import Metrics
from streams.worker.partition import Partition

_COMMITS_AT_ONCE = 16
_MOST_OVER = 6000
"""So many further keys may come in beyond `max_sessions`, before others are put away."""
_SPREAD = 0.25
"""Snapshots that fall due together are spread over this share of `snapshot_seconds`."""
_MOST_TIME = 0.1
"""Snapshots that are merely due take at most this share of the time, however large they are."""


class Checkpointer:
    def __init__(self, settings: Settings, metrics: Metrics, observer: Observer) -> None:
        self._settings, self._metrics, self._observer = settings, metrics, observer
        self._pool = ThreadPoolExecutor(_COMMITS_AT_ONCE, "tapwatch-commit")
        self._follower = ThreadPoolExecutor(1, "tapwatch-committed")
        self._pending: Future[None] | None = None
        self._rest_until, self._trimmer = 0.0, Trimmer()

    def portions(
        self, runs: Mapping[Partition, Run], partitions: Collection[Partition]
    ) -> Iterator[dict[Partition, Records]]:
        """Cut a fetch that would bring too many sessions into memory at once. Most stay whole."""
        left = {partition: run.records for partition, run in runs.items()}
        while left := {partition: records for partition, records in left.items() if records}:
            held = sum(len(each.table) for each in partitions)
            room = max(self._settings.max_sessions - held, 0) + _MOST_OVER
            if (total := sum(map(len, left.values()))) <= room:
                yield left
                return
            cuts = {
                partition: partition.table.affordable(records, 1 + room * len(records) // total)
                for partition, records in left.items()
            }
            yield {partition: left[partition][:cut] for partition, cut in cuts.items()}
            left = {partition: left[partition][cut:] for partition, cut in cuts.items()}

    def due(self, partitions: Collection[Partition]) -> set[Partition]:
        """The partitions to snapshot: one that is overdue, which spreads the pauses, and as many
        as it takes for the sessions that cannot be evicted to fit in memory.
        """
        now, seconds = time.monotonic(), self._settings.snapshot_seconds
        overdue = [each for each in partitions if each.saved_at < now - seconds and each.unsaved]
        due = set()
        if overdue and now >= self._rest_until:
            due.add(min(overdue, key=lambda each: each.saved_at))
            self._rest_until = now + _SPREAD * seconds / len(partitions)
        pinned = 0
        for partition in sorted(partitions, key=lambda each: len(each.table.changed)):
            pinned += len(partition.table.changed)
            if pinned > self._settings.max_sessions:
                due.add(partition)
        return due

    def commit(self, partitions: Collection[Partition], snapshots: Collection[Partition]) -> None:
        """Commit the outputs that are due, side by side: each partition has its own transaction.

        The next batch can be scored meanwhile, as it reads nothing that they write. It does read
        what snapshots write, so those are awaited, one by one lest their buffers add up.
        """
        self.settle()
        alerting = [each for each in partitions if each.writes.due and each not in snapshots]
        if not alerting and not snapshots:
            return
        committed = self._metrics.committing()
        commits: list[Future[None]] = []
        try:
            for partition in alerting:
                commits.append(self._begin(partition, False))
            for partition in snapshots:
                began, used = time.monotonic(), time.process_time()
                commits.append(self._begin(partition, True))
                wait(commits[-1:])
                rested = began + (time.process_time() - used) / _MOST_TIME
                self._rest_until = max(self._rest_until, rested)
        except BaseException:
            wait(commits)
            raise
        self._pending = self._follower.submit(_after, commits, committed)
        if snapshots:
            self.settle()

    def afterwards(self, action: Callable[[], None]) -> None:
        """Run it once every commit that has begun is through, and never if one fails."""
        if self._pending:
            self._pending = self._follower.submit(_after, [self._pending], action)
        else:
            action()

    def settle(self) -> None:
        """Wait for the commits that have begun, and raise what they did."""
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def abandon(self) -> None:
        """Wait until no commit uses a writer or a store, however it ends."""
        with suppress(Exception):
            self.settle()

    def evict(self, partitions: Collection[Partition]) -> None:
        """Take from each partition in proportion to the saved sessions that it holds."""
        excess = sum(len(each.table) for each in partitions) - self._settings.max_sessions
        saved = sum(len(each.table.saved) for each in partitions)
        if excess > 0 and saved:
            for partition in partitions:
                partition.table.evict(-(-excess * len(partition.table.saved) // saved))
        self._trimmer.trim()
        self._metrics.sessions.set(sum(len(each.table) for each in partitions))

    def close(self) -> None:
        self._pool.shutdown()
        self._follower.shutdown()

    def _begin(self, partition: Partition, snapshot: bool) -> Future[None]:
        checkpoint = partition.checkpoint(snapshot)
        return self._pool.submit(partition.changelog.commit, checkpoint, self._observer.checkpoint)


def _after(futures: Collection[Future[None]], action: Callable[[], None]) -> None:
    wait(futures)
    for future in futures:
        future.result()
    action()
