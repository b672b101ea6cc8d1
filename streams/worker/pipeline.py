"""What the agent does with each fetch: expire, decode, judge, checkpoint."""

import time
from collections.abc import Mapping
from itertools import zip_longest

from streams.base.logs import log
from streams.kafka.columns import Records
from streams.kafka.fetches import Cursor, Fetch, Run
from streams.kafka.metadata import Watch
from streams.observer import Observer
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.worker.assignment import Assignment
from streams.worker.batch import Batch
from streams.worker.checkpoints import Checkpointer
from streams.worker.erasure import erase
from streams.worker.health import Health
from streams.worker.judge import Judge
from streams.worker.metrics import Metrics
from streams.worker.partition import Partition
from streams.worker.status import report
from streams.worker.summaries import Summariser

_FRESH_SECONDS = 0.1
"""No topic is deleted, made anew and filled within this time, so an id this fresh still holds."""


class Pipeline:
    """Its methods never yield to the event loop, so a rebalance falls between two fetches.

    `process` and `release` return the offsets of the snapshots that they took.
    """

    def __init__(
        self,
        settings: Settings,
        assignment: Assignment,
        watch: Watch,
        scorer: AnyScorer,
        health: Health,
        metrics: Metrics,
        observer: Observer | None,
        summariser: Summariser,
    ) -> None:
        self.assignment, self._watch = assignment, watch
        self._model, self._health, self._metrics = scorer.model, health, metrics
        self._observer = observer or Observer()
        self._judge = Judge(settings, scorer, metrics, observer, summariser)
        self._checkpointer = Checkpointer(settings, metrics, self._observer)
        self._log = log.bind(lane=settings.lane)

    def process(self, fetch: Fetch, heads: Heads) -> dict[int, int]:
        """If it raises, the batch is half done, and every partition must be dropped."""
        moved = any(run.end != run.start or run.ends_at is not None for run in fetch.runs.values())
        if moved and not self._watch.confirm(_FRESH_SECONDS):
            return {}  # The records may be from another topic. They will be fetched again.
        if self.assignment.owned and self.assignment.topics_changed:
            self._log.warning("the input or its changelog has changed")
            return self._retake()
        for partition in self.assignment.adopt(self._judge.slots):
            self._metrics.moved.inc(partition.changelog.moved)
        partitions = self.assignment.ready.values()
        runs, self._judge.guard.partitions = self._continuous(fetch), partitions
        if ends := {each: run.ends_at for each, run in runs.items() if run.ends_at is not None}:
            return self._retake(ends)
        if anyone := next(iter(partitions), None):
            for record in self._judge.late.retractions(heads):
                anyone.writes.outputs.append(record)
        earlier = self._score_runs(runs, heads)
        snapshots = self._follow_wall_clock(runs, heads) | self._checkpointer.due(partitions)
        snapshots |= {partition for partition in runs if erase(partition, heads.erasures)}
        self._judge.release(heads)
        self._checkpointer.commit(partitions, snapshots)
        self._checkpointer.evict(partitions)
        self._report()
        return {each.number: each.changelog.offsets.snapshot for each in earlier | snapshots}

    def take(self, numbers: set[int]) -> None:
        self.drop()
        self._log.info("assigned", partitions=sorted(numbers))
        self.assignment.take(numbers)
        self._report()

    def release(self) -> dict[int, int]:
        """Save every session and let go, so that the next owner has nothing to read again."""
        saved = self._save()
        self.drop()
        return saved

    def drop(self) -> None:
        self._health.waiting_for, self._health.stalled_since = "partitions", time.monotonic()
        self._checkpointer.abandon()
        self.assignment.drop()
        self._judge.reset()
        self._metrics.dropped()

    def close(self) -> None:
        self.drop()
        self._checkpointer.close()

    def _save(self) -> dict[int, int]:
        """Without a broker or a changelog, what is unsaved will be read again from the input."""
        self._checkpointer.settle()
        unsaved = [each for each in self.assignment.ready.values() if each.unsaved]
        if not (unsaved and self._watch.reachable):
            return {}
        self._watch.confirm(0)
        if self.assignment.changelog_gone:
            return {}
        self._checkpointer.commit(unsaved, unsaved)
        return {partition.number: partition.offset for partition in unsaved}

    def _retake(self, ends: Mapping[Partition, int] | None = None) -> dict[int, int]:
        """Restore the same partitions anew, some of them from where their input now `ends`."""
        self._save()
        for partition, end in (ends or {}).items():
            self._log.error("the input has lost its end", partition=partition.number, end=end)
            partition.changelog.rewind(end)
        self.take(self.assignment.owned)
        return {}

    def _score_runs(self, runs: Mapping[Partition, Run], heads: Heads) -> set[Partition]:
        """Returns the partitions that took a snapshot midway, to make room for more sessions."""
        partitions, saved = self.assignment.ready.values(), set()
        for number, portion in enumerate(self._checkpointer.portions(runs, partitions)):
            if number:
                self._checkpointer.commit(partitions, due := self._checkpointer.due(partitions))
                self._checkpointer.evict(partitions)
                saved |= due
            self._score(portion, heads)
        for partition, run in runs.items():
            partition.move_to(run.end)
        return saved

    def _score(self, portion: Mapping[Partition, Records], heads: Heads) -> None:
        """Each step of the detector takes one stretch from every partition. Most have only one."""
        for cuts in zip_longest(*(each.cut(records) for each, records in portion.items())):
            stretches = []
            for partition, cut in zip(portion, cuts, strict=True):
                if cut is None:
                    continue
                clock, records = cut
                partition.move_to(int(records.offsets[0]))
                partition.note_heads(self._model, heads.reference, heads.versions)
                self._judge.expire(partition, clock, heads)
                stretches.append(self._judge.admit(partition, records))
            self._judge.step(Batch.of(stretches), heads)
        for partition, records in portion.items():
            partition.move_to(int(records.offsets[-1]) + 1)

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
            runs[partition], partition.lag, partition.undecided = run, run.lag, run.undecided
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

    def _report(self) -> None:
        report(self.assignment, self._health, self._metrics)
        offsets = {number: each.offset for number, each in self.assignment.ready.items()}
        progress = self._metrics.progress(offsets)
        self._checkpointer.afterwards(lambda: self._observer.progress(progress()))
