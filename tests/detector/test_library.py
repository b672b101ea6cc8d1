from dataclasses import replace

import numpy as np
import pytest

from detector import Detector, library
from detector.errors import RefusedError, TapwatchError
from detector.points import HUMAN, Recording
from replay.data.arena import simulate as simulate_arena
from replay.data.simulator import simulate


def clicks(count=60):
    """A machine that taps one spot every 50 ms."""
    return [{"t": 50 * n, "x": 300, "y": 200, "type": "click"} for n in range(count)]


@pytest.fixture
def table(tmp_path):
    rows = [("007", each) for each in clicks()] + [("short", each) for each in clicks(3)]
    lines = [f"{session};{each['t']};300,5;200;Click" for session, each in rows]
    (tmp_path / "a.csv").write_text("\n".join(["Session;t;x;y;type", *lines]))
    return tmp_path / "a.csv"


@pytest.fixture(scope="module")
def humans():
    return list(simulate("battle", 120, 0, [HUMAN]))


def test_a_file_gives_a_verdict_for_every_session(table, humans):
    detector = Detector()
    macro, short = detector.scan(table)
    assert (macro.session, macro.unjudged, macro.events) == ("007", None, 60)
    assert macro.detections
    assert all(each.score > each.threshold and each.evidence for each in macro.detections)
    assert (short.detections, short.unjudged) == ((), "fewer than 20 events")
    assert not any(verdict.detections for verdict in detector.scan(humans[:20]))


def test_feeding_and_slicing_find_what_a_scan_does_and_each_pattern_once(table, monkeypatch):
    detector = Detector()
    whole = next(detector.scan(table)).detections
    fed = [found for point in clicks() for found in detector.feed("s", [point | {"x": 300.5}])]
    fed += detector.feed("s", end=True)
    monkeypatch.setattr(library, "_BATCH_POINTS", 7)
    for other in (fed, next(detector.scan(table)).detections):
        assert [(each.pattern, each.t) for each in other] == [(e.pattern, e.t) for e in whole]
        np.testing.assert_allclose([e.score for e in other], [e.score for e in whole], rtol=1e-3)


def test_a_pattern_is_learned_from_examples_and_outlives_a_new_reference(table, humans):
    detector = Detector()
    with pytest.raises(RefusedError, match="mine: no session has this label"):
        detector.add_pattern("mine", humans[:3])
    detector.add_pattern("mine", table)
    detector.set_reference(humans)
    assert {"mine", "anomaly"} <= set(detector.patterns)
    assert "mine" in [each.pattern for each in detector.feed("s", clicks(), end=True)]


def test_positions_need_the_avatar_detector_which_needs_a_reference():
    trace = replace(next(iter(simulate_arena(seed=0))), label=None)
    with pytest.raises(TapwatchError, match=r"positions; use Detector\(avatars=True\)"):
        list(Detector().scan([trace]))
    (verdict,) = Detector(avatars=True).scan([trace])
    assert "need the game's reference" in verdict.unjudged


def test_bad_points_are_named():
    detector = Detector()
    with pytest.raises(TapwatchError, match="index 1: type is 'hover'"):
        detector.feed("s", [*clicks(1), clicks(1)[0] | {"type": "hover"}])
    with pytest.raises(TapwatchError, match="array of POINT"):
        list(detector.scan([Recording("s", "p", None, np.zeros((5, 3)))]))


def test_labelled_examples_are_chosen_as_the_command_chooses_them(humans):
    bots = list(simulate("battle", 5, 2, ["path-bot"]))
    detector = Detector()
    detector.set_reference(humans[:60])
    detector.add_pattern("path-bot", bots + [replace(each, label=None) for each in humans[60:]])
    found = [each.pattern for v in detector.scan(bots) for each in v.detections]
    assert found.count("path-bot") == 5
    with pytest.raises(RefusedError, match="meaning of its own"):
        detector.add_pattern("anomaly", bots)
