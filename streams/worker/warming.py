"""`python -m streams.worker.warming` compiles the kernels, so that the first start need not."""

import numpy as np

from detector.interface import Uploads
from detector.points import POINT
from streams.kafka.columns import Records
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.state.visits import Visits
from streams.worker.decoding import decode


def warm_up(lane: Lane, scorer: AnyScorer, budget: float) -> None:
    """Load the kernels, or compile them, before there are partitions to hold up."""
    decoded = decode(Records.join([]), lane)
    Visits().note(decoded.records, decoded.labels, decoded.ends)
    Visits().reach(decoded.records, 0)
    sessions = scorer.new_sessions()
    scorer.step(sessions, Uploads.of([np.zeros(0, POINT)], [sessions.open()]), {}, budget)


def _compile_all() -> None:
    from detector.avatar.resampling import follow_session
    from detector.core.pools import Pools
    from detector.recording.tracker import compile_loops
    from detector.touch.features.excerpts import compile_retrace
    from detector.touch.features.windows import session_windows
    from detector.touch.scorer import TouchScorer

    warm_up(Lane.TOUCHES, TouchScorer.load(), 1)
    session_windows([])
    Pools(1).write(np.arange(0), Pools(1).read(np.arange(0)))
    compile_retrace()
    compile_loops()
    follow_session(np.zeros(0, POINT))[0].describe()


if __name__ == "__main__":
    _compile_all()
