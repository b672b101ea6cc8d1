"""Drawings of caught, missed and wrongly flagged sessions, event by event or as a trail."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

import numpy as np

from detector.avatar.resampling import follow_session
from detector.points import HUMAN, EventType
from replay.playback.outcome import Outcome, Verdict
from streams.console.canvas import Drawing, Line, draw, draw_lines
from streams.lanes import Lane

_DRAWINGS = 12
"""In a gallery, at most."""


@dataclass(frozen=True)
class Gallery:
    title: str
    sessions: int
    drawings: list[tuple[Verdict, Drawing]]


def draw_galleries(outcome: Outcome) -> list[Gallery]:
    patterns = set(chain.from_iterable(outcome.patterns.values()))
    groups: dict[str, list[Verdict]] = {"Caught": [], "Missed": [], "Wrongly flagged": []}
    for verdict in outcome.scored:
        if title := _gallery(verdict, patterns):
            groups.setdefault(title, []).append(verdict)
    drawn = _draw_trail if outcome.scenario.lane is Lane.POSITIONS else _draw_touches
    return [
        Gallery(title, len(verdicts), [(each, drawn(each)) for each in _varied(verdicts)])
        for title, verdicts in groups.items()
    ]


def _gallery(verdict: Verdict, patterns: set[str]) -> str | None:
    """A cheat is caught by its own pattern or, where none has its name, by any."""
    label = verdict.entry.label
    if label is None:
        return "Flagged, without a label" if verdict.alerts else None
    if label == HUMAN:
        return "Wrongly flagged" if verdict.alerts else None
    caught = label in verdict.alerts if label in patterns else bool(verdict.alerts)
    return "Caught" if caught else "Missed"


def _varied(verdicts: list[Verdict]) -> list[Verdict]:
    """Take from each label in turn, sessions after the update first."""
    labels = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda verdict: not verdict.updated):
        labels[verdict.entry.label].append(verdict)
    in_turn = chain.from_iterable(zip_longest(*labels.values()))
    chosen = islice(filter(None, in_turn), _DRAWINGS)
    return sorted(chosen, key=lambda verdict: verdict.entry.label or "")


def _draw_trail(verdict: Verdict) -> Drawing:
    """Draw from above the trail that the first alert saw, or else the session's last look."""
    trails, _ = follow_session(verdict.entry.points())
    if not len(trails.looks):
        return draw_lines([], True)
    steps = min(verdict.alerts.values(), default=trails.looks["steps"][-1])
    runs, seconds = trails.runs(int(np.searchsorted(trails.looks["steps"], steps)))
    starts = np.cumsum([0, *map(len, runs)]).tolist()
    lines = [
        Line(EventType.DRAG.value, 1000 * seconds * start / starts[-1], run[:, :2] * [1.0, -1.0])
        for start, run in zip(starts, runs, strict=False)
    ]
    return replace(draw_lines(lines, True), seconds=seconds)


def _draw_touches(verdict: Verdict) -> Drawing:
    """Draw the events that led up to the first alert, or else the session's last."""
    return draw(verdict.entry.points(), min(verdict.alerts.values(), default=None))
