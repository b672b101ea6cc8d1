"""Running the detector over a batch, and turning its looks into alerts."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from detector.interface import UNJUDGED, Looks, Uploads
from detector.points import POINT
from streams.base.logs import Throttle
from streams.kafka.fetches import Fetched
from streams.messages import Alert, Shadow, alert_id, join_label, split_label
from streams.observer import Observer
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.state.records import Session
from streams.worker.decoding import decode, to_array
from streams.worker.drift.guard import DriftGuard
from streams.worker.metrics import Metrics
from streams.worker.partition import Partition

_EXPIRED_AT_ONCE = 2000
_DECODED_AT_ONCE = 256
"""So few messages that their objects become arrays while they are still in the CPU's cache."""


class _Expiry(NamedTuple):
    """Stands for the message that would have ended a session."""

    key: bytes
    offset: int
    timestamp: int
    value: None = None


@dataclass
class Batch:
    """Uploads from any number of partitions. All lists but `ends` and `points` are [uploads]."""

    partitions: list[Partition] = field(default_factory=list)
    records: list[Fetched] = field(default_factory=list)
    sessions: list[Session] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    points: list[memoryview] = field(default_factory=list)

    def uploads(self) -> Uploads:
        ends = np.zeros(len(self.slots), np.bool_)
        ends[self.ends] = True
        slots, counts = np.array(self.slots, np.int64), np.array(self.counts, np.int64)
        return Uploads(slots, counts, ends, np.frombuffer(bytearray().join(self.points), POINT))

    def name(self, upload: int) -> str:
        return (self.records[upload].key or b"").decode(errors="backslashreplace")


class Judge:
    """Holds every partition's sessions in one set of slots, so that one step serves them all."""

    def __init__(
        self, settings: Settings, scorer: AnyScorer, metrics: Metrics, observer: Observer | None
    ) -> None:
        self.slots, self.guard = scorer.new_sessions(), DriftGuard(settings.lane)
        self._scorer, self._budget, self._lane = scorer, settings.budget, settings.lane
        self._metrics, self._observer = metrics, observer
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
                    batch.records.append(_Expiry(key, session.last, now))
                    batch.sessions.append(session)
                    batch.slots.append(session.state)
                    batch.counts.append(0)
            self.step(batch, heads)

    def step(self, batch: Batch, heads: Heads) -> None:
        if not batch.slots:
            return
        looks = self._scorer.step(self.slots, batch.uploads(), heads.heads, self._budget)
        self.guard.poll(looks, heads, batch.partitions, batch.sessions)
        for upload, alert in self._alerts(batch, looks, heads):
            record = batch.records[upload]
            batch.partitions[upload].alert(record.key or b"", batch.sessions[upload], alert)
            if alert.shadow:
                self._metrics.shadowed(alert.pattern, alert.shadow)
            else:
                self._metrics.raised(alert.pattern, record.timestamp)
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

    def _alerts(self, batch: Batch, looks: Looks, heads: Heads) -> Iterator[tuple[int, Alert]]:
        live = [head for head in looks.patterns if not split_label(head)[0]]
        for look, matches in looks.matches():
            upload = int(looks.uploads[look])
            partition, session = batch.partitions[upload], batch.sessions[upload]
            if not partition.live:
                continue
            record, t = batch.records[upload], float(looks.t[look])
            rivals: dict[tuple[Shadow | None, str], list[int]] = {}
            for column in matches:  # Heads compete where their alerts would go; a trial runs alone.
                head = looks.patterns[column]
                shadow = self._route(head, heads, partition, session, record.timestamp)
                rivals.setdefault((shadow, head if split_label(head)[0] else ""), []).append(column)
            for (shadow, trial), columns in rivals.items():
                alerted = [
                    head
                    for head in ([trial] if trial else live)
                    if head in session.alerted
                    or join_label(shadow, split_label(head)[1]) in session.alerted
                ]
                if (chosen := looks.new_alert(look, columns, alerted)) is None:
                    continue
                head = looks.patterns[chosen]
                pattern = split_label(head)[1]
                yield (
                    upload,
                    Alert(
                        id=alert_id(
                            self._lane,
                            record.key or b"",
                            session.first,
                            join_label(shadow, pattern),
                        ),
                        session=batch.name(upload),
                        player=None if session.player is None else str(session.player),
                        segment=None if session.segment is None else str(session.segment),
                        pattern=pattern,
                        score=float(looks.scores[look, chosen]),
                        threshold=float(looks.thresholds[look, chosen]),
                        t=t if math.isfinite(t) else None,
                        events=int(looks.events[look]),
                        model=self._scorer.model,
                        pattern_version=heads.versions[head],
                        reference_version=heads.reference,
                        evidence=looks.evidence(look, chosen, columns),
                        lane=self._lane,
                        partition=partition.number,
                        offset=record.offset,
                        time=record.timestamp,
                        shadow=shadow,
                    ),
                )

    def _route(
        self, head: str, heads: Heads, partition: Partition, session: Session, now_ms: int
    ) -> Shadow | None:
        """Say why this head's alert goes to the shadow topic, or return None if it does not."""
        if heads.exempts(session.player, now_ms):
            return "exempt"
        muted = self.guard.mutes(head, heads, partition, session)
        return "drift" if muted else split_label(head)[0]

    def _report_end(self, name: str, slot: int) -> None:
        summary = self.slots.summary(slot)
        self._metrics.ended(summary.unjudged)
        if reason := summary.unjudged:
            self._unjudged.warn(reason, cause=UNJUDGED.get(reason), session=name)
        if self._observer:
            self._observer.ended(name, summary)
