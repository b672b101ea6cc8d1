"""Running the detector over a batch, and handing on its alerts and summaries."""

import time
from collections.abc import Sequence
from itertools import islice

import numpy as np

from detector.interface import UNJUDGED
from streams.base.logs import Throttle
from streams.kafka.fetches import Fetched
from streams.observer import Observer
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.worker.alerting import Alerter
from streams.worker.batch import Batch, Expiry
from streams.worker.decoding import decode, to_array
from streams.worker.drift.guard import DriftGuard
from streams.worker.metrics import Metrics
from streams.worker.partition import Partition
from streams.worker.summaries import Summariser
from streams.worker.withdrawal import LateAlerts

_EXPIRED_AT_ONCE = 2000
_DECODED_AT_ONCE = 256
"""So few messages that their objects become arrays while they are still in the CPU's cache."""


class Judge:
    """Holds every partition's sessions in one set of slots, so that one step serves them all."""

    def __init__(
        self,
        settings: Settings,
        scorer: AnyScorer,
        metrics: Metrics,
        observer: Observer | None,
        summariser: Summariser,
    ) -> None:
        self.slots, self.guard = scorer.new_sessions(), DriftGuard(settings.lane)
        self._scorer, self._budget, self._lane = scorer, settings.budget, settings.lane
        self._metrics, self._observer = metrics, observer
        self._alerter = Alerter(settings.lane, scorer.model, self.guard)
        self._summariser = summariser
        self.late = LateAlerts(settings, scorer)
        self._unjudged, self._rejected = Throttle("session not judged"), Throttle("rejected")

    def reset(self) -> None:
        """Forget every session."""
        self.slots = self._scorer.new_sessions()

    def admit(self, batch: Batch, partition: Partition, records: Sequence[Fetched]) -> None:
        """Decode a stretch of records into the batch, or into the partition's rejects."""
        for start in range(0, len(records), _DECODED_AT_ONCE):
            self._admit(batch, partition, records[start : start + _DECODED_AT_ONCE])

    def _admit(self, batch: Batch, partition: Partition, records: Sequence[Fetched]) -> None:
        decoded = decode(records, self._lane)
        sessions, slots, ends = partition.table.admit(
            decoded.records, decoded.messages, partition.clock.now
        )
        batch.ends += [len(batch.slots) + end for end in ends]
        batch.partitions += [partition] * len(slots)
        batch.records += decoded.records
        batch.sessions += sessions
        batch.slots += slots
        batch.counts += decoded.counts
        batch.points.append(to_array(decoded.points, self._lane).view(np.uint8).data)
        if partition.live:
            self._metrics.consumed(len(records), len(decoded.points))
            for record, reason, detail in decoded.rejects:
                partition.outbox.reject(record, reason, detail)
                self._metrics.rejected(reason)
                self._rejected.warn(
                    reason, lane=self._lane, partition=partition.number, offset=record.offset
                )

    def expire(self, partition: Partition, clock: int, heads: Heads) -> None:
        """Move partition time on, and give the sessions that it ends their last look."""
        expired, now = partition.expire(clock), int(time.time() * 1000)
        while some := list(islice(expired, _EXPIRED_AT_ONCE)):
            batch = Batch()
            for key, session in some:
                if isinstance(session.state, int):
                    batch.ends.append(len(batch.slots))
                    batch.partitions.append(partition)
                    batch.records.append(Expiry(key, session.last, now))
                    batch.sessions.append(session)
                    batch.slots.append(session.state)
                    batch.counts.append(0)
            self.step(batch, heads)

    def step(self, batch: Batch, heads: Heads) -> None:
        if not batch.slots:
            return
        looks = self._scorer.step(self.slots, batch.uploads(), heads.heads, self._budget)
        self.guard.poll(looks, heads, batch.partitions, batch.sessions)
        for upload, alert in self._alerter.alerts(batch, looks, heads):
            record = batch.records[upload]
            batch.partitions[upload].alert(record.key or b"", batch.sessions[upload], alert)
            self.late.remember(alert, self.slots, batch.slots[upload])
            if alert.shadow:
                self._metrics.shadowed(alert.pattern, alert.shadow)
            else:
                self._metrics.raised(alert.pattern, record.timestamp)
        self._summariser.step(batch, looks, heads, self.slots)
        self._metrics.looked(looks)
        if self._observer and len(looks.uploads):
            self._observer.looks(looks, [batch.name(upload) for upload in looks.uploads.tolist()])
        for upload in batch.ends:
            if batch.partitions[upload].live:
                self._report_end(batch.name(upload), batch.slots[upload])
            self.slots.close(batch.slots[upload])

    def release(self, heads: Heads) -> None:
        """Raise the alerts that a burst of cheats, mistaken for drift, sent to shadow."""
        for pattern in self.guard.release(heads, now := int(time.time() * 1000)):
            self._metrics.raised(pattern, now)

    def _report_end(self, name: str, slot: int) -> None:
        summary = self.slots.summary(slot)
        self._metrics.ended(summary.unjudged)
        if reason := summary.unjudged:
            self._unjudged.warn(reason, cause=UNJUDGED.get(reason), session=name)
        if self._observer:
            self._observer.ended(name, summary)
