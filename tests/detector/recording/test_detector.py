import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from detector import Detector
from detector.files import read_recordings
from detector.interface import DEFAULT_BUDGET, RECORDING, Uploads
from detector.points import Recording
from detector.touch.scorer import TouchScorer
from replay.data.playbacks import Tool, count_strokes, cut, in_turn

DATA = Path(os.environ.get("TAPWATCH_DATA", ""))


@pytest.fixture(scope="module")
def detector():
    return Detector()


def test_a_loop_draws_one_alert_with_no_reference_and_no_example(detector, person, rng):
    passes = [Tool().play(person(70), rng) for _ in range(4)]
    sessions = [passes[0], in_turn(passes, [800] * 3)]
    once, looped = detector.scan(Recording("s", "p", None, each) for each in sessions)
    assert not once.detections
    [found] = looped.detections
    assert found.pattern == RECORDING
    assert found.evidence.keys() >= {"reasons", "trajectory", "passages"}


def test_a_session_that_was_stored_remembers_its_first_pass(person, rng):
    scorer, recording = TouchScorer.load(), person(1000)
    session = in_turn([recording, cut(Tool().play(recording, rng), 0, 40)], [800])
    sessions, heads = scorer.new_sessions(), scorer.shipped_heads(None)
    slot, passed = sessions.open(), []
    for part in np.split(session, [len(recording)]):
        slot = sessions.load(sessions.dump(slot))
        looks = scorer.step(sessions, Uploads.of([part], [slot], [False]), heads, DEFAULT_BUDGET)
        passed.append(bool(looks.passed[:, looks.patterns.index(RECORDING)].any()))
    assert passed == [False, True]


@pytest.mark.skipif(not DATA.name, reason="TAPWATCH_DATA is unset")
def test_real_passwords_pass_when_typed_again_and_not_when_played_back(detector, rng):
    typed = list(read_recordings(DATA / "keypad.parquet"))[::8]
    played = []
    for each in (each for each in typed if count_strokes(each.points) >= 100):
        tool, recording = Tool(moved=0.02, delay=60), cut(each.points, 0, 100)
        passes = [tool.play(recording, rng) for _ in range(3)]
        played.append(replace(each, points=in_turn(passes, [900, 900])))
    for sessions, expected in ((typed, False), (played, True)):
        found = {RECORDING in [d.pattern for d in v.detections] for v in detector.scan(sessions)}
        assert found == {expected}
