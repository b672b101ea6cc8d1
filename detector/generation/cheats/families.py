"""The grammar of cheats. A family is one to three transforms, each of another trait of play."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from detector.generation.cheats import humanisers, motion, routine, series, tools
from detector.generation.strokes import Rng, Strokes, Transform


class Trait(IntEnum):
    """What a transform takes out of a person's hands. Several apply in this order."""

    TOOL = 0
    ORDER = 1
    PATH = 2
    SPEED = 3
    REACH = 4
    PLACE = 5
    HOLD = 6
    PAUSE = 7


TOOLS: dict[Transform, str | None] = {
    tools.metronome: "auto-clicker",
    tools.clicker: "auto-clicker",
    tools.tap_bot: "auto-clicker",
    tools.polling_bot: "auto-clicker",
    tools.tap_round: "tap-macro",
    tools.tap_script: "tap-macro",
    tools.swipe_bot: "swipe-macro",
    tools.key_mapper: None,
}
"""Transforms that stand for a whole tool, each with the shipped pattern that names it."""
_CHOICES: dict[Trait, tuple[Transform, ...]] = {
    Trait.TOOL: (*TOOLS, tools.clicker, tools.clicker, tools.tap_bot),
    Trait.ORDER: (
        *(routine.loop, routine.loop, routine.library, routine.one_shape),
        *(routine.drifting_loop, routine.stuttering, routine.reordered),
    ),
    Trait.PATH: (
        *(motion.straight, motion.bezier, motion.arc, motion.corners, motion.noisy, motion.wavy),
        *(motion.unbent, motion.swaying, motion.splined, motion.steered),
        *(motion.bent, motion.bent, motion.bent, motion.blended, motion.synthesised),
        *(humanisers.curved, humanisers.curved, humanisers.windblown, humanisers.overshooting),
    ),
    Trait.SPEED: (
        *(motion.even, motion.eased, motion.one_speed, motion.erratic, motion.profiled),
        *(motion.profiled, motion.scrambled, motion.governed),
        *(motion.snapping, motion.pulsing, motion.homing),
    ),
    Trait.REACH: series.rewrites(series.sizes, series.headings),
    Trait.PLACE: (
        *(routine.targets, routine.targets, routine.sweeping, routine.orbiting),
        *series.rewrites(series.places),
    ),
    Trait.HOLD: series.rewrites(series.holds),
    Trait.PAUSE: (
        *(routine.fixed_pause, routine.fixed_interval, routine.hurried, routine.bursts),
        *series.rewrites(series.pauses, series.intervals),
    ),
}
"""One that stands twice is drawn twice as often."""
TRAITS = {each: trait for trait, some in _CHOICES.items() for each in some}
RESERVED = frozenset(
    {motion.snapping, motion.pulsing, motion.synthesised, motion.homing, motion.blended}
    | {
        routine.sweeping,
        routine.orbiting,
        routine.drifting_loop,
        routine.bursts,
        routine.stuttering,
    }
    | {e for e in TRAITS if getattr(e, "rule", None) in (series.periodic, series.ramped)}
)
"""Training and tuning never use these, and the evaluation's bank lacks them, to test on them."""
_SHARES = np.array([18, 7, 22, 15, 4, 9, 6, 19])
"""How often each trait is drawn."""
_ON_PATHS = (Trait.PATH, Trait.SPEED, Trait.REACH)


@dataclass(frozen=True)
class Family:
    transforms: tuple[Transform, ...]
    seed: int
    loose: bool = False
    """Each session has settings of its own, as when users of one tool set it up differently."""

    @property
    def name(self) -> str:
        return "+".join(each.__name__ for each in self.transforms).replace("_", "-")

    @property
    def traits(self) -> list[Trait]:
        return [TRAITS[each] for each in self.transforms]

    @property
    def needs_paths(self) -> bool:
        return routine.one_shape in self.transforms or any(t in _ON_PATHS for t in self.traits)

    @property
    def by_hand(self) -> bool:
        """Whether a person still chooses when and where to touch."""
        return all(TRAITS[e] in _ON_PATHS or e is tools.key_mapper for e in self.transforms)

    @property
    def reserved(self) -> bool:
        return not RESERVED.isdisjoint(self.transforms)

    def pattern(self, paths: bool) -> str | None:
        """The shipped pattern that should name it, in a game that has `paths` or only taps."""
        if any(isinstance(each, series.Rewrite) for each in self.transforms):
            return None
        if routine.loop in self.transforms:
            return "swipe-macro" if paths else "tap-macro"
        return TOOLS.get(self.transforms[0])

    def apply(self, strokes: Strokes, rng: Rng) -> Strokes:
        settings = rng if self.loose else np.random.default_rng(self.seed)
        for transform in self.transforms:
            strokes = transform(strokes, settings, rng)
        return strokes


def has_paths(strokes: Sequence[Strokes]) -> bool:
    """Whether most of these sessions have strokes long enough for a transform of paths to alter."""
    return bool(np.mean([np.mean(each.counts >= 6) > 0.25 for each in strokes]) > 0.5)


def draw_family(rng: Rng, *, paths: bool, without: Collection[Transform] = RESERVED) -> Family:
    """Most families have one transform. A whole tool keeps its own strokes, but not its timer."""
    seed, loose, chosen = int(rng.integers(2**32)), rng.random() < 0.15, dict[Trait, Transform]()
    wanted = rng.choice([1, 2, 3], p=[0.55, 0.3, 0.15])
    for number in np.argsort(rng.exponential(size=len(Trait)) / _SHARES).tolist():
        usable = [each for each in _CHOICES[Trait(number)] if each not in without]
        drawn = usable[rng.integers(len(usable))]
        if paths or not Family((drawn,), seed).needs_paths:
            chosen[Trait(number)] = drawn
        if len(chosen) == wanted:
            break
    kept = [t for t in sorted(chosen) if Trait.TOOL not in chosen or not 0 < t < Trait.PLACE]
    return Family(tuple(chosen[trait] for trait in kept), seed, loose)
