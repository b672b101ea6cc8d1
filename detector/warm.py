"""`python -m detector.warm` compiles the kernels now, so that the first start need not."""

import numpy as np

from detector.avatar.resampling import follow_session
from detector.points import POINT
from detector.recording.tracker import compile_loops
from detector.touch.features.excerpts import compile_retrace
from detector.touch.features.windows import session_windows

if __name__ == "__main__":
    session_windows([])
    compile_retrace()
    compile_loops()
    follow_session(np.zeros(0, POINT))[0].describe()
