"""The best that one plain statistic can do, chosen with hindsight. A high score is a shortcut."""

import numpy as np

from detector.points import HUMAN, Action, EventType, Points
from replay.evaluation.touch.grounds import Ground


def _statistics(points: Points) -> dict[str, float]:
    points = points[np.isfinite(points["t"] + points["x"] + points["y"])]
    if len(points) < 3:
        return {}
    steps, hops = np.diff(points["t"]), np.hypot(np.diff(points["x"]), np.diff(points["y"]))
    values = {
        "points": len(points),
        "duration": np.ptp(points["t"]),
        "share of clicks": np.mean(points["type"] == EventType.CLICK),
        "share of downs": np.mean(points["action"] == Action.DOWN),
    }
    columns = {"x": points["x"], "y": points["y"], "time step": steps, "step length": hops}
    for name, column in columns.items():
        summaries = (column.min(), np.median(column), column.max(), column.std())
        kinds = ("least", "median", "largest", "spread of")
        values |= {f"{kind} {name}": value for kind, value in zip(kinds, summaries, strict=True)}
    return {name: float(value) for name, value in values.items()}


def best_statistics(ground: Ground) -> dict[str, tuple[str, float]]:
    """For each family, the statistic whose best cut has the highest F1, and that F1."""
    measured = [_statistics(points) for points in ground.sessions]
    fullest = max(measured, key=len)
    names = list(fullest)
    table = np.array([[row.get(name, 0.0) for name in names] for row in measured])
    table = np.concatenate([table, -table], axis=1)
    humans, best = table[ground.strangers(HUMAN)], {}
    for family in ground.families:
        cheats = table[ground.strangers(family)]
        caught = np.array([(cheats >= cut).sum(0) for cut in cheats])
        accused = np.array([(humans >= cut).sum(0) for cut in cheats]) / 2  # An episode tests half.
        scores = (2 * caught / (caught + len(cheats) + accused)).max(0)
        best[family] = (names[int(scores.argmax()) % len(names)], float(scores.max()))
    return best
