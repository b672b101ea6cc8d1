"""Recorded play, as an emulator's macro recorder plays it back.

A recording's own points are kept, with their fingers and their faults. A stroke is a pointer's
points from one `down` to the next or, in a recording that has no `down`, from pause to pause.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.generation.strokes import Indices, Rng, box
from detector.points import Action, Points

_PAUSE_MS = 1000.0


@dataclass(frozen=True)
class Tool:
    """How a recording is played. The default changes only the frame clock.

    Each stroke is moved by up to `moved`, a share of the recording's width and height, and
    up to `delay` milliseconds are added before it. `scale` is for x and y.
    """

    frame: float = 1000 / 60
    speed: float = 1.0
    scale: tuple[float, float] = (1.0, 1.0)
    shift: complex = 0j
    moved: float = 0.0
    delay: float = 0.0

    @classmethod
    def draw(cls, rng: Rng, *, jitter: bool) -> Self:
        """Another screen and frame clock, and half of the time another speed."""
        size, shape = rng.uniform(0.5, 2), rng.uniform(0.85, 1.15)
        return cls(
            frame=1000 / rng.choice([60, 120]),
            speed=rng.uniform(0.8, 1.2) if rng.random() < 0.5 else 1.0,
            scale=(size, size * shape),
            shift=complex(*rng.uniform(-100, 100, 2)),
            moved=0.02 * jitter,
            delay=60.0 * jitter,
        )

    def play(self, recording: Points, rng: Rng) -> Points:
        """One pass, which begins within a frame of the recording's own start."""
        points, owners = recording.copy(), number_strokes(recording)
        count, start = owners.max() + 1, recording["t"][0]
        moves = self.moved * box(rng, count)[owners]
        for axis, scale, move, shift in (
            ("x", self.scale[0], moves.real, self.shift.real),
            ("y", self.scale[1], moves.imag, self.shift.imag),
        ):
            size = np.ptp(np.nanpercentile(recording[axis], [1, 99]))
            points[axis] = scale * (recording[axis] + size * move) + shift
        delays = np.cumsum(rng.uniform(0, self.delay, count))[owners]
        due, phase = (recording["t"] - start) / self.speed + delays, rng.uniform(0, self.frame)
        points["t"] = start + np.rint(np.ceil((due - phase) / self.frame) * self.frame + phase)
        # A delay lets an earlier finger's points pass a later one's.
        latest = np.maximum.accumulate(recording["t"] - start)
        return points[np.argsort(latest / self.speed + delays, kind="stable")]


def number_strokes(points: Points) -> Indices:
    """[points]: each point's stroke, numbered in the order of their starts."""
    order = np.argsort(points["pointer"], kind="stable")
    fingers = points[order]
    begins = np.diff(fingers["pointer"], prepend=fingers["pointer"][0] - 1) != 0
    begins |= fingers["action"] == Action.DOWN
    if not (fingers["action"] == Action.DOWN).any():
        begins[1:] |= np.diff(fingers["t"]) > _PAUSE_MS
    owners = np.empty(len(points), np.int64)
    owners[order] = order[begins].argsort().argsort()[np.cumsum(begins) - 1]
    return owners


def count_strokes(points: Points) -> int:
    return int(number_strokes(points).max()) + 1


def cut(points: Points, start: int, stop: int) -> Points:
    """The strokes in this range."""
    owners = number_strokes(points)
    return points[(start <= owners) & (owners < stop)]


def in_turn(parts: Sequence[Points], pauses: Sequence[float]) -> Points:
    """One session of these parts, with a pause in milliseconds before each but the first."""
    joined = [parts[0]]
    for part, pause in zip(parts[1:], pauses, strict=True):
        joined.append(part.copy())
        joined[-1]["t"] += np.rint(joined[-2]["t"].max() + pause - part["t"][0])
    return np.concatenate(joined, dtype=parts[0].dtype)
