"""How another game might have recorded the same play: its tempo, scale and style of message."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detector.generation.honest.habits import rolls
from detector.generation.strokes import Rng, Strokes, log_uniform, scatter
from detector.generation.styles import Style
from detector.points import Points

_SPARSE_MS = 400.0


@dataclass(frozen=True)
class View:
    """The default records play as it is. Humans and cheats of one game share a view."""

    period: float = 0.0
    """The time between samples; 0 keeps the recorded ones."""
    tempo: float = 1.0
    taps: bool = False
    """Only where and when each stroke began is kept."""
    typed: bool = False
    hover: bool = False
    whole_touches: bool = False
    """Every stroke gets a `down` and an `up`, even if the recording lacked them."""
    pixels: float = 0.0
    """The play area's size in whole pixels; 0 keeps the recorded coordinates."""
    style: Style | None = None

    @classmethod
    def draw(cls, rng: Rng, *, sparse: bool) -> Self:
        """Draw a view for hosts that were sampled densely, or `sparse`ly."""
        view = cls(
            tempo=log_uniform(rng, 0.7, 1.6) if rng.random() < 0.4 else 1.0,
            whole_touches=rng.random() < 0.3,
            pixels=rng.choice([0, 0, 1e5, log_uniform(rng, 80, 600), log_uniform(rng, 80, 600)]),
        )
        if not sparse and rng.random() < 0.6:
            view = replace(view, style=Style.draw(rng))
        draw = rng.random()
        if sparse:
            return replace(view, taps=draw < 0.15, typed=rng.random() < 0.3)
        if draw < 0.1:
            return replace(view, taps=True, typed=rng.random() < 0.3)
        if draw < 0.15:
            return replace(view, period=_SPARSE_MS, typed=True)
        period = rng.choice([0, 0, 0, 0, 0, 0, 1000 / 240, 1000 / 120, 1000 / 60])
        return replace(view, period=period, hover=draw < 0.25)

    def sample(self, strokes: Strokes, rng: Rng) -> Strokes:
        """The game's part, before any cheat."""
        strokes = replace(strokes, starts=strokes.starts * self.tempo, t=strokes.t * self.tempo)
        if self.style:
            strokes = self.style.apply(strokes)
        if self.whole_touches:
            strokes = replace(strokes, contacts=strokes.contacts[:0])
        if self.taps:
            holds = rng.uniform(50, 110) * rng.lognormal(0, rng.uniform(0.15, 0.4), len(strokes))
            taps = strokes.as_taps(np.where(strokes.counts == 2, strokes.durations + 1, holds))
            drift = taps.ranks * rolls(len(taps), taps.spread, rng)[taps.owners]
            return replace(taps, xy=taps.xy + (rng.random() < 0.5) * drift)
        return strokes.resampled(self.period) if self.period else strokes

    def emit(self, strokes: Strokes, spread: float, rng: Rng, *, whole: bool) -> Points:
        """`spread` is that of the honest play, and `whole` says if it lay on whole pixels."""
        xy: np.ndarray = strokes.xy
        if self.pixels:
            if rng.random() < 0.3:
                xy = xy.real * log_uniform(rng, 0.5, 2) + 1j * xy.imag
            if rng.random() < 0.15:
                xy = xy * np.exp(1j * np.angle(scatter(rng, 1)))
            xy = xy * self.pixels * rng.lognormal(0, 0.3) / spread
        xy = np.round(xy, 0 if whole or self.pixels else 4)
        hover = self.hover and bool(np.median(strokes.counts) > 3)
        return replace(strokes, xy=xy).points(typed=self.typed, hover=hover)
