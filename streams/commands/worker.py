"""`tapwatch worker`."""

import signal
import sys
from collections.abc import Callable
from functools import partial

from detector.errors import TapwatchError
from streams.base.logs import configure_logging, log
from streams.lanes import Lane
from streams.observer import Observer
from streams.patterns.heads import AnyScorer
from streams.patterns.scorers import load_scorer
from streams.settings import Settings
from streams.worker.memory import tune_memory

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def worker(*, settings: Settings | None = None) -> None:
    """Score a game's touches and positions and raise alerts, until SIGTERM or Ctrl-C.

    Each option is also a variable (TAPWATCH_STATE_DIR) and a key of the --config file.
    """
    run_worker(settings or Settings())


def run_worker(
    settings: Settings, observer: Observer | None = None, scorer: AnyScorer | None = None
) -> None:
    """Run as a process's whole job. A second signal kills it, which is safe too."""
    configure_logging(settings.log_level)
    on_signal(lambda: sys.exit(0))
    from detector.recording.tracker import compile_loops
    from streams.worker.service import Worker

    if scorer is None:
        compile_loops()
    others = set(Lane) - {settings.lane}
    on_demand = {lane: partial(load_scorer, settings.for_lane(lane)) for lane in others}
    running = Worker(
        settings, scorer or load_scorer(settings), observer, on_demand, movable=scorer is None
    )
    on_signal(running.stop)
    tune_memory()
    try:
        running.run()
    except TapwatchError:
        raise
    except Exception:
        log.exception("crashed")
        sys.exit(1)


def on_signal(action: Callable[[], None]) -> None:
    def handle(*_: object) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        action()

    for number in _SIGNALS:
        signal.signal(number, handle)
