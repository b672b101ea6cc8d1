"""A simulated phone, and the game's controls on it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.generation.strokes import Rng, Strokes, box

SAMPLING_MS = 400.0
_SCREENS = ((1280, 720), (1440, 720), (1560, 720), (1920, 1080), (2340, 1080), (2732, 2048))


@dataclass(frozen=True)
class Device:
    """Places are complex and in screen heights until `record` turns them into pixels."""

    aspect: float
    height: int
    frame: float
    grain: float
    period: float
    stick: complex
    camera: complex
    buttons: NDArray[np.complex128]

    @classmethod
    def draw(cls, rng: Rng, period: float = SAMPLING_MS) -> Self:
        width, height = _SCREENS[rng.integers(len(_SCREENS))]
        aspect = width / height
        stick, camera, pad = np.array([0.2, 0.76, 0.84]) * aspect + 0.35j + 0.07 * box(rng, 3)
        ring = np.exp(2j * np.pi * rng.permutation(8) / 8) * rng.uniform(0.1, 0.25, 8)
        menu = box(rng, 8)
        buttons = np.append(
            pad + ring, aspect * (0.5 + 0.45 * menu.real) + 0.5j + 0.45j * menu.imag
        )
        frame = rng.choice([1000 / 30, 1000 / 60, 1000 / 90], p=[0.5, 0.4, 0.1])
        grain = rng.choice([1, 1, 1 / 3, 0.01])
        return cls(aspect, height, frame, grain, period, stick, camera, buttons)

    def record(self, strokes: Strokes, rng: Rng) -> Strokes:
        """The game sees touches once a frame, and at the screen's resolution."""
        ticks = np.ceil((strokes.starts[strokes.owners] + strokes.t) / self.frame)
        t = ticks * self.frame + rng.uniform(0, rng.choice([1.0, 2.0, 8.0]), len(ticks))
        starts = t[strokes.firsts]
        elapsed = strokes.accumulate(np.maximum(np.diff(t, prepend=0), 0))
        xy = np.round(strokes.xy * self.height / self.grain) * self.grain
        return replace(strokes, starts=starts, t=elapsed, xy=xy.round(2)).in_order()
