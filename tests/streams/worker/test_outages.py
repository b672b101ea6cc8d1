"""A broker that goes away for longer than a transaction may last."""

import math
import threading
import time

import pytest

from streams.worker.assignment import Assignment
from tests.streams.rig import Rig, eventually, get, metric
from tests.streams.worker.test_assignment import SESSIONS, each_once, touch_all

GROUP_SECONDS = 3
"""A transaction may last four times as long."""


@pytest.fixture
def rig(local_kafka, tmp_path):
    return Rig(local_kafka.address, tmp_path / "state")


def test_through_an_outage_probes_tell_the_truth_and_a_stop_does_not_hang(
    rig, local_kafka, tmp_path, monkeypatch
):
    """One worker loses the broker in a transaction, and another in a restore."""
    gone, restoring, restore = threading.Event(), threading.Event(), Assignment._restore

    def lose_the_broker(_partition, step):
        if step == "outputs" and restoring.is_set() and not gone.is_set():
            time.sleep(0.5)  # The alerts reach the broker, and so open the transaction there.
            local_kafka.kill()
            gone.set()

    def restore_late(*arguments):
        restoring.set()
        gone.wait(120)
        return restore(*arguments)

    with rig.worker(group_timeout_seconds=GROUP_SECONDS, stall_seconds=5) as worker:
        port, worker.watcher.checkpoint = worker.worker.port, lose_the_broker
        try:
            with (
                monkeypatch.context() as patch,
                Rig(local_kafka.address, tmp_path / "other").worker().started(),
            ):
                patch.setattr(Assignment, "_restore", restore_late)
                assert restoring.wait(120)
                touch_all(rig, 110)
                assert gone.wait(120)
                timed_out = time.monotonic() + 4 * GROUP_SECONDS
            eventually(lambda: metric(worker, "broker_reachable") == 0)
            time.sleep(max(0, timed_out - time.monotonic()))
            assert get(port, "/ready") == (503, "waiting for the broker (touches)\n")
            assert get(port, "/live")[0] == 200
            assert metric(worker, "ready") == 0
            assert math.isnan(metric(worker, "lag_messages"))
        finally:
            local_kafka.restart()
        touch_all(rig, 1, worker)
        eventually(lambda: get(port, "/ready")[0] == 200)
    assert rig.scores() == each_once(110)
    assert len(rig.alerts()) == len(SESSIONS)
