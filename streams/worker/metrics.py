"""Prometheus metrics, all labelled by lane. No label ever holds a player or a session."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from detector.interface import Looks
from streams.lanes import Lane
from streams.observer import Progress
from streams.patterns.heads import Heads
from streams.worker.health import Health

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)
M = TypeVar("M", Counter, Gauge, Histogram)


class Registry(CollectorRegistry):
    """Every metric of a worker."""

    def __init__(self) -> None:
        super().__init__()
        ProcessCollector(registry=self)
        add = self._add
        self.messages = add(Counter, "messages", "Messages read")
        self.points = add(Counter, "points", "Points read")
        self.looks = add(Counter, "looks", "Times a session was judged")
        self.alerts = add(Counter, "alerts", "Alerts committed", "pattern")
        self.shadowed = add(Counter, "shadow_alerts", "Alerts kept in shadow", "pattern", "cause")
        self.rejects = add(Counter, "rejects", "Messages rejected", "reason")
        self.faults = add(Counter, "data_faults", "Faults in accepted points", "reason")
        self.ended = add(Counter, "sessions_ended", "Sessions ended or expired")
        self.unjudged = add(Counter, "sessions_unjudged", "Sessions ended unjudged", "reason")
        self.lost = add(Counter, "lost_messages", "Offsets that aged out of the topic unread")
        self.moved = add(Counter, "sessions_moved", "Open sessions cut in two by new partitions")
        self.ready = add(Gauge, "ready", "1 while the lane passes /ready")
        self.reachable = add(Gauge, "broker_reachable", "1 while the cluster answers")
        self.stalled = add(Gauge, "stalled_seconds", "How long work has been due and none done")
        self.partitions = add(Gauge, "partitions", "Partitions that this worker is scoring")
        self.input_partitions = add(Gauge, "input_partitions", "Partitions of a lane in use")
        self.sessions = add(Gauge, "sessions_in_memory", "Sessions held in memory")
        self.lag = add(Gauge, "lag_messages", "Offsets not yet read", "partition")
        self.restoring = add(Gauge, "partitions_restoring", "Partitions not yet restored")
        self.silent = add(Gauge, "lane_silent", "1 while a lane can raise no alert", "reason")
        self.unreadable = add(Gauge, "pattern_records_ignored", "Unreadable pattern records")
        self.versions = add(Gauge, "pattern_version", "In force; 0 is shipped", "pattern")
        self.reference = add(Gauge, "reference_version", "In force; 0 is shipped", "model")
        self.refused = add(Gauge, "pattern_updates_refused", "Updates that are not in force")
        self.latency = add(
            Histogram, "alert_latency_seconds", "Deciding message to commit", buckets=_SECONDS
        )
        self.checkpoints = add(
            Histogram, "checkpoint_seconds", "Time to commit checkpoints", buckets=_SECONDS
        )

    def _add(self, kind: type[M], name: str, text: str, *labels: str, **options: Any) -> M:
        return kind(f"tapwatch_{name}", text, ("lane", *labels), registry=self, **options)


class Metrics:
    """One lane's share of a registry."""

    def __init__(self, registry: Registry, lane: Lane, health: Health) -> None:
        self._all, self._lane, self._health = registry, lane, health
        self._totals = {"points": 0, "alerts": 0, "rejects": 0}
        self._uncommitted: list[tuple[str, int]] = []
        self._messages, self._points = registry.messages.labels(lane), registry.points.labels(lane)
        self._looks, self._ended = registry.looks.labels(lane), registry.ended.labels(lane)
        self.lost, self.sessions = registry.lost.labels(lane), registry.sessions.labels(lane)
        self.restoring = registry.restoring.labels(lane)
        self.unreadable = registry.unreadable.labels(lane)
        self._checkpoints = registry.checkpoints.labels(lane)
        self.moved, self.partitions = registry.moved.labels(lane), registry.partitions.labels(lane)
        self.input_partitions = registry.input_partitions.labels(lane)
        # These are worked out at each scrape, because a lane that is stuck could not set them.
        registry.ready.labels(lane).set_function(lambda: not health.why_not_ready())
        registry.reachable.labels(lane).set_function(health.reaches_broker)
        registry.stalled.labels(lane).set_function(health.stalled_seconds)

    def consumed(self, messages: int, points: int) -> None:
        self._messages.inc(messages)
        self._points.inc(points)
        self._totals["points"] += points

    def rejected(self, reason: str) -> None:
        self._all.rejects.labels(self._lane, reason).inc()
        self._totals["rejects"] += 1

    def looked(self, looks: Looks) -> None:
        self._looks.inc(len(looks.uploads))
        for reason, count in looks.faults.items():
            self._all.faults.labels(self._lane, reason).inc(count)

    def ended(self, unjudged: str | None) -> None:
        self._ended.inc()
        if unjudged:
            self._all.unjudged.labels(self._lane, unjudged).inc()

    def lagging(self, partition: int, messages: int) -> None:
        """While the broker is away the lag is unknown, and is served as NaN."""
        known = self._health.reaches_broker
        gauge = self._all.lag.labels(self._lane, partition)
        gauge.set_function(lambda: messages if known() else math.nan)

    def raised(self, pattern: str, arrived_ms: int) -> None:
        self._uncommitted.append((pattern, arrived_ms))

    def shadowed(self, pattern: str, cause: str) -> None:
        self._all.shadowed.labels(self._lane, pattern, cause).inc()

    def committing(self) -> Callable[[], None]:
        """A commit begins, with the alerts raised so far. Call the result once it is through."""
        raised, self._uncommitted = self._uncommitted, []
        return partial(self._committed, raised, time.monotonic())

    def _committed(self, raised: list[tuple[str, int]], began: float) -> None:
        self._checkpoints.observe(time.monotonic() - began)
        for pattern, arrived_ms in raised:
            self._all.alerts.labels(self._lane, pattern).inc()
            self._all.latency.labels(self._lane).observe(max(0, time.time() - arrived_ms / 1000))
            self._totals["alerts"] += 1

    def dropped(self) -> None:
        """The lane has let go of its partitions, and of what it had not committed."""
        self._uncommitted = []
        self._clear(self._all.lag)
        self.sessions.set(0)
        self.partitions.set(0)

    def in_force(self, heads: Heads, model: str) -> None:
        self._clear(self._all.versions)
        for pattern, version in heads.versions.items():
            self._all.versions.labels(self._lane, pattern).set(version)
            self._all.alerts.labels(self._lane, pattern)  # Prometheus must see it at 0 first.
        self._all.reference.labels(self._lane, model).set(heads.reference)
        self._all.refused.labels(self._lane).set(len(heads.refused))
        self.silent(heads.silent)

    def silent(self, reason: str | None) -> None:
        self._clear(self._all.silent)
        if reason:
            self._all.silent.labels(self._lane, reason).set(1)

    def progress(self, offsets: dict[int, int]) -> Callable[[], Progress]:
        """As of this fetch. Its alerts are counted later, so call the result after its commit."""
        points, rejects = self._totals["points"], self._totals["rejects"]
        return lambda: Progress(points, self._totals["alerts"], rejects, offsets)

    def _clear(self, gauge: Gauge) -> None:
        gauge.remove_by_labels({"lane": self._lane})
