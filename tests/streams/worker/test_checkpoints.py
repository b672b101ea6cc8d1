from concurrent.futures import Future
from types import SimpleNamespace
from unittest.mock import MagicMock

from streams.settings import Settings
from streams.worker import checkpoints
from streams.worker.checkpoints import Checkpointer


class Unsaved:
    def __init__(self):
        self.saved_at, self.unsaved, self.table = 0.0, True, SimpleNamespace(changed={})


def test_snapshots_that_fall_due_together_are_spread_out(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(checkpoints, "time", clock)
    checkpointer = Checkpointer(Settings(snapshot_seconds=16), None, None)
    partitions, taken = [Unsaved() for _ in range(4)], []
    for now in (tick / 4 for tick in range(120)):
        for partition in checkpointer.due(partitions):
            partition.saved_at = now
            taken.append(now)
    assert taken == [16.25, 17.25, 18.25, 19.25]


def test_costly_snapshots_are_spaced_out_until_they_take_a_tenth_of_the_time(monkeypatch):
    def take(partition, _snapshot):
        taken.append(now)
        partition.saved_at, clock.used = now, clock.used + 0.5
        (done := Future()).set_result(None)
        return done

    clock = SimpleNamespace(monotonic=lambda: now, process_time=lambda: clock.used, used=0)
    monkeypatch.setattr(checkpoints, "time", clock)
    checkpointer = Checkpointer(Settings(snapshot_seconds=4), MagicMock(), None)
    monkeypatch.setattr(checkpointer, "_begin", take)
    partitions, taken = [Unsaved() for _ in range(4)], []
    for now in range(30):  # noqa: B007 (The clock reads it.)
        checkpointer.commit([], checkpointer.due(partitions))
    assert taken == [5, 10, 15, 20, 25]
