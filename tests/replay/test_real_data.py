"""Replays of other people's recordings. These are smoke tests, not measures of accuracy."""

import os
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from detector import Detector
from detector.files import read_recordings
from detector.points import HUMAN, EventType
from replay.playback.scenario import Scenario, with_shots
from replay.playback.spool import spool

DATA = Path(os.environ.get("TAPWATCH_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="TAPWATCH_DATA is unset")


SLOPPY_ROUND = "acc7fdb97a-2021-04-25"


def test_netease_alerts_on_its_plain_cheats_and_on_no_human(run_replay):
    cheats = {path.stem for path in (DATA / "netease/cheating").iterdir()}
    replayed = run_replay(DATA / "netease")
    assert len(cheats) == 3
    assert replayed.flagged() | {SLOPPY_ROUND} == cheats
    assert "could not be judged" not in replayed.output


@pytest.mark.xfail(strict=True, reason="It is too like a practised hand: see docs/limits.md.")
def test_netease_alerts_on_its_round_of_sloppy_taps():
    (verdict,) = (e for e in Detector().scan(DATA / "netease") if e.session == SLOPPY_ROUND)
    assert verdict.detections


def test_netease_humans_cut_down_to_their_clicks_are_judged_and_not_flagged(run_replay, save_table):
    tappers = [
        replace(human, points=human.points[human.points["type"] == EventType.CLICK])
        for human in read_recordings(DATA / "netease/normal")
    ]
    replayed = run_replay(save_table("clicks.parquet", tappers))
    assert "of 3 sessions arrived" in replayed.output
    assert "could not be judged" not in replayed.output
    assert not replayed.alerts


def moved(recordings):
    rng = np.random.default_rng(0)
    for recording in recordings:
        points, scale = recording.points.copy(), np.exp(rng.uniform(-1, 1))
        for axis in "xy":
            points[axis] = points[axis] * scale + rng.uniform(-1000, 1000)
        yield replace(recording, points=points)


@pytest.mark.usefixtures("full_banks")
@pytest.mark.parametrize("change", [iter, moved], ids=["as recorded", "shifted and rescaled"])
def test_five_shots_catch_the_web_bot_and_no_human(run_replay, save_table, change):
    dataset = save_table("webbots.parquet", change(read_recordings(DATA / "webbots.parquet")))
    everyone = Scenario("webbots", False, spool(read_recordings(dataset), BytesIO()))
    scored = with_shots(everyone, 5, seed=0).traffic
    bots = {entry.session for entry in scored if entry.label != HUMAN}

    replayed = run_replay(dataset, "--shots", 5)

    assert len(bots) == 45
    assert f"of {len(scored)} sessions arrived" in replayed.output
    assert replayed.flagged() <= bots
    named = len(replayed.flagged("moderate_bot"))
    assert named >= 0.8 * len(bots)
    if named < 0.9 * len(bots):
        pytest.xfail(f"The target is 90%, and {named} of 45 are named: see docs/limits.md.")


@pytest.mark.parametrize("name", ["circles", "games", "rhythm", "swipes"])
def test_every_point_of_a_touch_file_is_accounted_for(run_replay, name):
    path = DATA / f"{name}.parquet"
    assert f"All {pq.read_metadata(path).num_rows:,} points" in run_replay(path).output
