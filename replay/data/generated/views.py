"""How a game might have recorded the same play: rate, tempo, scale, rotation and message style."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detector.points import Points
from replay.data.strokes import Rng, Strokes, log_uniform, scatter

_PERIODS = (1000 / 240, 1000 / 120, 1000 / 60, 1000 / 60, 1000 / 30, 50.0, 100.0)
_SPARSE_MS = 400.0


@dataclass(frozen=True)
class View:
    """The default records play as it is. Humans and cheats of one game share a view."""

    periods: tuple[float, ...] = (0.0,)
    """The sampling periods of the game's devices; 0 keeps the recorded one."""
    tempo: float = 1.0
    taps: bool = False
    typed: bool = False
    hover: bool = False
    pixels: float = 0.0
    """The play area's size in whole pixels; 0 keeps the recorded coordinates."""
    distorts: bool = False
    filtered: float = 0.0
    """The share of devices that smooth their points; a third as many add noise."""

    @classmethod
    def draw(cls, rng: Rng, *, sparse: bool) -> Self:
        """Draw a view for hosts that were sampled densely, or `sparse`ly."""
        tempo = log_uniform(rng, 0.7, 1.6) if rng.random() < 0.5 else 1.0
        pixels = log_uniform(rng, 80, 600) if rng.random() < 0.7 else 1e5
        view = cls(tempo=tempo, pixels=pixels, distorts=True)
        style = rng.random()
        if style < 0.12:
            return replace(view, taps=True, typed=rng.random() < 0.6)
        if sparse:
            return replace(view, tempo=1.0, typed=rng.random() < 0.75)
        if style < 0.2:
            return replace(view, periods=(_SPARSE_MS,), typed=True)
        periods = rng.choice([0.0] * 8 + list(_PERIODS), rng.choice([1, 1, 2, 3]))
        return replace(
            view, periods=tuple(periods), hover=style < 0.35, filtered=rng.choice([0, 0, 0.3, 0.7])
        )

    def sample(self, strokes: Strokes, rng: Rng) -> Strokes:
        """The device's part, before any cheat."""
        strokes = replace(strokes, starts=strokes.starts * self.tempo, t=strokes.t * self.tempo)
        if self.taps:
            return strokes.as_taps(rng.uniform(50, 110) * rng.lognormal(0, 0.25, len(strokes)))
        strokes = _through_sensor(strokes, rng.random() / (self.filtered + 1e-9), rng)
        if period := rng.choice(self.periods):
            strokes = strokes.resampled(period)
            late = rng.uniform(0, rng.choice([0, 0.05, 0.2]) * min(period, 50), len(strokes.t))
            frames = np.maximum(np.diff(strokes.t + late, prepend=0), 0)
            return replace(strokes, t=strokes.accumulate(frames))
        return strokes

    def emit(self, strokes: Strokes, rng: Rng) -> Points:
        xy: np.ndarray = strokes.xy
        if self.distorts and rng.random() < 0.3:
            xy = xy.real * log_uniform(rng, 0.5, 2) + 1j * xy.imag
        if self.distorts and rng.random() < 0.15:
            xy = xy * scatter(rng, 1)
        if self.pixels:
            xy = np.round(xy * self.pixels * rng.lognormal(0, 0.3) / (np.std(xy) or 1.0))
        return replace(strokes, xy=xy).points(typed=self.typed, hover=self.hover)


def _through_sensor(strokes: Strokes, draw: float, rng: Rng) -> Strokes:
    """Smooth the points for a draw under 1, and add a little noise for one up to 4/3."""
    xy, inner = strokes.xy, (strokes.ranks > 0) & (np.roll(strokes.ranks, -1) > 0)
    if draw < 1:
        for _ in range(rng.integers(1, 4)):
            xy = np.where(inner, (np.roll(xy, 1) + 2 * xy + np.roll(xy, -1)) / 4, xy)
    elif draw < 4 / 3:
        steps = inner * np.abs(np.diff(xy, prepend=0))
        xy = xy + rng.uniform(0.02, 0.08) * steps * scatter(rng, len(xy))
    return replace(strokes, xy=xy)
