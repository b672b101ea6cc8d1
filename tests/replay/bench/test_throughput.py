"""A tiny run on Apache Kafka. It shows that the benchmark works, and nothing about speed."""

from contextlib import closing

import pytest

from detector.errors import TapwatchError
from replay.bench import deployment, throughput
from replay.bench.sending import Batches
from replay.bench.workloads import workload


def test_a_workers_alerts_pass_the_check_and_wrong_ones_do_not(kafka, tmp_path, monkeypatch):
    load = workload("B", 30)
    monkeypatch.setitem(deployment.HUMANS, load.lane, 100)
    monkeypatch.setitem(deployment.PATTERNS, load.lane, ())
    with closing(deployment.Deployment(kafka, load)) as played:
        played.fill(load)
        throughput.tapwatch(played, load, tmp_path)
        played.check(load, alerts := played.alerts())
        played.reset()
        assert not played.alerts()
        innocent = {"session": "session-1", "pattern": "no-such-pattern"}
        for spoiled, fault in [
            ([each for each in alerts if each["pattern"] != "swipe-macro"], "[1-9] lost"),
            ([*alerts, alerts[0]], "1 duplicated"),
            ([*alerts, innocent], "1 wrong"),
        ]:
            with pytest.raises(TapwatchError, match=fault):
                played.check(load, spoiled)


def test_batches_repeat_the_workload_and_know_when_each_message_was_due(kafka, monkeypatch):
    load = workload("B", 24).ended()
    monkeypatch.setitem(deployment.HUMANS, load.lane, 100)
    monkeypatch.setitem(deployment.PATTERNS, load.lane, ())
    batches, own = (
        Batches(load, rate=10 * load.points),
        [m for m in load.messages() if m[0] % 12 == 5],
    )
    with closing(deployment.Deployment(kafka, load)) as played:
        batches.send_at_once(played.settings)
        batches.send_at_once(played.settings)
        found = [m for m in played.read(played.settings.input_topic, 12) if m.partition() == 5]
    assert [(m.key(), m.value()) for m in found] == 2 * [(b"session-%d" % n, v) for n, v in own]
    due = [batches.due(5, each.offset()) for each in found]
    assert due == sorted(due)
    assert due[len(own)] - due[0] == pytest.approx(0.1)
