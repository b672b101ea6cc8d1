"""What every worker would import and fit at its start, done once before they fork."""

import gc
from importlib import import_module

from detector.touch.features.windows import session_windows
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.patterns.scorers import load_scorer
from streams.settings import Connection

import_module("streams.worker.service")
import_module("streams.commands.indexer")
session_windows([])
_SCORERS = {lane: load_scorer(Connection().for_lane(lane)) for lane in Lane}
_SCORERS[Lane.TOUCHES].shipped_heads(None)
gc.freeze()


def preloaded_scorer(lane: Lane) -> AnyScorer:
    return _SCORERS[lane]
