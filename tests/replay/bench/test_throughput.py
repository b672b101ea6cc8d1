"""A tiny run on Apache Kafka. It shows that the benchmark works, and nothing about speed."""

import json
from contextlib import closing

import pytest

from detector.errors import TapwatchError
from replay.bench import deployment, throughput
from replay.bench.workloads import workload


def test_a_workers_alerts_pass_the_check_and_wrong_ones_do_not(kafka, tmp_path, monkeypatch):
    load = workload("B", 30)
    monkeypatch.setitem(deployment.HUMANS, load.lane, 100)
    monkeypatch.setitem(deployment.PATTERNS, load.lane, ())
    with closing(deployment.Deployment(kafka, load)) as played:
        played.fill(load)
        throughput.tapwatch(played, load, tmp_path)  # It checks the alerts.
        alerts = [json.loads(each.value()) for each in played.read(played.settings.topics.alerts)]
        innocent = {"session": "session-1", "pattern": "no-such-pattern"}
        for spoiled, fault in [
            ([each for each in alerts if each["pattern"] != "swipe-macro"], "[1-9] lost"),
            ([*alerts, alerts[0]], "1 duplicated"),
            ([*alerts, innocent], "1 wrong"),
        ]:
            with pytest.raises(TapwatchError, match=fault):
                played.check(load, spoiled)
