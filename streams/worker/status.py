"""Telling a lane's probes and metrics where its partitions stand."""

import time

from streams.worker.assignment import Assignment
from streams.worker.health import Health
from streams.worker.metrics import Metrics


def report(assignment: Assignment, health: Health, metrics: Metrics) -> None:
    now = time.monotonic()
    due = [now] if assignment.owned else []  # The next fetch is due even when it brings nothing.
    due += [assignment.restore_moved_at] if assignment.restoring else []
    for partition in assignment.ready.values():
        if not partition.lag:  # Nothing is due from behind another program's open transaction.
            partition.moved_at = now
        due.append(partition.moved_at)
        metrics.lagging(partition.number, partition.lag + partition.undecided)
    health.stalled_since = min(due, default=None)
    if assignment.unserved:
        health.waiting_for = "changelog partitions, which `tapwatch topics create` adds"
    else:
        health.waiting_for = "session state" if assignment.restoring else None
    metrics.restoring.set(len(assignment.restoring))
    metrics.partitions.set(len(assignment.ready))
    metrics.input_partitions.set(assignment.topics.input.partitions if assignment.topics else 0)
