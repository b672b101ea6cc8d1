import numpy as np
import pytest

from detector.generation.strokes import Strokes, scatter
from detector.touch.features.series import SERIES
from detector.touch.features.windows import session_windows

COUNT = 2000


def described(intervals=None, places=None):
    """The mean of each series feature, over taps with these intervals and places."""
    rng = np.random.default_rng(0)
    intervals = rng.uniform(200, 600, COUNT) if intervals is None else intervals
    places = 50 * scatter(rng, COUNT) if places is None else places
    taps = Strokes.sampled(np.cumsum(intervals), rng.uniform(50, 90, COUNT), 1e4).moved(places)
    series = session_windows([taps.points()])[0].series[3:]
    return dict(zip(SERIES, series.mean(0), strict=True))


@pytest.mark.parametrize(
    ("curve", "skew", "kurtosis"),
    [
        (lambda rng: rng.uniform(200, 600, COUNT), 0, 0),
        (lambda rng: rng.normal(500, 60, COUNT), 0, 0.1226),
        (lambda rng: rng.triangular(200, 200, 900, COUNT), 1 / 7, 1 / 21),
    ],
    ids=["flat", "bell", "skewed"],
)
def test_the_shape_of_the_intervals_has_its_textbook_l_moments(curve, skew, kurtosis):
    found = described(curve(np.random.default_rng(1)))
    assert (found["interval_skew"], found["interval_kurtosis"]) == pytest.approx(
        (skew, kurtosis), abs=0.035
    )


def test_a_tempo_that_drifts_differs_from_one_that_is_drawn_afresh():
    assert abs(described()["interval_drift"]) < 0.06
    assert described(400 + 100 * np.sin(np.arange(COUNT) / 8))["interval_drift"] > 0.7


def test_pauses_that_grow_with_the_way_are_noticed():
    places = 100 * scatter(np.random.default_rng(2), COUNT)
    assert abs(described(places=places)["hop_with_pause"]) < 0.06
    assert described(200 + abs(np.diff(places, prepend=0)), places)["hop_with_pause"] > 0.9


def test_staying_on_a_pixel_is_not_coming_back_to_one():
    still, keys = described(places=np.full(COUNT, 5j)), described(places=np.arange(COUNT) % 3 * 50j)
    assert (still["stays"], still["returns"]) == (1, 0)
    assert keys["stays"] == 0
    assert keys["returns"] > 0.95
