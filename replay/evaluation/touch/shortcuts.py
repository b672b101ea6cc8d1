"""The best that one plain statistic can do, chosen with hindsight. A high score is a shortcut."""

from collections.abc import Sequence

import numpy as np

from detector.points import Action, EventType, Points, Recording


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


def best_statistic(cheats: Sequence[Recording], humans: Sequence[Recording]) -> tuple[str, float]:
    """The statistic whose best cut has the highest F1, and that F1."""
    measured = [_statistics(each.points) for each in (*cheats, *humans)]
    names = list(dict.fromkeys(name for row in measured for name in row)) or ["none"]
    table = np.array([[row.get(name, 0.0) for name in names] for row in measured])
    table = np.concatenate([table, -table], axis=1)
    caught, accused = (
        np.array([(side >= cut).sum(0) for cut in table[: len(cheats)]])
        for side in np.split(table, [len(cheats)])
    )
    scores = (2 * caught / (caught + len(cheats) + accused)).max(0)
    return names[int(scores.argmax()) % len(names)], float(scores.max())
