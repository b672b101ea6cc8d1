"""Why a look scored as it did, in words and as a trail to draw."""

from typing import Any

import numpy as np

from detector.avatar.features import FEATURES, PACE, UNSEEN
from detector.avatar.heads import Rule
from detector.avatar.resampling import KEPT, STEP_MS
from detector.avatar.windows import as_measured
from detector.core.pooling import Floats
from detector.points import POINT, Points

_REASONS = 5
_WORDS = list(FEATURES.values())


def explain(rule: Rule | None, pools: Floats, depth: int) -> list[str]:
    """Name the features that add most to the score of one look, whose pools are [SPANS, D].

    Those outside the players' usual range speak alone, if there are any.
    """
    if not rule:
        return []
    pool = pools[rule.score(pools[None], np.array([depth])).argmax()]
    weights, measured = rule.statistic.weigh(pool), as_measured(pool)
    values, low, _, high = map(_round, (measured, *as_measured(rule.usual)))
    seen = ~np.isclose(measured, UNSEEN, atol=1e-3)
    ranked = [i for i in np.argsort(-weights).tolist() if weights[i] > 0 and seen[i]]
    unusual = [i for i in ranked if not low[i] <= values[i] <= high[i]]
    return [
        f"{_WORDS[i].format(_show(i, values[i]))};"
        f" players: {_show(i, low[i])} to {_show(i, high[i])}"
        for i in (unusual or ranked)[:_REASONS]
    ]


def _round(measured: Floats) -> list[float]:
    """To the digits that a reason shows."""
    return [float(f"{each:.3g}" if i == PACE else f"{each:.2f}") for i, each in enumerate(measured)]


def _show(feature: int, value: float) -> str:
    return f"{value:g}" if feature == PACE else f"{value:.0%}"


def retrace(look: Any, rows: Floats) -> Points:
    """A look's trail. Its breaks show as longer intervals, so `as_example` can use it."""
    rows = rows[: min(look["filled"], KEPT)].astype(np.float64)
    intervals = rows[1:, 0].clip(STEP_MS[look["resolution"]], 1e9).round()
    elapsed = np.cumsum(np.append(0, intervals))
    points = np.zeros(len(rows), POINT)
    points["t"] = round(look["t"]) + elapsed - elapsed[-1]
    points["x"], points["y"], points["z"] = (rows[:, 1:] + look["origin"]).T
    return points
