import numpy as np
import pytest

from streams.console.canvas import Line, draw_together


@pytest.mark.parametrize("unit", [1, 0.001])
def test_taps_on_one_spot_are_not_magnified_until_they_look_scattered(unit):
    places = unit * np.random.default_rng(0).normal([988, 332], 0.5, (25, 1, 2))
    _, axes = draw_together([[Line(0, float(t), each) for t, each in enumerate(places)]], False)
    assert (axes.high - axes.low > 20 * np.ptp(places, axis=0)).all()
