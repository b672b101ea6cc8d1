"""Running the detector over a batch, and handing on its alerts and summaries."""

import time
from itertools import islice

import numpy as np

from detector.interface import UNJUDGED
from streams.base.logs import Throttle
from streams.kafka.columns import Records
from streams.observer import Observer
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.worker.alerter import Alerter
from streams.worker.batch import Batch, Stretch
from streams.worker.drift.guard import DriftGuard
from streams.worker.input.decoder import decode
from streams.worker.metrics import Metrics
from streams.worker.partition import Partition
from streams.worker.summaries import Summariser
from streams.worker.withdrawal import LateAlerts

_EXPIRED_AT_ONCE = 2000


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

    def admit(self, partition: Partition, records: Records) -> Stretch:
        """Decode some records, and find their sessions. Rejects go to the write buffer."""
        decoded = decode(records, self._lane)
        admitted = partition.table.admit(decoded, partition.clock.now)
        if partition.live:
            self._metrics.consumed(len(records), len(decoded.points))
            for reject in decoded.rejects:
                partition.writes.reject(reject)
                self._metrics.rejected(reject.reason)
                place = {"partition": partition.number, "offset": reject.record.offset}
                self._rejected.warn(reject.reason, lane=self._lane, **place)
        return Stretch(partition, decoded, admitted)

    def expire(self, partition: Partition, clock: int, heads: Heads) -> None:
        """Move partition time on, and give the sessions that it ends their last look."""
        expired, now = partition.expire(clock), int(time.time() * 1000)
        while some := list(islice(expired, _EXPIRED_AT_ONCE)):
            self.step(Batch.of_expired(partition, some, now), heads)

    def step(self, batch: Batch, heads: Heads) -> None:
        if not len(batch.uploads.slots):
            return
        looks = self._scorer.step(self.slots, batch.uploads, heads.heads, self._budget)
        looked = batch.arrivals(looks.uploads)
        self.guard.poll(looks, heads, looked)
        for arrival, alert in self._alerter.alerts(looked, looks, heads):
            arrival.partition.alert(arrival.key, arrival.session, alert)
            self.late.remember(alert, self.slots, arrival.slot)
            if alert.shadow:
                self._metrics.shadowed(alert.pattern, alert.shadow)
            else:
                self._metrics.raised(alert.pattern, arrival.time)
        ended = batch.arrivals(np.flatnonzero(batch.uploads.ends))
        entered = batch.arrivals(batch.entered)
        self._summariser.step(entered, looked, ended, looks, heads, self.slots)
        self._metrics.looked(looks)
        if self._observer and looked:
            self._observer.looks(looks, [each.name for each in looked])
        for each in ended:
            if each.partition.live:
                self._report_end(each.name, each.slot)
            self.slots.close(each.slot)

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
