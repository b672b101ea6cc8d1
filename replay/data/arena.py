"""A small simulated arena: a stand-in for real traces, whose scores say nothing about real bots."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # Its parts load on first use, so that a replay of a file does not wait for them.
from numpy.typing import NDArray

from detector.points import HUMAN, POINT, Points, Recording, map_code

GAME = "arena"
SESSIONS = 300
"""The default size."""
MAPS = ("foundry", "harbour", "keep", "quarry")
RUN_SPEED, GRAVITY, JUMP_SECONDS = 320.0, 800.0, 0.675
_TICKS_MS = (33, 50, 100)
_HZ = 50
"""Motion is worked out this finely, then sampled at the session's tick."""

Rng = np.random.Generator
Path = NDArray[np.float64]
"""[moments, 3]"""


@dataclass(frozen=True)
class Arena:
    """Waypoints [places, 3], and the nearest few of each."""

    places: Path
    neighbours: NDArray[np.int64]

    @classmethod
    def named(cls, name: str) -> Self:
        rng = np.random.default_rng(map_code(name))
        places = rng.uniform(-1200, 1200, (40, 3))
        places[:, 2] = 96 * (places[:, 0] > 400) + 64 * (places[:, 1] > 600)
        distances = np.linalg.norm(places[:, None] - places, axis=-1)
        return cls(places, distances.argsort(1)[:, 1:6])

    def roam(self, legs: int, rng: Rng) -> Path:
        route = [int(rng.integers(len(self.places)))]
        for _ in range(legs):
            onward = [place for place in self.neighbours[route[-1]] if place not in route[-2:]]
            route.append(onward[rng.integers(len(onward))])
        return self.places[route]


def simulate(
    sessions: int = SESSIONS, seed: int = 0, labels: Sequence[str] | None = None
) -> Iterator[Recording]:
    """Yield sessions of one to three minutes, each with a player of its own.

    They take `labels` in turn. By default two in three are human.
    """
    labels = labels or [label for bot in BOTS for label in (bot, HUMAN, HUMAN)]
    for number in range(sessions):
        rng = np.random.default_rng([seed, number])
        label = labels[number % len(labels)]
        tick_ms, map_name = int(rng.choice(_TICKS_MS)), str(rng.choice(MAPS))
        points = play(label, rng.uniform(60, 180), rng, tick_ms, map_name)
        points["t"] += 1_619_000_000_000 + rng.integers(7 * 86_400_000)
        name = f"{GAME}-{seed}-{number}"
        yield Recording(f"sim-{name}", f"sim-player-{name}", label, points)


def play(
    label: str, seconds: float, rng: Rng, tick_ms: float = 50, map_name: str = MAPS[0]
) -> Points:
    """One session of lives, each ending in two seconds of lying still and a respawn elsewhere."""
    arena, moments = Arena.named(map_name), int(seconds * _HZ) + 2
    path = _MOVERS[label](arena, moments + 20 * _HZ, rng)
    lives, start = [], 0
    while start < len(path):
        stop = start + int(rng.uniform(25, 70) * _HZ)
        lives += [path[start:stop], path[start:stop][-1:].repeat(2 * _HZ, axis=0)]
        start = stop + 2 * _HZ
    path = np.concatenate(lives)
    points = np.zeros(int(seconds * 1000 / tick_ms), POINT)
    points["t"], points["pointer"] = np.arange(len(points)) * tick_ms, map_code(map_name)
    at = points["t"] * _HZ / 1000
    before = at.astype(np.int64)
    onward = path[before + 1] - path[before]
    onward[np.linalg.norm(onward, axis=1) > 5 * RUN_SPEED / _HZ] = 0
    points["x"], points["y"], points["z"] = (path[before] + onward * (at - before)[:, None]).T
    return points


def _human(arena: Arena, moments: int, rng: Rng) -> Path:
    """Cuts corners, drifts off the line, varies its pace and jumps, each in its own measure."""
    pace = rng.uniform(0.9, 1.15) + rng.uniform(0.15, 0.3) * _drift(moments, 1.2, rng)
    going = scipy.ndimage.gaussian_filter1d(
        1.0 * (_drift(moments, 0.6, rng) < rng.uniform(1.3, 2.2)), 4
    )
    path = _follow(arena.roam(moments // 20, rng), RUN_SPEED * pace.clip(0.2) * going)
    path[:, :2] = scipy.ndimage.gaussian_filter1d(path[:, :2], rng.uniform(0.15, 0.3) * _HZ, axis=0)
    sway = np.stack([_drift(moments, 0.3, rng) for _ in "xy"], axis=1) * rng.uniform(15, 35)
    path[:, :2] += sway[np.cumsum(going).astype(np.int64).clip(0, moments - 1)]
    path[:, 2] += _jumps(moments, rng.uniform(1, 4), rng)
    return path


def _waypoint_bot(arena: Arena, moments: int, rng: Rng) -> Path:
    """Runs flat out from waypoint to waypoint, and stops now and then to shoot."""
    path = _follow(arena.roam(moments // 20, rng), RUN_SPEED * (_drift(moments, 0.4, rng) < 1.6))
    path[:, 2] += _jumps(moments, 15, rng)
    return path


def _patrol_bot(arena: Arena, moments: int, rng: Rng) -> Path:
    """Replays one human's lap of the map, over and over."""
    lap = _human(arena, int(rng.uniform(6, 10) * _HZ), rng)
    return np.resize(np.concatenate([lap, lap[-2:0:-1]]), (moments, 3))


def _follow(route: Path, speeds: NDArray[np.floating]) -> Path:
    marks = np.append(0, np.cumsum(np.linalg.norm(np.diff(route, axis=0), axis=1)))
    gone = np.cumsum(speeds) / _HZ
    return np.stack([np.interp(gone, marks, axis) for axis in route.T], axis=1)


def _drift(moments: int, seconds: float, rng: Rng) -> NDArray[np.float64]:
    """Noise of unit variance that changes over about this long."""
    width = seconds * _HZ
    smooth = scipy.ndimage.gaussian_filter1d(rng.normal(size=moments), width, mode="wrap")
    return np.asarray(smooth * np.sqrt(2 * np.sqrt(np.pi) * width))


def _jumps(moments: int, rest: float, rng: Rng) -> NDArray[np.float64]:
    starts = np.append(-1, np.cumsum(JUMP_SECONDS + rng.exponential(rest, moments // 30 + 1)))
    now = np.arange(moments) / _HZ
    aloft = now - starts[np.searchsorted(starts, now) - 1]
    return np.asarray((GRAVITY / 2 * aloft * (JUMP_SECONDS - aloft)).clip(0))


_MOVERS: dict[str, Callable[[Arena, int, Rng], Path]] = {
    HUMAN: _human,
    "waypoint_bot": _waypoint_bot,
    "patrol_bot": _patrol_bot,
}
BOTS = tuple(label for label in _MOVERS if label != HUMAN)
