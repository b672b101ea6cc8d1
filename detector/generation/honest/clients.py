"""What a player's device and engine do to play before the game records it. None is a cheat."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detector.generation.strokes import Rng, log_uniform
from detector.points import Action, Points

_CLOCK_STEPS = (2, 4, 10, 15.625, 1000 / 60, 1000 / 60, 20, 1000 / 30, 1000 / 30, 50, 100, 100, 100)
_FRAME_RATES = (10, 15, 15, 20, 24, 30, 30, 30, 45, 60, 60, 90)


@dataclass(frozen=True)
class Client:
    """The default changes nothing."""

    smoothing: float = 0.0
    """The share of the last place that a filter keeps in the next."""
    noise: float = 0.0
    """The sensor's, as a share of the play area."""
    slop: float = 0.0
    """Moves are held back until the finger has come this share of the play area."""
    ends_only: bool = False
    """Only `down` and `up` are sent."""
    frame_rate: float = 0.0
    """Input is read this often a second, with one move a frame."""
    batched: bool = False
    """All of a frame's moves are sent, with the frame's time."""
    frame_jitter: float = 0.0
    dropped: float = 0.0
    """The share of moves that are lost, in runs."""
    least_step: float = 0.0
    """A move is sent only after this share of the play area."""
    glitches: float = 0.0
    """The share of moves that repeat an old value on one axis, or jump to another place."""
    delays: float = 0.0
    """Points are stamped on arrival, up to about this many milliseconds late."""
    clock_step: float = 0.0
    grid: float = 0.0
    """How many cells of a coarse grid span the play area."""

    @classmethod
    def draw(cls, rng: Rng) -> Self:
        """A client with one quirk, or with a few."""
        quirks = [
            {"clock_step": rng.choice(_CLOCK_STEPS)},
            {"clock_step": rng.choice(_CLOCK_STEPS)},
            {"frame_rate": rng.choice(_FRAME_RATES), "frame_jitter": rng.choice([0, 0.05, 0.3])},
            {"frame_rate": rng.choice(_FRAME_RATES), "batched": rng.random() < 0.3},
            {"dropped": rng.uniform(0.05, 0.5)},
            {"smoothing": rng.uniform(0.2, 0.8)},
            {"grid": log_uniform(rng, 10, 120)},
            {"delays": log_uniform(rng, 1, 25)},
            {"least_step": log_uniform(rng, 0.005, 0.06)}
            if rng.random() < 0.5
            else {"glitches": log_uniform(rng, 0.005, 0.15)},
            {"noise": log_uniform(rng, 5e-4, 4e-3)},
            {"slop": log_uniform(rng, 0.01, 0.1)} if rng.random() < 0.7 else {"ends_only": True},
        ]
        client = cls()
        for quirk in rng.choice(len(quirks), rng.choice([1, 1, 1, 2, 2, 3])):
            client = replace(client, **quirks[quirk])
        return client

    def record(self, points: Points, rng: Rng) -> Points:
        """The points that this client would have sent."""
        if self == Client() or len(points) < 2:
            return points
        points = points[np.isfinite(points["t"] + points["x"] + points["y"])]
        order = np.argsort(points["pointer"], kind="stable")
        points = points[order]
        moves = points["action"] == Action.MOVE
        follows = (np.diff(points["pointer"], prepend=-1) == 0) & (points["action"] != Action.DOWN)
        follows &= np.abs(np.diff(points["t"], prepend=-np.inf)) < 300
        follows[1:] &= points["action"][:-1] != Action.UP
        xy = points["x"] + 1j * points["y"]
        area = _play_area(xy)
        kept = ~moves | ~self._lost(points, xy, follows, area, rng)
        if self.delays:
            late = points["t"][np.argsort(order)] + rng.exponential(self.delays / 2, len(points))
            arrived = np.maximum.accumulate(late)[order]  # They stay in their order.
            points["t"] = np.rint(np.minimum(arrived, points["t"] + 3 * self.delays))
        if self.frame_rate:
            points["t"] = self._frames(points["t"], rng)
            superseded = np.append(moves[1:] & follows[1:] & (np.diff(points["t"]) == 0), False)
            kept &= self.batched | ~(moves & superseded)
        if self.clock_step:
            steps = np.floor(points["t"] / self.clock_step + rng.random())
            points["t"] = np.rint(steps * self.clock_step)
        xy = self._sensed(xy, follows, area, rng)
        points["x"], points["y"] = xy.real, xy.imag
        return np.take(points, np.flatnonzero(kept)[np.argsort(order[kept])])

    def _lost(
        self, points: Points, xy: np.ndarray, follows: np.ndarray, area: float, rng: Rng
    ) -> np.ndarray:
        strokes, firsts = np.cumsum(~follows) - 1, np.flatnonzero(~follows)
        pressed = (points["action"][firsts] == Action.DOWN)[strokes]
        far = np.cumsum(abs(xy - xy[firsts][strokes]) >= self.slop * area)
        lost = pressed & (self.ends_only | (far == far[firsts][strokes]) & (self.slop > 0))
        if self.least_step:
            way = np.cumsum(abs(np.diff(xy, prepend=0)) * follows) // (self.least_step * area)
            lost |= follows & (np.diff(way, prepend=0) == 0)
        runs = np.arange(len(xy)) // rng.integers(1, 6)
        return np.asarray(lost | (follows & (rng.random(len(xy)) < self.dropped)[runs]))

    def _frames(self, t: np.ndarray, rng: Rng) -> np.ndarray:
        """The time of the frame that reads each point."""
        frames, ranks = np.unique(np.ceil(t * self.frame_rate / 1000), return_inverse=True)
        late = self.frame_jitter * rng.random(len(frames))
        return np.asarray(np.rint((frames + late) * 1000 / self.frame_rate)[ranks])

    def _sensed(self, xy: np.ndarray, follows: np.ndarray, area: float, rng: Rng) -> np.ndarray:
        whole = (xy == np.round(xy)).all()
        moved = follows & (xy != np.roll(xy, 1))
        original = xy
        if self.noise:
            xy = xy + moved * self.noise * area * (rng.normal(size=(len(xy), 2)) @ [1, 1j])
        if self.glitches:
            draws, old = rng.random(len(xy)) / self.glitches, np.roll(xy, 2)
            wrong = np.select(
                [draws < 0.1, draws < 0.55],
                [rng.permutation(xy), old.real + 1j * xy.imag],
                xy.real + 1j * old.imag,
            )
            xy = np.where(moved & np.roll(follows, 1) & (draws < 1), wrong, xy)
        raw = xy
        for _ in range(8 if self.smoothing else 0):
            xy = np.where(follows, raw + self.smoothing * (np.roll(xy, 1) - raw), raw)
        if self.grid and area / self.grid > whole:
            return np.asarray(np.round(xy * self.grid / area) * area / self.grid)
        return np.round(xy) if whole and xy is not original and rng.random() < 0.5 else xy


def _play_area(xy: np.ndarray) -> float:
    """Play on one button shows little of the screen, so a tenth of its distance from 0 counts."""
    return max(float(np.std(xy)), 0.1 * float(abs(np.median(abs(xy)))), 1e-9)
