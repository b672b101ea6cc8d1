from types import SimpleNamespace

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
