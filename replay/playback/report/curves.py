"""Precision-recall curves: what each pattern would give if its threshold were moved."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, precision_recall_curve

from replay.playback.outcome import Verdict
from replay.playback.scores import Score

_NEVER = float(np.finfo(np.float32).min)


@dataclass(frozen=True)
class Curve:
    """`corners` are (recall, precision), in order of rising recall."""

    score: Score
    corners: list[tuple[float, float]]
    average_precision: float


def draw_curves(scores: Iterable[Score]) -> dict[str, list[Curve]]:
    """A curve for each phase in which a pattern judged both its cheats and humans."""
    charts: dict[str, list[Curve]] = {}
    for score in scores:
        if score.humans and any(score.pattern in each.margins for each in score.cheats):
            charts.setdefault(score.pattern, []).append(_curve(score))
    return charts


def _curve(score: Score) -> Curve:
    sessions = [*score.cheats, *score.humans, *score.other_cheats]
    cheating = np.arange(len(sessions)) < len(score.cheats)
    margins = [_margin(session, score.pattern) for session in sessions]
    precision, recall, _ = precision_recall_curve(cheating, margins, drop_intermediate=True)
    corners = list(zip(recall[::-1].tolist(), precision[::-1].tolist(), strict=True))
    return Curve(score, corners, float(average_precision_score(cheating, margins)))


def _margin(session: Verdict, pattern: str) -> float:
    """A session that another pattern named is taken to keep that name, at any threshold."""
    named_otherwise = session.alerts and pattern not in session.alerts
    return _NEVER if named_otherwise else session.margins.get(pattern, _NEVER)
