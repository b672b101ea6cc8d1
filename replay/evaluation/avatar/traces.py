"""Cut traces into stretches of play, and alter them as the study's conditions require."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from detector.avatar.augmentation import GAP_MS, play_time, with_noise
from detector.avatar.gaussian import Doubles
from detector.points import HUMAN, POINT, Points, Recording
from replay.evaluation.avatar.split import Traces

_AXES = ("x", "y", "z")

Change = Callable[[Points], Points]


def tidy(points: Points) -> Points:
    """Drop positions with a missing number or a repeated time."""
    points = points.compress(np.isfinite(points["t"] + points["x"] + points["y"] + points["z"]))
    return np.asarray(points[np.diff(points["t"], prepend=np.nan) != 0])


def cut(points: Points, seconds: float) -> list[Points]:
    """Successive stretches of this much play. What is left over is dropped."""
    clock = play_time(points)
    bounds = np.arange(0, clock[-1] + 1, 1000 * seconds)
    starts, stops = np.searchsorted(clock, bounds[:-1]), np.searchsorted(clock, bounds[1:])
    return [points[start : stop + 1] for start, stop in zip(starts, stops, strict=True)]


def paces(points: Points) -> Doubles:
    """The distance covered in each second, as published. No second spans a gap."""
    ticks = np.diff(points["t"])
    found = [np.zeros(0)]
    for run in np.split(points, np.flatnonzero((ticks <= 0) | (ticks > GAP_MS)) + 1):
        seconds = np.arange(run["t"][0], run["t"][-1] + 1, 1000)
        places = [np.interp(seconds, run["t"], run[axis]) for axis in _AXES]
        found.append(np.linalg.norm(np.diff(places), axis=0))
    return np.concatenate(found)


def usual_pace(traces: Traces) -> float:
    """The median of the seconds in which anyone moved."""
    every = np.concatenate([paces(trace.points) for trace in traces])
    return float(np.median(every[every > 0])) if every.any() else 1.0


def usual_pace_of(points: Points) -> float:
    return usual_pace([Recording("", "", None, points)])


def alter(traces: Traces, *, humans: Change | None = None, bots: Change | None = None) -> Traces:
    changes = [humans if trace.label == HUMAN else bots for trace in traces]
    return [
        replace(trace, points=change(trace.points)) if change else trace
        for trace, change in zip(traces, changes, strict=True)
    ]


def add_noise(sigma: float, smooth: bool, rng: np.random.Generator) -> Change:
    return lambda points: with_noise(points, sigma, smooth, rng)


def resample(tick_ms: float, jitter_ms: float, rng: np.random.Generator) -> Change:
    """Record the same play at another tick, each position taken a little early or late."""

    def change(points: Points) -> Points:
        clock = play_time(points)
        ticks = np.arange(0, clock[-1], tick_ms)
        taken = (ticks + rng.normal(0, jitter_ms, len(ticks))).clip(0, clock[-1])
        before = np.searchsorted(clock, taken, "right") - 1
        hops = np.linalg.norm(
            [np.diff(points[axis], append=points[axis][-1]) for axis in _AXES], axis=0
        )
        teleports = hops > 6 * np.quantile(hops, 0.9)
        taken = np.where(teleports[before], clock[before], taken)  # Never part of the way.
        again = np.zeros(len(ticks), POINT)
        again["t"], again["pointer"] = (
            ticks + (points["t"] - clock)[before],
            points["pointer"][before],
        )
        for axis in _AXES:
            again[axis] = np.interp(taken, clock, points[axis])
        return again if len(again) else points

    return change


def normalise_speed(points: Points) -> Points:
    """Rescale a trace so that its own usual pace is 1."""
    scaled, pace = points.copy(), usual_pace_of(points)
    for axis in _AXES:
        scaled[axis] /= pace
    return scaled


def flatten(points: Points) -> Points:
    flat = points.copy()
    flat["z"] = 0
    return flat
