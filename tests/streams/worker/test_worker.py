"""One worker, from its input topic to its outputs."""

import gc
import threading
import weakref

import pytest

from detector.errors import TapwatchError
from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data.simulator import NOVEL, simulate
from streams.messages import encode_message
from streams.patterns import versions
from streams.patterns.publisher import Publisher
from streams.worker import checkpoints
from tests.streams.fakes import AddingScorer, touches
from tests.streams.rig import eventually, get, metric


def test_a_session_gets_one_alert_that_says_where_it_came_from(any_rig):
    rig = any_rig
    with rig.worker() as worker:
        rig.touch("cheat", 60, player="player-seven", segment="build-412")
        rig.touch("cheat", float("nan"), 50)
        rig.touch("cheat", 50, end=True)
        rig.touch("honest", 60, end=True)
        rig.settle(worker)
        assert metric(worker, "alerts_total", pattern="heavy", lane="touches") == 1
        assert metric(worker, "alert_latency_seconds_count") == 1
        assert metric(worker, "points_total") == 5
        assert metric(worker, "data_faults_total", reason="no_coordinates") == 1
        assert "player-seven" not in get(worker.worker.port, "/metrics")[1]
        assert [get(worker.worker.port, path)[0] for path in ("/ready", "/live")] == [200, 200]
    (alert,) = rig.alerts()
    assert (alert.session, alert.player, alert.segment) == ("cheat", "player-seven", "build-412")
    assert (alert.pattern, alert.score, alert.threshold, alert.events) == ("heavy", 110, 100, 3)
    sent = {(m.partition(), m.offset()): m.value() for m in rig.read(rig.topics.touches)}
    assert b"null" in sent[alert.partition, alert.offset]


def test_a_key_that_is_used_again_after_its_end_is_a_new_session(any_rig):
    rig = any_rig
    with rig.worker() as worker:
        rig.touch("match", 110, player="first", end=True)
        rig.touch("match", 60)
        rig.settle(worker)
        rig.touch("match", 60, end=True)
        rig.settle(worker)
    with rig.worker() as worker:
        rig.touch("match", 150, player="third")
        rig.settle(worker)
    alerts = rig.alerts()
    assert [(a.player, a.score) for a in alerts] == [("first", 120), (None, 130), ("third", 150)]
    assert len({alert.id for alert in alerts}) == 3


def test_bad_messages_are_rejected_as_they_came_and_the_stream_goes_on(any_rig):
    rig, huge, deep = any_rig, b"x" * 900_000, b'{"a":' + b"[" * 100_000
    bad = [(b"s", b"not json"), (b"s", b'{"t": "now"}'), (None, b"{}"), (b"s", huge), (b"s", deep)]
    with rig.worker() as worker:
        for key, value in bad:
            rig.send(key, value, partition=0)
        framed = b'\x00\x00\x00\x00\x07{"t": 1, "x": 101, "y": 0, "action": "DOWN"}'
        rig.send(b"s", framed, partition=0)
        rig.settle(worker)
        assert metric(worker, "rejects_total", reason="too_large") == 1
    rejects = sorted(rig.read(rig.topics.rejects), key=lambda m: dict(m.headers())["offset"])
    assert [(m.key(), m.value()) for m in rejects] == [(k, v[:65536]) for k, v in bad]
    headers = [{name: value.decode() for name, value in m.headers()} for m in rejects]
    reasons = ["not_json", "invalid", "no_key", "too_large", "too_deep"]
    assert [each["reason"] for each in headers] == reasons
    source = {"length": "900000", "topic": rig.topics.touches, "partition": "0", "offset": "3"}
    assert source.items() <= headers[3].items()
    assert rig.scores() == [("s", 101)]


def test_a_pattern_published_in_mid_stream_alerts_on_sessions_already_open(any_rig):
    rig = any_rig
    with rig.worker() as worker, Publisher(rig.settings, AddingScorer()) as publisher:
        rig.touch("open", 30, 30)
        rig.touch("light", 1)
        rig.settle(worker)
        assert rig.alerts() == []
        publisher.publish_pattern("new", [touches(50)])
        worker.wait_until(lambda: "new" in worker.watcher.versions, "the pattern")
        rig.touch("open", 1)
        rig.touch("light", 1)
        rig.settle(worker)
        publisher.publish_pattern("new", [touches(40)])
        publisher.commit(lambda edit: versions.remove(edit, "heavy", shadow=False))
        worker.wait_until(lambda: worker.watcher.versions == {"new": 2}, "the changes")
        rig.touch("open", 500)
        rig.settle(worker)
    (alert,) = rig.alerts()
    assert (alert.session, alert.pattern, alert.pattern_version) == ("open", "new", 1)
    assert (alert.score, alert.events) == (61, 3)


def test_the_real_model_learns_a_cheat_in_mid_stream(any_rig):
    rig, scorer, label = any_rig, TouchScorer.load(), NOVEL[0]
    cheats = [each for each in simulate("battle", 20, 1, [label]) if len(each.points) > 100]
    sessions = [*cheats, *simulate("battle", 10, 2, [HUMAN])]
    with rig.worker(scorer) as worker, Publisher(rig.settings, scorer) as publisher:
        for each in sessions:
            rig.send(each.session, encode_message(each.points[:50]))
        rig.settle(worker)
        publisher.publish_reference(simulate("battle", 200, 3, [HUMAN]))
        publisher.publish_pattern(
            label, [each.points for each in simulate("battle", 5, 4, [label])]
        )
        worker.wait_until(lambda: label in worker.watcher.versions, "the pattern")
        for each in sessions:
            rig.send(each.session, encode_message(each.points[50:3000], end=True))
        rig.settle(worker)
    flagged = {alert.session for alert in rig.alerts() if alert.pattern == label}
    assert flagged <= {each.session for each in cheats}
    assert len(flagged) > len(cheats) / 2
    counted = {name: summary.points for name, summary in worker.watcher.summaries.items()}
    assert counted == {each.session: len(each.points[:3000]) for each in sessions}


def test_endless_sessions_stay_under_the_cap_and_spare_the_cold_one(any_rig):
    rig = any_rig
    with rig.worker(max_sessions=50) as worker:
        rig.touch("cold", 60)
        rig.settle(worker)
        for number in range(3000):
            rig.touch(f"flood-{number}", 1)
        rig.settle(worker)
        assert 0 < metric(worker, "sessions_in_memory") <= 50
        rig.touch("cold", 45)
        rig.settle(worker)
    assert rig.scores() == [("cold", 105)]


def test_a_fetch_full_of_new_sessions_is_taken_in_portions(any_rig, monkeypatch):
    rig, held, step = any_rig, [], AddingScorer.step
    monkeypatch.setattr(checkpoints, "_MOST_OVER", 20)
    monkeypatch.setattr(
        AddingScorer, "step", lambda *given: held.append(len(given[1].slots)) or step(*given)
    )
    for x in (60, 45):
        for number in range(200):
            rig.touch(f"session-{number:03}", x)
    rig.ends()
    with rig.worker(max_sessions=30) as worker:
        rig.settle(worker)
    assert max(held) < 60
    assert rig.scores() == [(f"session-{number:03}", 105) for number in range(200)]


def test_a_flood_of_points_and_pointers_changes_no_other_sessions_scores(any_rig):
    rig, looks = any_rig, {"alone": [], "beside": [], "flood": []}
    points = next(simulate("battle", 1, 0, [HUMAN])).points
    flood = touches(*range(4000))

    def note(batch, sessions):
        for session, scores in zip(sessions, batch.scores, strict=True):
            looks[session] += scores.tolist()

    worker = rig.worker(TouchScorer.load())
    worker.watcher.looks = note
    with worker:
        rig.send("alone", encode_message(points), partition=0)
        rig.settle(worker)
        for part in range(10):
            flood["pointer"] = flood["t"] = range(part * 4000, (part + 1) * 4000)
            rig.send("flood", encode_message(flood), partition=0)
            some = points[part * len(points) // 10 : (part + 1) * len(points) // 10]
            rig.send("beside", encode_message(some), partition=0)
        rig.settle(worker)
    assert looks["alone"]
    assert looks["beside"] == pytest.approx(looks["alone"], rel=1e-3, abs=1e-3)


def test_a_silent_session_gets_its_last_look_and_leaves_the_changelog(any_rig):
    rig = any_rig
    with rig.worker(session_seconds=1, snapshot_seconds=0.1) as worker:
        rig.touch("silent", 95)
        rig.settle(worker)
        eventually(lambda: metric(worker, "alerts_total"))
        eventually(lambda: metric(worker, "sessions_in_memory") == 0)
    saved = {m.key(): m.value() for m in rig.read(rig.topics.touches_changelog)}
    assert {key for key, value in saved.items() if value} == {b"position", b"heads", b"segments"}
    assert rig.scores() == [("silent", 105)]


def test_a_stuck_worker_is_not_live(any_rig):
    rig, release = any_rig, threading.Event()
    worker = rig.worker(stall_seconds=1)
    worker.watcher.looks = lambda *_: release.wait(120)
    with worker:
        rig.touch("any", 1)
        eventually(lambda: get(worker.worker.port, "/live")[0] == 503)
        release.set()
        eventually(lambda: get(worker.worker.port, "/live")[0] == 200)


def test_a_failure_in_the_detector_stops_the_worker(any_rig):
    scorer = AddingScorer()

    def run():
        with any_rig.worker(scorer) as worker:
            scorer.step = lambda *_: 1 / 0
            any_rig.touch("any", 1)
            any_rig.settle(worker)

    with pytest.raises(ZeroDivisionError):
        run()


def test_two_workers_cannot_share_a_state_folder(any_rig):
    refusal = pytest.raises(TapwatchError, match="another worker is using the state folder")
    with any_rig.worker(), refusal, any_rig.worker():
        pass


def test_a_worker_that_has_stopped_keeps_no_kafka_client_alive(any_rig):
    with any_rig.worker() as worker:
        any_rig.touch("honest", 60)
        any_rig.settle(worker)
        watch = weakref.ref(next(iter(worker.worker.health.lanes.values())).watch)
    del worker
    gc.collect()
    assert watch() is None
