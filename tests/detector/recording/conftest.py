import numpy as np
import pytest

from replay.data.simulator import play


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="package")
def person():
    """A simulated person's strokes at 60 Hz. Each seed is another person."""
    return lambda strokes, seed=0: play(
        "human", strokes, np.random.default_rng([14, seed]), period=1000 / 60
    ).points()
