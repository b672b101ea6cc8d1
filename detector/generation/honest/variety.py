"""The grammar of honest variety: a hand's quirks, an engine's and a client's, in any mixture."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from detector.generation.honest import engines, habits, hands
from detector.generation.honest.clients import Client
from detector.generation.strokes import Rng, Strokes, Transform, on_whole_pixels
from detector.points import Points

HABITS: tuple[Transform, ...] = (habits.idle_tapping, habits.grinding)
HANDS: tuple[Transform, ...] = (
    *(hands.preference, hands.reach, hands.pace, hands.practice, hands.distraction),
    *(hands.unbroken, hands.retouching, hands.palm),
    *(hands.tremor, hands.tremor, hands.unsteadiness, hands.spasms),
)
ENGINES: tuple[Transform, ...] = (
    *(engines.hovering, engines.acceleration, engines.inertia, engines.sticky_axes),
    *(engines.slider, engines.slider, engines.limits, engines.prediction, engines.restless_sensor),
    *(engines.interpolation, engines.slipping_ends, engines.late_lift, engines.tap_to_click),
    *(engines.late_move, engines.split_axes, engines.simplification, engines.disorder),
    *(engines.dropouts, engines.bounces, engines.echoes, engines.lost_ends),
    *(engines.clumps, engines.changing_frame_rate),
)
"""Each is in the order in which several apply. One that stands twice is drawn twice as often."""
QUIRKS = tuple(dict.fromkeys((*HABITS, *HANDS, *ENGINES)))
RESERVED = frozenset(
    {hands.spasms, hands.palm, engines.acceleration, engines.prediction, engines.slipping_ends}
    | {engines.split_axes, engines.simplification, engines.changing_frame_rate}
)
"""Training and tuning never use these, and the evaluation's bank lacks them, to test on them."""


@dataclass(frozen=True)
class Variety:
    """One way in which honest play can be unusual. The default changes nothing."""

    quirks: tuple[Transform, ...] = ()
    client: Client = field(default_factory=Client)
    seed: int | None = None
    """It draws the quirks' settings. With None, each session has settings of its own."""

    def apply(self, strokes: Strokes, rng: Rng) -> Strokes:
        """Apply the quirks alone. The client's part comes once the strokes are points."""
        settings = rng if self.seed is None else np.random.default_rng(self.seed)
        for quirk in self.quirks:
            strokes = quirk(strokes, settings, rng)
        return strokes

    def record(self, points: Points, rng: Rng) -> Points:
        """The points that such a player would have sent."""
        if self.quirks and len(strokes := Strokes.from_points(points)) > 1:
            strokes = self.apply(strokes, rng)
            strokes = replace(strokes, xy=strokes.xy.round(0 if on_whole_pixels(points) else 4))
            points = strokes.points(typed=bool(points["type"].all()))
        return self.client.record(points, rng)


def draw_variety(
    rng: Rng, without: Collection[Transform] = RESERVED, *, people: bool = True
) -> Variety:
    """A client, an engine or both. With `people`, it can also be a hand or a habit."""

    def some(quirks: Sequence[Transform], chance: float) -> list[Transform]:
        usable = [each for each in quirks if each not in without]
        count = rng.choice([1, 1, 1, 2]) * (rng.random() < chance)
        return [usable[i] for i in np.unique(rng.integers(len(usable), size=count))]

    quirks = [*some(HABITS, 0.2 * people)[-1:], *some(HANDS, 0.4 * people), *some(ENGINES, 0.5)]
    client = Client.draw(rng) if not quirks or rng.random() < 0.35 else Client()
    return Variety(tuple(quirks), client, int(rng.integers(2**32)))
