import numpy as np
import pytest

from detector.points import HUMAN, POINT, EventType
from replay.data.simulator import simulate
from replay.paper.features import EVENT_STEPS, describe


def session(*rows):
    points = np.zeros(len(rows), POINT)
    points["t"], points["x"], points["y"], points["type"] = zip(*rows, strict=True)
    return points


def test_an_event_is_scaled_by_its_own_extremes_and_a_click_is_zero():
    drag = [(0, 10, 500), (100, 20, 400), (300, 50, 300)]
    points = session(*((*row, EventType.DRAG) for row in drag), (900, 7, 7, EventType.CLICK))

    trajectories = describe([points], flat=False)

    first, second = trajectories.excerpts[0, 0, :2]
    assert trajectories.events.tolist() == [2]
    assert np.unique(first[:, :3], axis=0).tolist() == [[0, 0, 1], [0.5, 0.25, 0.5], [1, 1, 0]]
    assert second.tolist() == [[0, 0, 0, EventType.CLICK]] * EVENT_STEPS


def test_a_flat_sequence_keeps_the_pauses_and_places_between_events():
    clicks = [(0, 0, 0), (100, 40, 10), (500, 10, 20)]
    points = session(*((*row, EventType.CLICK) for row in clicks))
    steps = describe([points], flat=True).excerpts[0, 0, :3, :3]
    assert steps.tolist() == [[0, 0, 0], [0.25, 1, 0.5], [1, 0.25, 1]]


def test_the_excerpts_reach_the_end_of_a_long_session():
    rows = [(500 * i, i, i, EventType.CLICK) for i in range(1000)]
    points = session(*rows, (600_000, 1, 2, EventType.DRAG))
    assert describe([points], flat=False).excerpts[0, -1, -1, 0, -1] == EventType.DRAG


@pytest.mark.parametrize("flat", [False, True])
def test_the_screen_and_the_clock_change_nothing(flat):
    (human,) = simulate("battle", 1, 0, [HUMAN])
    moved = human.points.copy()
    moved["t"], moved["x"], moved["y"] = moved["t"] + 1000, 2 * moved["x"] + 64, 4 * moved["y"]
    before, after = describe([human.points, moved], flat=flat).excerpts
    np.testing.assert_allclose(before, after, atol=1e-3)
