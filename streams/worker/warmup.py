"""`python -m streams.worker.warmup` compiles the kernels, so that the first start need not."""

import numpy as np

from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import POINT, EventType
from streams.kafka.columns import Records
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.patterns.scorers import load_scorer
from streams.settings import Connection
from streams.state.visits import Visits
from streams.worker.input.decoder import decode

_POINTS = 400


def warm_up(lane: Lane, scorer: AnyScorer) -> None:
    """Load the kernels, or compile them, before there are partitions or alerts to hold up."""
    decoded, visits = decode(Records.join([]), lane), Visits()
    visits.note(decoded.records, decoded.labels, decoded.ends)
    visits.reach(decoded.records, 0)
    points, sessions = np.zeros(_POINTS, POINT), scorer.new_sessions()
    points["t"] = points["x"] = 100 * np.arange(_POINTS)
    points["type"] = EventType.CLICK if lane is Lane.TOUCHES else EventType.NONE
    scorer.step(sessions, Uploads.of([points], [slot := sessions.open()]), {}, DEFAULT_BUDGET)
    scorer.sketch(sessions, [slot])


if __name__ == "__main__":
    from detector.recording.matching import compile_matching
    from detector.recording.tracker import compile_loops

    for each in Lane:
        warm_up(each, load_scorer(Connection().for_lane(each)))
    compile_loops()
    compile_matching()
