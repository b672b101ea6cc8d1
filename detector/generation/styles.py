"""Made-up games: real strokes, reshaped as other controls would have them. A hand still drew them.

Few real games are trained on. Without these, the network takes all others for machines.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detector.generation.strokes import Rng, Strokes, log_uniform


@dataclass(frozen=True)
class Style:
    size: float
    """Strokes grow by this much about their starts."""
    bow: float
    """Their bends grow by this much."""
    duration: float
    pauses: float
    kept: tuple[float, float]
    """The shares of a stroke's time at which the finger lands and lifts."""
    joined: int
    """This many strokes are drawn without lifting, as on a joystick."""
    backwards: bool

    @classmethod
    def draw(cls, rng: Rng) -> Self:
        def sometimes(low: float, high: float) -> float:
            return log_uniform(rng, low, high) if rng.random() < 0.5 else 1.0

        return cls(
            size=sometimes(0.15, 3),
            bow=sometimes(0.25, 2.5),
            duration=sometimes(0.4, 2.5),
            pauses=sometimes(0.3, 4),
            kept=(1 - sometimes(0.6, 1), sometimes(0.55, 1)),
            joined=int(rng.choice([1, 1, 1, 1, 2, 3])),
            backwards=rng.random() < 0.15,
        )

    def apply(self, strokes: Strokes) -> Strokes:
        pauses, phase, owners = strokes.pauses, strokes.phase, strokes.owners
        hovers = not strokes.contacts["pressed"].all() and strokes.contacts["pressed"].mean() > 0.25
        start, end = strokes.origins[owners], strokes.xy[strokes.lasts][owners]
        heading = np.exp(1j * np.angle(end - start))
        own = (strokes.xy - start) / heading
        size = 1 if hovers else self.size  # A mouse must still arrive where it clicks.
        xy = start + size * heading * (own.real + 1j * self.bow * own.imag)
        shaped = replace(strokes, xy=xy, t=strokes.t * self.duration)
        if not hovers:
            middle = (self.kept[0] <= phase) & (phase <= self.kept[1])
            enough = np.bincount(owners, middle, len(strokes)) >= 5
            shaped = shaped.repeated(middle | ~enough[owners])
            shaped = _reversed(shaped) if self.backwards else shaped
        shaped = shaped.with_pauses(pauses * self.pauses)
        return shaped if hovers or self.joined == 1 else joined(shaped, self.joined)


def _reversed(strokes: Strokes) -> Strokes:
    rows = strokes.lasts[strokes.owners] - strokes.ranks
    return replace(
        strokes, t=strokes.durations[strokes.owners] - strokes.t[rows], xy=strokes.xy[rows]
    )


def joined(strokes: Strokes, count: int) -> Strokes:
    """Each stroke goes on from the last one's end, and every other one leads back."""
    numbers = np.arange(len(strokes))
    begins, chords = numbers % count == 0, strokes.offsets
    steps = (
        np.diff(chords, prepend=0) * (strokes.ranks > 0) * (-1) ** (numbers % count)[strokes.owners]
    )
    frames = np.where(strokes.ranks > 0, np.diff(strokes.t, prepend=0), 16)
    counts = np.add.reduceat(strokes.counts, numbers[begins])
    long = Strokes(strokes.starts[begins], counts, frames, steps)
    long = replace(long, t=long.accumulate(frames), xy=long.accumulate(steps))
    return long.moved(strokes.origins[begins]).with_pauses(strokes.pauses[begins])
