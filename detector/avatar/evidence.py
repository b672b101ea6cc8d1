"""Why a look scored as it did, in words and as a trail to draw."""

from typing import Any

import numpy as np

from detector.avatar.features import FEATURES
from detector.avatar.heads import Rule, count_windows, score_spans
from detector.avatar.resampling import KEPT, STEP_MS, Trails
from detector.avatar.windows import as_measured
from detector.core.pooling import Floats
from detector.core.trajectory import to_trajectory
from detector.points import POINT, Points

_REASONS = 5
_WORDS = [words for _, words in FEATURES.values()]


def explain(rule: Rule | None, trails: Trails, pools: Floats, look: int) -> dict[str, Any]:
    """The evidence of one look of a batch, whose pools are [looks, SPANS, D]."""
    reasons = []
    if rule:
        some = slice(look, look + 1)
        spans = score_spans(rule.likeness, pools[some], count_windows(trails.looks[some]))
        reasons = _reasons(rule, pools[look, spans.argmax()])
    return {"reasons": reasons, "trajectory": to_trajectory(_trail(trails, look))}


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


def _trail(trails: Trails, number: int) -> Points:
    """The trail's steps. Its breaks show as longer intervals, so `as_example` can use it."""
    look = trails.looks[number]
    rows = trails.rows[number, : min(look["filled"], KEPT)].astype(np.float64)
    elapsed = np.cumsum(np.append(0, rows[1:, 0].clip(STEP_MS[look["grain"]], 1e9).round()))
    points = np.zeros(len(rows), POINT)
    points["t"] = round(look["t"]) + elapsed - elapsed[-1]
    points["x"], points["y"], points["z"] = (rows[:, 1:] + look["origin"]).T
    return points
