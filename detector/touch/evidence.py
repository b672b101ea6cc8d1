"""Why a look scored as it did, in plain words."""

from itertools import islice

import numpy as np

from detector.core.pooling import Floats
from detector.touch.heads import Head
from detector.touch.network.encoder import Encoder
from detector.touch.reasons import WORDINGS

_REASONS = 4
_WORDINGS = list(WORDINGS.values())
_NO_SINGLE_REASON = "no one measure is outside the players' range; their combination is"


def explain(head: Head, pools: Floats, encoder: Encoder) -> list[str]:
    """Name what lies furthest outside the humans' range in one look's pools [SPANS, D].

    The latest window speaks first, as it is the one that the evidence draws.
    """
    worded = [encoder.architecture.dimensions.index(name) for name in WORDINGS]
    *spans, low, high = encoder.restore(np.vstack([pools, *head.reference.usual]))[:, worded]
    for values in spans:
        outside = np.maximum(low - values, values - high) / (high - low + 0.05)
        furthest = [i for i in np.argsort(-outside).tolist() if outside[i] > 0]
        said = (_WORDINGS[i].say(values.item(i), low.item(i), high.item(i)) for i in furthest)
        if reasons := list(islice(filter(None, said), _REASONS)):
            return reasons
    return [_NO_SINGLE_REASON]
