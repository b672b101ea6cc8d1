"""What the agent does with each fetch: expire, decode, judge, checkpoint."""

import time
from collections.abc import Mapping
from itertools import zip_longest

from streams.base.logs import log
from streams.kafka.fetches import Cursor, Fetch, Run
from streams.kafka.topics import TopicMetadata
from streams.observer import Observer
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.state.store import StoreError, wipe
from streams.worker.assignment import Assignment
from streams.worker.checkpoints import Checkpointer
from streams.worker.erasure import erase
from streams.worker.health import Health
from streams.worker.judging import Batch, Judge
from streams.worker.metrics import Metrics
from streams.worker.partition import Partition

_REBUILD_SECONDS = 60
"""A store that fails again this soon has a cause that rebuilding will not cure."""


class Pipeline:
    """Its methods never yield to the event loop, so a rebalance falls between two fetches.

    `process` and `release` return the offsets of the snapshots that they took.
    """

    def __init__(
        self,
        settings: Settings,
        metadata: TopicMetadata,
        scorer: AnyScorer,
        health: Health,
        metrics: Metrics,
        observer: Observer | None,
    ) -> None:
        self.assignment = Assignment(settings, metadata)
        self._model, self._health, self._metrics = scorer.model, health, metrics
        self._observer = observer or Observer()
        self._judge = Judge(settings, scorer, metrics, observer)
        self._checkpointer = Checkpointer(settings, metrics, self._observer)
        self._log = log.bind(lane=settings.lane)
        self._owned: set[int] = set()
        self._rebuilt_at = -float("inf")

    def process(self, fetch: Fetch, heads: Heads) -> dict[int, int]:
        try:
            self.assignment.adopt(self._judge.slots)
            partitions = self.assignment.ready.values()
            runs, self._judge.guard.partitions = self._continuous(fetch), partitions
            self._score(runs, heads)
            snapshots = self._follow_wall_clock(runs, heads) | self._checkpointer.due(partitions)
            snapshots |= {partition for partition in runs if erase(partition, heads.erasures)}
            self._judge.release(heads)
            self._checkpointer.commit(partitions, snapshots)
            self._checkpointer.evict(partitions)
        except StoreError as error:
            self._rebuild(error)
            return {}
        self._report()
        return {partition.number: partition.offset for partition in snapshots}

    def take(self, numbers: set[int]) -> None:
        self.drop()
        self._log.info("assigned", partitions=sorted(numbers))
        self._owned = numbers
        self.assignment.take(numbers)
        self._report()

    def release(self) -> dict[int, int]:
        """Save every session and let go, so that the next owner has nothing to read again."""
        unsaved = [each for each in self.assignment.ready.values() if each.unsaved]
        self._checkpointer.commit(unsaved, unsaved)
        self.drop()
        return {partition.number: partition.offset for partition in unsaved}

    def drop(self) -> None:
        self._health.waiting_for, self._health.stalled_since = "partitions", time.monotonic()
        self._owned = set()
        self.assignment.drop()
        self._judge.reset()
        self._metrics.dropped()

    def close(self) -> None:
        self.drop()
        self._checkpointer.close()

    def _score(self, runs: Mapping[Partition, Run], heads: Heads) -> None:
        """Each step of the detector takes one stretch from every partition. Most have only one."""
        cuts = [partition.cut(run.records) for partition, run in runs.items()]
        for stretches in zip_longest(*cuts):
            batch = Batch()
            for partition, stretch in zip(runs, stretches, strict=True):
                if stretch is None:
                    continue
                clock, records = stretch
                partition.move_to(records[0].offset)
                partition.note_heads(self._model, heads.reference, heads.versions)
                self._judge.expire(partition, clock, heads)
                self._judge.admit(batch, partition, records)
            self._judge.step(batch, heads)
        for partition, run in runs.items():
            partition.move_to(run.end)

    def _continuous(self, fetch: Fetch) -> dict[Partition, Run]:
        """The runs that start where their partition stands. Faust may drop or repeat others."""
        runs = {}
        for number, run in fetch.runs.items():
            if run.cursor is not self.assignment.cursors.get(number):
                continue
            partition = self.assignment.ready[number]
            if run.start != partition.offset:
                self._log.warning("seeking back", partition=number, offset=partition.offset)
                self.assignment.cursors[number] = Cursor(partition.offset)
                continue
            if run.aged_out:
                self._log.error(
                    "input aged out unread", partition=number, first=run.start, end=run.end
                )
                self._metrics.lost.inc(run.end - run.start)
            runs[partition], partition.lag = run, run.lag
        return runs

    def _follow_wall_clock(self, runs: Mapping[Partition, Run], heads: Heads) -> set[Partition]:
        """Advance idle partitions' clocks. A replay cannot repeat that, so they need snapshots."""
        moved = set()
        for partition, run in runs.items():
            clock = partition.clock.when_idle(run.idle_at)
            if partition.live and clock > partition.clock.now:
                partition.note_heads(self._model, heads.reference, heads.versions)
                self._judge.expire(partition, clock, heads)
                moved.add(partition)
        return moved

    def _rebuild(self, error: StoreError) -> None:
        """The batch is half done, so every partition starts again from what it has committed."""
        if time.monotonic() - self._rebuilt_at < _REBUILD_SECONDS:
            raise error
        self._log.error("rebuilding the store", cause=str(error))
        self._rebuilt_at, owned = time.monotonic(), self._owned
        self.drop()
        wipe(error.path)
        self.take(owned)

    def _report(self) -> None:
        assignment, now = self.assignment, time.monotonic()
        due = [now] if self._owned else []  # The next fetch is due even when it brings nothing.
        due += [assignment.restore_moved_at] if assignment.restoring else []
        for partition in assignment.ready.values():
            if not partition.lag:
                partition.moved_at = now
            due.append(partition.moved_at)
            self._metrics.lagging(partition.number, partition.lag)
        self._health.stalled_since = min(due, default=None)
        self._health.waiting_for = "session state" if assignment.restoring else None
        self._metrics.restoring.set(len(assignment.restoring))
        offsets = ((number, each.offset) for number, each in assignment.ready.items())
        self._observer.progress(self._metrics.progress(offsets))
