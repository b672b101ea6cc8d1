"""A trajectory as strokes on a canvas, each with its event type and its time."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.interface import Uploads
from detector.points import EventType, Points, are_positions

_CANVAS, _MARGIN = np.array([320, 180]), 12
EVENTS, _TRAIL_MS, _TRAIL_PIECES = 64, 120_000, 100
"""How much of a session's end is drawn."""
_STROKE_POINTS = 60
_JUMP = 8
"""A step this many times the usual one is a respawn or a gap, and is not drawn."""
Places = NDArray[np.float64]


class Line(NamedTuple):
    """A stroke in the game's own units: its event type, its start, and its places [points, 2]."""

    type: int
    t: float
    places: Places


@dataclass(frozen=True)
class Stroke:
    type: int
    path: str
    start: str
    """The path's first point, as a path of its own."""
    hop: str
    """From the stroke before to this one, so that taps show their order."""
    time: float
    """As a share of the time drawn."""


@dataclass(frozen=True)
class Drawing:
    strokes: list[Stroke]
    seconds: float
    is_trail: bool


class Axes(NamedTuple):
    """What the canvas spans, in the game's own units, and how long its time axis is."""

    low: Places
    high: Places
    seconds: float


def draw(points: Points, seen: int | None = None) -> Drawing:
    """An avatar's trail from above, or touches event by event, up to the first `seen` events."""
    return draw_lines(lines_of(points, seen), are_positions(points))


def lines_of(points: Points, seen: int | None = None) -> list[Line]:
    return _trail(points) if are_positions(points) else event_lines(points, EVENTS, seen)


def draw_together(sessions: list[list[Line]], trail: bool) -> tuple[list[Drawing], Axes]:
    """On one scale, with the same axes of place and of time. Trails are each centred first."""
    if trail:
        sessions = [_centred(lines) for lines in sessions]
    drawn = [lines for lines in sessions if lines]
    # A stray point far off the screen must not shrink all the rest.
    ranges = [np.quantile(_places(lines), [0.005, 0.995], 0, method="nearest") for lines in drawn]
    corners = np.concatenate(ranges) if ranges else np.zeros((1, 2))
    low, high = corners.min(0), corners.max(0)
    if not trail:  # Taps on one spot must not be magnified until they look scattered.
        margin = np.maximum(0.1 * np.abs(corners).max() - (high - low), 0) / 2
        low, high = low - margin, high + margin
    half = (_CANVAS / 2 - _MARGIN) / _scale(low, high if (high > low).any() else low + 1)
    spans = (np.ptp([line.t for line in lines]) / 1000 for lines in drawn)
    axes = Axes((low + high) / 2 - half, (low + high) / 2 + half, float(max(spans, default=0)))
    return [draw_lines(lines, trail, axes) for lines in sessions], axes


def draw_lines(found: list[Line], trail: bool, axes: Axes | None = None) -> Drawing:
    """By default they fill the canvas and the time axis."""
    if not (lines := sorted(found, key=lambda line: line.t)):
        return Drawing([], 0, trail)
    began, span, strokes = lines[0].t, lines[-1].t - lines[0].t, []
    paths = fit_to_canvas([line.places for line in lines], axes)
    whole = span if axes is None else 1000 * axes.seconds
    spots: list[str] = []
    for line, path in zip(lines, paths, strict=True):
        if len(path) > _STROKE_POINTS:
            path = path[np.linspace(0, len(path) - 1, _STROKE_POINTS).astype(int)]
        last, spots = spots[-1:], to_spots(path)
        start, hop = f"M{spots[0]}h0", f"M{' '.join([*last, spots[0]])}"
        share = round((line.t - began) / (whole or 1), 4)
        strokes.append(Stroke(line.type, f"M{' '.join(spots)}h0", start, hop, share))
    return Drawing(strokes, span / 1000, trail)


def fit_to_canvas(paths: list[Places], axes: Axes | None = None) -> list[Places]:
    """Centre and scale the paths together, keeping their proportions."""
    places = np.concatenate(paths if axes is None else [[axes.low, axes.high]])
    low, high = places.min(0), places.max(0)
    scale = _scale(low, high)
    return [(path - (low + high) / 2) * scale + _CANVAS / 2 for path in paths]


def to_spots(path: Places) -> list[str]:
    """Each place as SVG writes it."""
    return [f"{x:.1f},{y:.1f}" for x, y in path.tolist()]


def event_lines(points: Points, most: int, seen: int | None = None) -> list[Line]:
    """The last `most` of the first `seen` events, closed and typed as the detector does it."""
    from detector.touch.features.closing import (  # Numba is slow to import.
        OPEN_EVENTS,
        close_events,
    )

    events = close_events(np.zeros(1, OPEN_EVENTS), Uploads.of([points]))
    return [
        Line(
            int(event["type"]),
            float(event["t"]),
            events.paths[event["start"] :][: event["count"], 1:] + [event["x"], event["y"]],
        )
        for event in events.table[:seen][-most:]
    ]


def _scale(low: Places, high: Places) -> float:
    return float(((_CANVAS - 2 * _MARGIN) / np.maximum(high - low, 1e-9)).min())


def _places(lines: list[Line]) -> Places:
    return np.concatenate([line.places for line in lines])


def _centred(lines: list[Line]) -> list[Line]:
    centre = (_places(lines).min(0) + _places(lines).max(0)) / 2 if lines else 0
    return [line._replace(places=line.places - centre) for line in lines]


def _trail(points: Points) -> list[Line]:
    points = points[np.isfinite(points["t"] + points["x"] + points["y"])]
    points = np.sort(points[points["t"] >= points["t"].max(initial=-np.inf) - _TRAIL_MS], order="t")
    places = np.column_stack([points["x"], -points["y"]])
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    if not steps.any():
        return []
    jumps = np.flatnonzero(steps > _JUMP * np.median(steps[steps > 0]))
    cuts = np.linspace(0, len(steps), _TRAIL_PIECES).astype(int)
    return [
        Line(EventType.DRAG.value, float(points["t"][start]), places[start : end + 1])
        for start, end in pairwise(np.unique([*cuts, *jumps, *(jumps + 1)]))
        if start not in jumps
    ]
