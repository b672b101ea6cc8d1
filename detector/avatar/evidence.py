"""Why a look scored as it did, in words and as a trail to draw."""

from typing import Any

import numpy as np

from detector.avatar.features import FEATURES
from detector.avatar.heads import Rule
from detector.avatar.resampling import KEPT, STEP_MS
from detector.avatar.windows import as_measured
from detector.core.pooling import Floats
from detector.points import POINT, Points

_REASONS = 5
_WORDS = [words for _, words in FEATURES.values()]


def explain(rule: Rule | None, pools: Floats, depth: int) -> list[str]:
    """Reasons for one look, whose pools are [SPANS, D]."""
    if not rule:
        return []
    return _reasons(rule, pools[rule.score(pools[None], np.array([depth])).argmax()])


def _reasons(rule: Rule, pool: Floats) -> list[str]:
    """The features that add most to the score, of those outside what players do if any are."""
    weights = rule.likeness.weigh(pool)
    telling = (weights > 0) & ((pool < rule.usual[0]) | (pool > rule.usual[2]))
    ranked = [i for i in np.argsort(-weights).tolist() if telling[i] or not telling.any()]
    values, (low, _, high) = as_measured(pool), as_measured(rule.usual)
    return [
        f"{_WORDS[i].format(_show(i, values[i]))};"
        f" players: {_show(i, low[i])} to {_show(i, high[i])}"
        for i in ranked[:_REASONS]
    ]


def _show(feature: int, value: float) -> str:
    return f"{value:.0%}" if feature else f"{float(f'{value:.3g}'):g}"


def retrace(look: Any, rows: Floats) -> Points:
    """A look's trail. Its breaks show as longer intervals, so `as_example` can use it."""
    rows = rows[: min(look["filled"], KEPT)].astype(np.float64)
    elapsed = np.cumsum(np.append(0, rows[1:, 0].clip(STEP_MS[look["grain"]], 1e9).round()))
    points = np.zeros(len(rows), POINT)
    points["t"] = round(look["t"]) + elapsed - elapsed[-1]
    points["x"], points["y"], points["z"] = (rows[:, 1:] + look["origin"]).T
    return points
