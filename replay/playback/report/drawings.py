"""Drawings of caught, missed and wrongly flagged sessions, event by event or as a trail."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from detector.avatar.resampling import follow_session
from detector.points import HUMAN, EventType
from replay.playback.outcome import Outcome, Verdict
from streams.lanes import Lane
from streams.review.drawing import Places, event_lines, fit_to_canvas, to_spots

DRAWN_EVENTS = 60
_DRAWINGS = 12
"""In a gallery, at most."""


@dataclass(frozen=True)
class Stroke:
    """An event's type and SVG path, and its start as a share of the time drawn."""

    type: int
    path: str
    time: float


@dataclass(frozen=True)
class Drawing:
    verdict: Verdict
    strokes: list[Stroke]
    seconds: float


@dataclass(frozen=True)
class Gallery:
    title: str
    sessions: int
    drawings: list[Drawing]


def draw_galleries(outcome: Outcome) -> list[Gallery]:
    patterns = set(chain.from_iterable(outcome.patterns.values()))
    groups: dict[str, list[Verdict]] = {"Caught": [], "Missed": [], "Wrongly flagged": []}
    for verdict in outcome.scored:
        if title := _gallery(verdict, patterns):
            groups.setdefault(title, []).append(verdict)
    draw = _draw_trail if outcome.scenario.lane is Lane.POSITIONS else _draw_touches
    return [
        Gallery(title, len(verdicts), [draw(verdict) for verdict in _varied(verdicts)])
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
        return Drawing(verdict, [], 0.0)
    steps = min(verdict.alerts.values(), default=trails.looks["steps"][-1])
    runs, seconds = trails.runs(int(np.searchsorted(trails.looks["steps"], steps)))
    starts = np.cumsum([0, *map(len, runs)])
    paths = _to_svg([run[:, :2] * [1.0, -1.0] for run in runs])
    shares = (starts[:-1] / starts[-1]).tolist()
    strokes = [Stroke(EventType.DRAG.value, *each) for each in zip(paths, shares, strict=True)]
    return Drawing(verdict, strokes, seconds)


def _draw_touches(verdict: Verdict) -> Drawing:
    """Draw the events that led up to the first alert, or else the session's last."""
    seen = min(verdict.alerts.values(), default=None)
    if not (lines := event_lines(verdict.entry.points(), DRAWN_EVENTS, seen)):
        return Drawing(verdict, [], 0.0)
    began, paths = min(line.t for line in lines), _to_svg([line.places for line in lines])
    span = max(line.t for line in lines) - began
    strokes = [
        Stroke(line.type, path, (line.t - began) / (span or 1))
        for line, path in zip(lines, paths, strict=True)
    ]
    return Drawing(verdict, strokes, span / 1000)


def _to_svg(paths: list[Places]) -> list[str]:
    return [f"M{' '.join(to_spots(path))}h0" for path in fit_to_canvas(paths)]
