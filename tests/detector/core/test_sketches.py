import numpy as np
import pytest

from detector.core.packing import MOST_POINTS, pack_excerpt
from detector.core.sketches import unpack_excerpt, widen
from detector.errors import FormatError
from detector.points import HUMAN, Action
from replay.data.simulator import play


def strokes(count, period):
    points = play(HUMAN, count, np.random.default_rng(0), period=period).points()
    points["x"], points["y"], points["t"] = (
        points["x"].round(),
        points["y"].round(),
        points["t"] + 17e11,
    )
    return points


def test_whole_pixels_and_milliseconds_come_back_exactly():
    points = strokes(25, 100)
    assert unpack_excerpt(pack_excerpt(points)).tolist() == points.tolist()


def test_fractions_of_the_screen_come_back_nearly():
    points = strokes(25, 100)
    points["x"], points["y"] = points["x"] / 2341, points["y"] / 1081
    np.testing.assert_allclose(unpack_excerpt(pack_excerpt(points))["x"], points["x"], atol=1e-4)


def test_a_dense_excerpt_loses_only_moves():
    points = strokes(25, 4)
    kept = unpack_excerpt(pack_excerpt(points))
    assert len(kept) <= MOST_POINTS + 50 < len(points)
    assert (
        kept[kept["action"] != Action.MOVE].tolist()
        == points[points["action"] != Action.MOVE].tolist()
    )


def test_a_damaged_or_newer_excerpt_is_refused():
    packed = pack_excerpt(strokes(25, 100))
    with pytest.raises(FormatError, match="damaged"):
        unpack_excerpt(packed[:-5])
    with pytest.raises(FormatError, match="upgrade"):
        unpack_excerpt(b"\x09" + packed[1:])


def test_every_finite_half_is_widened_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = halves[np.isfinite(halves)]
    assert widen(finite).tobytes() == finite.astype(np.float32).tobytes()
