import time

import pytest

from detector.errors import TapwatchError
from streams.lanes import Lane
from streams.worker.health import Health, Probes, serve
from streams.worker.metrics import Registry
from tests.streams.rig import get


def test_one_lane_can_make_the_worker_unready_or_not_live():
    probes = Probes()
    probes.lanes = {lane: Health(stall_seconds=1000) for lane in Lane}
    touches, positions = probes.lanes.values()
    touches.waiting_for, positions.waiting_for = None, "session state"
    with serve("127.0.0.1", 0, probes, Registry()) as port:
        assert get(port, "/ready") == (503, "waiting for session state (positions)\n")
        positions.waiting_for, touches.stalled_since = None, time.monotonic()
        assert [get(port, path)[0] for path in ("/ready", "/live", "/other")] == [200, 200, 404]
        touches.stalled_since -= 1001
        assert get(port, "/live")[0] == 503


def test_a_port_in_use_is_named():
    with (
        serve("127.0.0.1", 0, Probes(), Registry()) as port,
        pytest.raises(TapwatchError, match=f"{port}.*--http-port"),
        serve("127.0.0.1", port, Probes(), Registry()),
    ):
        pass
