"""What servers, connections, maps and modes do to play, through no fault of the player."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from detector.avatar.augmentation import play_time, with_noise
from detector.points import Points
from replay.evaluation.avatar.traces import resample, usual_pace_of

Rng = np.random.Generator
Condition = Callable[[Points, Rng], Points]


def tick(tick_ms: float) -> Condition:
    return lambda points, rng: resample(tick_ms, 0, rng)(points)


def jitter(mean_ms: float) -> Condition:
    """Positions bear the time of their arrival, each after a delay of its own."""

    def change(points: Points, rng: Rng) -> Points:
        late = points.copy()
        late["t"] = np.maximum.accumulate(points["t"] + rng.exponential(mean_ms, len(points)))
        return late

    return change


def loss(share: float) -> Condition:
    return lambda points, rng: points[rng.random(len(points)) >= share]


def stalls(share: float) -> Condition:
    """For this share of the time the server repeats an old position, and then catches up."""

    def change(points: Points, rng: Rng) -> Points:
        spells = (np.cumsum(np.diff(points["t"], prepend=points["t"][0]).clip(0)) // 170).astype(
            int
        )
        stalled = (rng.random(spells[-1] + 1) < share)[spells]
        known = points[np.maximum.accumulate(np.where(stalled, 0, np.arange(len(points))))]
        known["t"] = points["t"]
        return known

    return change


def grid(share: float) -> Condition:
    """Coordinates are rounded to this share of a second's travel."""

    def change(points: Points, rng: Rng) -> Points:
        rounded, unit = points.copy(), share * usual_pace_of(points)
        for axis in "xyz":
            rounded[axis] = unit * np.round(points[axis] / unit)
        return rounded

    return change


def noise(share: float, smooth: bool = False) -> Condition:
    """Gaussian noise of this share of a second's travel."""
    return lambda points, rng: with_noise(points, share * usual_pace_of(points), smooth, rng)


def swaying(smooth: bool) -> Condition:
    """For a third of the session the avatar only sways where it stands."""

    def change(points: Points, rng: Rng) -> Points:
        idle, third = points.copy(), len(points) // 3
        start = rng.integers(len(points) - third)
        for axis in "xyz":
            idle[axis][start : start + third] = points[axis][start]
        swayed = noise(0.02, smooth)(idle, rng)
        idle[start : start + third] = swayed[start : start + third]
        return idle

    return change


def scaled(**factors: float) -> Condition:
    """A mode with other speeds, another gravity, or another tempo."""

    def change(points: Points, rng: Rng) -> Points:
        changed = points.copy()
        for axis, factor in factors.items():
            changed[axis] = factor * (points[axis] - points[axis][0])
        return changed

    return change


def small_map(points: Points, rng: Rng) -> Points:
    """Play wraps around on a map that takes four seconds to cross, so routes often meet."""
    wrapped, width = points.copy(), 4 * usual_pace_of(points)
    for axis in "xy":
        wrapped[axis] %= width
    return wrapped


def vast_map(points: Points, rng: Rng) -> Points:
    """Every ten seconds play goes on somewhere new, so routes never meet."""
    moved = points.copy()
    moved["x"] += 100 * usual_pace_of(points) * (play_time(points) // 10_000)
    return moved


def combined(*conditions: Condition) -> Condition:
    return lambda points, rng: reduce(lambda so_far, each: each(so_far, rng), conditions, points)


HONEST: dict[str, Condition] = {
    "10 Hz": tick(100),
    "5.3 Hz": tick(190),
    "2.2 Hz": tick(450),
    "1.1 Hz": tick(900),
    "Jitter of 10 ms": jitter(10),
    "Jitter of 40 ms": jitter(40),
    "30% of positions lost": loss(0.3),
    "Stalled 5% of the time": stalls(0.05),
    "Stalled 20% of the time": stalls(0.2),
    "Coarse coordinates": grid(0.03),
    "Noise of 2%": noise(0.02),
    "Noise of 4%": noise(0.04),
    "Smooth noise of 3%": noise(0.03, smooth=True),
    "Trembling while idle": swaying(False),
    "Swaying while idle": swaying(True),
    "A slow mode": scaled(x=0.5, y=0.5),
    "A fast mode": scaled(x=1.8, y=1.8),
    "Slow motion": scaled(t=1.3),
    "Fast motion": scaled(t=0.75),
    "Higher jumps": scaled(z=2.5),
    "A small map": small_map,
    "A vast map": vast_map,
    "A flat map without jumps": scaled(z=0),
}
"""The detector's table of shifts is measured on these."""

HELD_OUT: dict[str, Condition] = {
    "8 Hz with jitter and loss": combined(tick(125), jitter(25), loss(0.1)),
    "3 Hz with jitter": combined(tick(333), jitter(30)),
    "Jitter of 80 ms": jitter(80),
    "10 Hz with noise of 3%": combined(tick(100), noise(0.03)),
    "A flat map with stalls": combined(scaled(z=0), stalls(0.1)),
    "A fast mode with jitter": combined(scaled(x=1.5, y=1.5, t=0.85), jitter(20)),
}
"""These are as honest, but the table has never seen them."""
