"""Two lanes in one worker."""

import json
from types import SimpleNamespace

import pytest

from detector.errors import RefusedError
from streams.lanes import Lane
from streams.patterns.publisher import Publisher
from streams.worker.runner import alongside
from streams.worker.service import Worker
from tests.streams.fakes import AddingScorer, humans, touches
from tests.streams.rig import eventually, metric

MOVER = AddingScorer("mover", shipped=False)


def move(rig, session, x):
    value = json.dumps({"t": 1, "x": x, "y": 0, "z": 0, "map": "docks"})
    rig.send(session, value, rig.topics.positions)
    rig.producer.flush(60)


def test_the_position_lane_wakes_on_input_and_is_silent_until_it_has_a_reference(any_rig, logged):
    rig, loads = any_rig, []
    on_demand = {Lane.POSITIONS: lambda: loads.append("loaded") or MOVER}
    worker = Worker(rig.settings, AddingScorer(), None, on_demand)
    served, lane = SimpleNamespace(worker=worker), {"lane": "positions"}
    publisher = Publisher(rig.settings.for_lane(Lane.POSITIONS), MOVER)
    with publisher, alongside(worker.run, SimpleNamespace(set=worker.stop)):
        eventually(worker.health.ready)
        assert metric(served, "lane_silent", reason="no_input", **lane) == 1
        assert not loads

        move(rig, "same", 200)
        rig.send("same", b"not json", rig.topics.positions)
        eventually(lambda: metric(served, "messages_total", **lane) == 2)
        eventually(worker.health.ready)
        assert metric(served, "lane_silent") == 1
        assert metric(served, "lane_silent", reason="no_reference", **lane) == 1
        assert [record.reason for record in logged("lane is silent")] == ["no_reference"]
        with pytest.raises(RefusedError):
            publisher.publish_pattern("bot", [touches(50)])

        publisher.publish_reference(humans())
        publisher.publish_pattern("bot", [touches(50)])
        eventually(lambda: metric(served, "pattern_version", pattern="bot", **lane))
        move(rig, "same", 1)
        rig.touch("same", 101)
        eventually(lambda: metric(served, "alerts_total") == 2)
        assert metric(served, "lane_silent") == 0
    found = sorted((a.lane, a.pattern, a.model, a.score) for a in rig.alerts())
    assert found == [("positions", "bot", "mover", 201), ("touches", "heavy", "adder", 101)]
    (reject,) = rig.read(rig.topics.rejects)
    assert dict(reject.headers())["topic"].decode() == rig.topics.positions


def test_position_sessions_survive_in_a_changelog_of_their_own(rig, tmp_path):
    rig.settings = rig.settings.for_lane(Lane.POSITIONS)
    for folder in ("first", "second"):
        with rig.worker(state_dir=tmp_path / folder) as worker:
            move(rig, "walker", 60)
            rig.settle(worker)
    assert rig.scores() == [("walker", 120)]
    assert rig.read(rig.topics.touches_changelog) == []
