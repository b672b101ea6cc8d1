"""Why a look scored as it did, in plain words."""

from itertools import islice

import numpy as np

from detector.core.pooling import Floats
from detector.touch.reasons import WORDINGS
from detector.touch.reference import Reference

_REASONS = 4
_NO_SINGLE_REASON = "no one measure is outside the players' range, but their combination is"


def explain(pools: Floats, reference: Reference) -> list[str]:
    """Name what lies furthest outside the humans' range in one look's pools [SPANS, D].

    The latest window speaks first, as it is the one that the evidence draws. Where nothing is
    outside the range of nearly all players, that of most players serves.
    """
    network = reference.model.network
    spans, names = network.restore(pools), network.dimensions
    for whose, (low, high) in zip(("players", "most players"), reference.usual, strict=True):
        for values in spans:
            outside = np.maximum(low - values, values - high) / (high - low + 0.05)
            furthest = (
                i for i in np.argsort(-outside).tolist() if outside[i] > 0 and names[i] in WORDINGS
            )
            said = (
                WORDINGS[names[i]].say(values.item(i), low.item(i), high.item(i), whose)
                for i in furthest
            )
            distinct = {
                each.partition(";")[0]: each for each in islice(filter(None, said), 2 * _REASONS)
            }
            if distinct:
                return list(distinct.values())[:_REASONS]
    return [_NO_SINGLE_REASON]
