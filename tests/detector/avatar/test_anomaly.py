"""The head that needs no examples, on simulated play."""

import numpy as np
import pytest

from detector import Detector
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN, POINT, Recording
from replay.data.arena import BOTS
from replay.evaluation.avatar import keyboard
from replay.evaluation.avatar.conditions import HELD_OUT, noise


@pytest.fixture(scope="module")
def shipped(scorer, reference):
    return scorer.shipped_heads(reference)


def wander(seed, seconds=120):
    """A bot that is more random than any player: it picks a new heading at each tick."""
    points, rng = np.zeros(20 * seconds, POINT), np.random.default_rng(seed)
    path = np.cumsum(16 * np.exp(1j * np.cumsum(rng.normal(0, 0.3, len(points)))))
    points["t"], points["x"], points["y"] = 50 * np.arange(len(points)), path.real, path.imag
    return points


def test_it_flags_bots_that_are_too_regular_or_too_random_and_says_why(shipped, trace, watch):
    for points, word in [
        (trace("waypoint_bot", 1), "straight"),
        (trace("patrol_bot", 1), "retraces"),
        (wander(1), "speed"),
    ]:
        looks, _ = watch(points, heads=shipped)
        look, _ = next(looks.matches())
        assert any(word in reason for reason in looks.evidence(look, 0)["reasons"])


def test_a_faint_departure_is_found_over_a_long_session(shipped, trace, alerts):
    points = noise(0.025)(trace("waypoint_bot", 2, 900), np.random.default_rng(0))
    assert (alerts(points[:1400], shipped), alerts(points, shipped)) == (False, True)


def test_hours_of_honest_play_raise_nothing(shipped, heads, trace, alerts):
    assert not any(alerts(trace(HUMAN, n, 7200, 100), shipped | heads) for n in range(2))


def test_swaying_on_the_spot_is_no_anomaly(shipped, trace, alerts):
    points = trace(HUMAN, 6)
    points["x"], points["y"], points["z"] = abs(points["t"] % 4000 - 2000) / 1000, 0, 0
    assert not alerts(points, shipped)


def test_poor_connections_are_no_anomaly_in_a_game_of_straight_lines(scorer, reference_of):
    rng = np.random.default_rng(0)
    humans = [Recording(str(n), str(n), HUMAN, keyboard.play(200, rng)) for n in range(10)]
    sessions = [change(keyboard.play(400, rng), rng) for change in HELD_OUT.values()]
    judged = scorer.judge(sessions, scorer.shipped_heads(reference_of(humans)), DEFAULT_BUDGET)
    assert judged.judged.all()
    assert not judged.passed.any()


def test_a_negative_clears_its_own_kind_of_oddness_and_no_other(scorer, reference, trace, alerts):
    heads = scorer.shipped_heads(reference, {ANOMALY: [wander(1)]})
    assert not alerts(wander(2), heads)
    assert all(alerts(trace(label, 1), heads) for label in BOTS)


def test_a_bot_draws_one_alert_which_bears_its_patterns_name_once_there_is_one(
    humans, examples, trace
):
    detector, bot = Detector(avatars=True), [Recording("s", "p", None, trace("waypoint_bot", 3))]
    detector.set_reference(humans)
    assert [each.pattern for each in next(detector.scan(bot)).detections] == [ANOMALY]
    detector.add_pattern("runner", [Recording("s", "p", None, points) for points in examples])
    assert [each.pattern for each in next(detector.scan(bot)).detections] == ["runner"]
