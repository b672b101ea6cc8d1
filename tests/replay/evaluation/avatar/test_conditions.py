import numpy as np
import pytest

from detector.avatar.honest import SHIFTS
from detector.points import POINT
from replay.evaluation.avatar import conditions, shifts


@pytest.fixture
def change():
    """Apply a condition to 200 s of running along x, at 300 units a second."""
    points = np.zeros(4000, POINT)
    points["t"] = 50 * np.arange(len(points))
    points["x"] = 0.3 * points["t"]
    return lambda condition: condition(points, np.random.default_rng(0))


def test_jitter_delays_positions_and_keeps_their_order(change):
    late = change(conditions.jitter(10))
    assert (late["t"] - late["x"] / 0.3).mean() == pytest.approx(10, rel=0.1)
    assert (np.diff(late["t"]) >= 0).all()


def test_a_stalled_avatar_stands_still_and_then_catches_up(change):
    stalled = change(conditions.stalls(0.2))
    behind = stalled["x"] < 0.3 * stalled["t"]
    assert behind.mean() == pytest.approx(0.2, abs=0.04)
    assert (np.diff(stalled["x"])[behind[1:]] == 0).all()


def test_conditions_combine_in_order(change):
    both = change(conditions.combined(conditions.grid(0.1), conditions.scaled(x=2)))
    assert set(np.diff(both["x"]).round()) == {0, 60}


def test_the_shipped_table_is_what_the_conditions_do_today(monkeypatch):
    assert np.load(SHIFTS).shape[2] == len(conditions.HONEST)
    monkeypatch.setattr(shifts, "HONEST", dict([next(iter(conditions.HONEST.items()))]))
    np.testing.assert_allclose(shifts.measure_shifts(), np.load(SHIFTS)[:, :, :1], atol=0.01)
