import numpy as np
import pytest

from detector.generation.strokes import Strokes
from detector.points import HUMAN
from detector.touch.features.windows import FEATURES, session_windows
from replay.data.simulator import play


def nearest_outline(strokes):
    values = session_windows([strokes.points()])[0].features[..., FEATURES.index("nearest_outline")]
    return np.exp(values[np.isfinite(values)])


@pytest.fixture
def strokes():
    played = Strokes.from_points(play(HUMAN, 400, np.random.default_rng(1), period=8.0).points())
    return played.take(np.flatnonzero((played.counts > 20) & (played.counts < 70))[:60])


def test_a_copy_is_near_however_it_is_turned_stretched_and_moved(strokes):
    rng = np.random.default_rng(0)
    copies = strokes.take(np.arange(len(strokes)) % 5).with_pauses(np.full(len(strokes), 300.0))
    turns = rng.uniform(0.5, 2, len(copies)) * np.exp(7j * rng.random(len(copies)))
    bent = copies.shaped(copies.offsets * turns[copies.owners])
    assert np.median(nearest_outline(bent)) < 0.05 < 0.15 < np.median(nearest_outline(strokes))


def test_taps_have_no_shape_to_compare(strokes):
    assert not len(nearest_outline(strokes.as_taps(strokes.durations)))
