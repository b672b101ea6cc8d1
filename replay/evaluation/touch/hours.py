"""Hour-long sessions, spliced from short ones, through the worker's own incremental path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from detector.interface import DEFAULT_BUDGET, Looks, Uploads
from detector.points import Points
from detector.touch.heads import Head
from detector.touch.scorer import TouchScorer
from replay.data.strokes import Reals, Rng

HOUR_MS = 3_600_000
_SEAM_MS, _LONGEST_GAP_MS = 15_000, 10_000
"""A seam is longer than any pause within an event, and a gap counts as play only this far."""


@dataclass(frozen=True)
class Delays:
    """Events from each cheat's start to its alert, infinite for a miss."""

    at_once: Reals
    after_an_hour: Reals
    honest_hours_flagged: int
    honest_hours: int


def splice(sessions: Sequence[Points]) -> Points:
    """One session after another, on one clock."""
    parts, now = [], 0.0
    for points in sessions:
        part = points.copy()
        part["t"] += now - np.nanmin(part["t"])
        parts.append(part)
        now = np.nanmax(part["t"]) + _SEAM_MS
    return np.concatenate(parts)


def an_hour(humans: Sequence[Points], rng: Rng) -> Points:
    """Random humans until an hour has been played, none twice until all have had a turn."""
    played = [np.nansum(np.diff(points["t"]).clip(0, _LONGEST_GAP_MS)) for points in humans]
    order = np.resize(rng.permutation(len(humans)), int(HOUR_MS / max(min(played), 1000)) + 1)
    count = np.searchsorted(np.cumsum(np.array(played)[order]), HOUR_MS) + 1
    return splice([humans[i] for i in order[:count]])


def measure_delays(
    scorer: TouchScorer,
    heads: Mapping[str, Head],
    hours: Sequence[Points],
    cheats: Sequence[tuple[str, Points]],
) -> Delays:
    """Play each cheat, under its pattern's name, alone and after one of the honest hours."""
    sessions = scorer.new_sessions()

    def step(slot: int, points: Points, end: bool) -> Looks:
        uploads = replace(Uploads.of([points]), slots=np.array([slot]), ends=np.array([end]))
        return scorer.step(sessions, uploads, heads, DEFAULT_BUDGET)

    def delay(slot: int, pattern: str, points: Points) -> float:
        before, looks = sessions.summary(slot).events, step(slot, points, end=True)
        sessions.close(slot)
        alerts = (looks.scores > looks.thresholds)[:, looks.patterns.index(pattern)]
        return float(looks.events[alerts][0] - before) if alerts.any() else np.inf

    states, flagged = [], 0
    for hour in hours:
        looks = step(slot := sessions.open(), hour, end=False)
        flagged += bool((looks.scores > looks.thresholds).any())
        states.append((sessions.dump(slot), hour[-1:]))
    at_once, late = [], []
    for number, (pattern, points) in enumerate(cheats):
        state, last = states[number % len(states)]
        following = splice([last, points])[1:]
        following["t"] += last["t"]
        at_once.append(delay(sessions.open(), pattern, points))
        late.append(delay(sessions.load(state), pattern, following))
    return Delays(np.array(at_once), np.array(late), flagged, len(hours))
