"""A match as a reviewer reads it: reasons in words, and the two passages on one time axis."""

from typing import Any

import numpy as np

from detector.points import POINT, Action, Points
from detector.recording.alignment import ALIGNMENT, align
from detector.recording.log import CHORD, DURATION, INTERVAL, STEP, Log, Values, time_resolution

SHOWN = 40
"""The strokes of each passage that evidence holds."""
_LONG_PAUSE_MS = 30_000.0


def describe_match(earlier: Log, later: Log, *, looped: bool) -> dict[str, Any]:
    """JSON-ready `reasons` and `passages` for two runs of strokes that correspond one to one.

    The earlier passage comes first, played at the later one's speed and on its screen. The
    reasons name nobody.
    """
    a, b, fits = earlier.values(), later.values(), np.zeros(1, ALIGNMENT)
    align(a, b, 0, len(later), fit := fits[0])
    a *= fit["gain"][..., None]
    a[INTERVAL, 0] += fit["delay"]
    a[INTERVAL, 0, 0] = b[INTERVAL, 0, 0] = a[STEP, :, 0] = b[STEP, :, 0] = 0
    a[STEP, :, 0] = (b - a)[STEP, :, :SHOWN].cumsum(1).mean(1)  # The shift that fits best.

    before = f"its own strokes {_range(earlier)}" if looped else "an earlier session's strokes"
    intervals, holds = (_typical(a[c, 0], b[c, 0]) for c in (INTERVAL, DURATION))
    reasons = [
        f"strokes {_range(later)} repeat {before}, in the same order and places",
        f"half of the intervals agree to within {intervals} ms, and half of the holds"
        f" to within {holds} ms",
    ]
    if abs(change := 1 / fit["gain"][DURATION, 0] - 1) >= 0.02:
        reasons.append(f"the copy runs {abs(change):.0%} {'faster' if change > 0 else 'slower'}")
    return {"reasons": reasons, "passages": [_passage(earlier, a), _passage(later, b)]}


def passage_points(passage: dict[str, Any]) -> Points:
    """Each of a passage's strokes as a `down` and an `up`."""
    starts = np.array([passage[name] for name in ("t", "x", "y")])
    ends = starts + np.array([passage[name] for name in ("duration", "dx", "dy")])
    points = np.zeros(2 * starts.shape[1], POINT)
    points["t"], points["x"], points["y"] = np.stack([starts, ends], axis=2).reshape(3, -1)
    points["pointer"] = np.arange(len(points)) // 2
    points["action"] = np.resize([Action.DOWN, Action.UP], len(points))
    return points[np.argsort(points["t"], kind="stable")]


def _range(log: Log) -> str:
    return f"{log.first + 1:,} to {log.stop:,}"


def _typical(ours: np.ndarray, theirs: np.ndarray) -> int:
    """The median difference of two rows of times, but never finer than a log can tell."""
    apart = np.maximum(np.abs(ours - theirs), time_resolution(ours))
    return int(np.ceil(np.median(np.nan_to_num(apart, nan=_LONG_PAUSE_MS))))


def _passage(log: Log, values: Values) -> dict[str, Any]:
    """Times and places run from the copy's first stroke. `stroke` numbers its own, from 0."""
    shown = np.nan_to_num(values[..., :SHOWN].astype(float), nan=_LONG_PAUSE_MS)
    columns = {
        "t": shown[INTERVAL, 0].cumsum(),
        "duration": shown[DURATION, 0],
        **dict(zip(("x", "y"), shown[STEP].cumsum(1), strict=True)),
        **dict(zip(("dx", "dy"), shown[CHORD], strict=True)),
    }
    rounded = {name: [float(f"{v:.6g}") for v in column] for name, column in columns.items()}
    return {"stroke": log.first, "strokes": len(log), **rounded}
