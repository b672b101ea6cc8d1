"""Real sessions as the hosts of generated play, so that the recorder gives no cheat away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from detector.generation.strokes import Rng, Strokes, on_whole_pixels
from detector.generation.views import View
from detector.points import Points, Recording

LEAST_STROKES = 24
_MOST_POINTS = 6000

Change = Callable[[Strokes, Rng], Strokes]


@dataclass(frozen=True)
class Host:
    recording: Recording

    @cached_property
    def strokes(self) -> Strokes:
        return Strokes.from_points(self.recording.points)

    @cached_property
    def _whole_pixels(self) -> bool:
        return on_whole_pixels(self.recording.points)

    def play(
        self, count: int, rng: Rng, change: Change | None = None, view: View | None = None
    ) -> Points:
        """A random run of `count` strokes, changed, and sent as the host's own game sends them."""
        view = view or View(typed=bool(self.recording.points["type"].any()))
        honest = view.sample(excerpt(self.strokes, rng, count), rng)
        if len(honest) < LEAST_STROKES:  # Joining has left too few.
            honest = replace(view, style=None).sample(excerpt(self.strokes, rng, count), rng)
        strokes = change(honest, rng) if change else honest
        return view.emit(strokes, honest.spread, rng, whole=self._whole_pixels)


def hosts_of(recordings: Sequence[Recording]) -> list[Host]:
    hosts = (Host(each) for each in recordings if len(each.points) >= LEAST_STROKES)
    return [host for host in hosts if len(host.strokes) >= LEAST_STROKES]


def excerpt(strokes: Strokes, rng: Rng, count: int) -> Strokes:
    """A random run of strokes, which is shorter where they are very long."""
    most = int(_MOST_POINTS * max(count / 100, 1) / strokes.counts.mean())
    count = min(count, max(most, 40), len(strokes))
    return strokes.take(np.arange(count) + rng.integers(len(strokes) - count + 1))
