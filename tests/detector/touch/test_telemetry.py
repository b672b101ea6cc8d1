"""Faults and quirks of real clients change no verdict."""

import os
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from detector.files import read_recordings
from detector.generation.strokes import Strokes
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN
from replay.data.simulator import KNOWN, play

TRUTH = [False] * 6 + [True] * 3


def recorded(period=400.0):
    labels = [HUMAN] * 6 + list(KNOWN)
    return [
        play(label, 90, np.random.default_rng(seed), period=period).points()
        for seed, label in enumerate(labels)
    ]


@pytest.fixture(scope="module")
def phone_play():
    """Real strokes at 120 Hz. The simulator's people are convincing only at its 400 ms."""
    if not (data := os.environ.get("TAPWATCH_DATA")):
        pytest.skip("TAPWATCH_DATA is not set")
    sessions = islice(read_recordings(Path(data) / "games.parquet"), 0, None, 5)
    return [Strokes.from_points(each.points[:8000]) for each in sessions]


def changed(sessions, **columns):
    copies = [points.copy() for points in sessions]
    for copy, points in zip(copies, sessions, strict=True):
        for name, change in columns.items():
            copy[name] = change(points)
    return copies


@pytest.mark.parametrize("hertz", [30, 60, 120, 240])
def test_macros_are_flagged_at_any_sampling_rate(flagged, hertz):
    assert flagged(recorded(1000 / hertz)[6:]).all()


@pytest.mark.parametrize("hertz", [30, 60, 120, 240])
def test_real_players_are_flagged_at_no_sampling_rate(flagged, phone_play, hertz):
    assert not flagged([each.resampled(1000 / hertz).points() for each in phone_play]).any()


@pytest.mark.parametrize(
    "columns",
    [
        {"x": lambda p: p["y"], "y": lambda p: 2400 - p["x"]},
        {"x": lambda p: p["x"] - 5000, "y": lambda p: p["y"] + 9000},
        {"x": lambda p: p["x"] / 2048, "y": lambda p: p["y"] / 2048},
        {"t": lambda p: p["t"] + 1_700_000_000_000},
        {"pointer": lambda p: p["pointer"] + 987_654_321},
    ],
    ids=["rotated", "off-screen", "normalised", "epoch-time", "long-pointer-ids"],
)
def test_only_shapes_and_differences_count(watch, columns):
    sessions = recorded()
    plain, other = watch(sessions)[0], watch(changed(sessions, **columns))[0]
    np.testing.assert_allclose(other.scores, plain.scores, atol=0.1)


def test_coordinates_as_shares_of_the_screen_change_no_verdict(flagged):
    sessions = changed(recorded(), x=lambda p: p["x"] / 2340, y=lambda p: p["y"] / 1080)
    assert flagged(sessions).tolist() == TRUTH


def test_a_screen_that_rotates_midway_changes_no_verdict(flagged):
    def late(p):
        return p["pointer"] >= 45

    rng = np.random.default_rng(0)
    sessions = [play(label, 90, rng).points() for label in [HUMAN, *KNOWN] for _ in range(20)]
    turned = changed(
        sessions,
        x=lambda p: np.where(late(p), p["y"], p["x"]),
        y=lambda p: np.where(late(p), 2400 - p["x"], p["y"]),
    )
    before, after = flagged(sessions), flagged(turned)
    assert not after[:20].any()
    assert after.sum() >= 0.9 * before.sum() >= 48  # A macro near the threshold may go either way.


@pytest.mark.parametrize("jump", [-7_200_000, 7_200_000])
def test_jumps_of_the_clock_change_no_verdict(flagged, jump):
    sessions = changed(recorded(), t=lambda p: p["t"] + jump * (np.arange(len(p)) * 4 // len(p)))
    assert flagged(sessions).tolist() == TRUTH


@pytest.mark.parametrize(
    ("factor", "reason"),
    [(1e-3, "t_in_seconds"), (1e3, "t_in_microseconds"), (1e6, "t_in_nanoseconds")],
)
@pytest.mark.parametrize("start", [0, 1_700_000_000_000])
@pytest.mark.parametrize("period", [1000 / 60, 400])
def test_a_wrong_unit_of_time_is_named_and_makes_no_alert(watch, factor, reason, start, period):
    looks, summaries = watch(changed(recorded(period)[:6], t=lambda p: (p["t"] + start) * factor))
    assert len(looks.uploads) == 0
    assert {summary.unjudged for summary in summaries} == {reason}


@pytest.mark.parametrize("start", [0, 1_700_000_000_000])
def test_clicks_a_millisecond_apart_are_a_cheat_and_not_seconds(flagged, start):
    clicks = play("auto-clicker", 200, np.random.default_rng(1)).points(typed=True)
    assert flagged(changed([clicks], t=lambda p: start + np.arange(len(p)))).all()


@pytest.mark.parametrize("size", [1, 25, 400])
def test_uploads_sent_twice_count_once(touch, watch, size):
    points = recorded()[1]
    parts = [points[i : i + size] for i in range(0, len(points), size) for _ in range(2)]
    sessions = touch.new_sessions()
    ends = np.arange(len(parts)) == len(parts) - 1
    uploads = Uploads.of(parts, [sessions.open()] * len(parts), ends)
    twice = touch.step(sessions, uploads, touch.shipped_heads(None), DEFAULT_BUDGET)
    np.testing.assert_allclose(twice.scores, watch([points])[0].scores, atol=1e-4)
    assert twice.faults["repeated_point"] >= len(points)


def test_a_session_that_cannot_be_judged_says_why(watch):
    points = recorded()[0]
    blank = changed([points], x=lambda p: np.nan)[0]
    reasons = [summary.unjudged for summary in watch([points[:5], blank, points])[1]]
    assert reasons == ["too_few_events", "faulty_points", None]
