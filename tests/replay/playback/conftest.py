from io import BytesIO

import numpy as np
import pytest

from detector.points import POINT, Action, Recording
from replay.playback.spool import spool


@pytest.fixture
def entry():
    """Spool a session of taps at the given times."""
    file = BytesIO()

    def make(session, label=None, player=None, times=range(0, 3000, 100)):
        points = np.zeros(len(times), POINT)
        points["t"], points["action"] = times, Action.DOWN
        points["x"] = points["y"] = np.arange(len(times))
        return spool([Recording(session, player or session, label, points)], file)[0]

    return make
