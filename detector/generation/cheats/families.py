"""A family of generated cheats is one to three transforms with their settings."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from detector.generation.cheats import humanisers, motion, routine, tools
from detector.generation.strokes import Rng, Strokes

Transform = Callable[[Strokes, Rng, Rng], Strokes]

KINDS: dict[str, tuple[Transform, ...]] = {
    "path": (
        *(motion.straight, motion.bezier, motion.arc, motion.corners),
        *(motion.noisy, motion.wavy),
    ),
    "speed": (
        *(motion.even, motion.eased, motion.one_speed, motion.erratic),
        *(motion.snapping, motion.pulsing),
    ),
    "landing": (routine.targets, routine.sweeping),
    "repetition": (routine.loop, routine.library, routine.one_shape, routine.drifting_loop),
    "timing": (
        *(routine.fixed_pause, routine.fixed_interval, routine.fixed_duration, routine.hurried),
        *(routine.time_warp, routine.bursts),
    ),
}
"""Transforms that change one thing, so that several can be combined, in this order."""
TOOLS: dict[Transform, str | None] = {
    tools.clicker: "auto-clicker",
    tools.tap_bot: "auto-clicker",
    tools.polling_bot: "auto-clicker",
    tools.tap_round: "tap-macro",
    tools.tap_script: "tap-macro",
    tools.swipe_bot: "swipe-macro",
    tools.key_mapper: None,
    humanisers.curved: None,
    humanisers.windblown: None,
    humanisers.overshooting: None,
}
"""Transforms that stand for a whole tool, each with the shipped pattern that names it."""
TRANSFORMS = (*(each for kind in KINDS.values() for each in kind), *TOOLS)
RESERVED = frozenset(
    {motion.snapping, motion.pulsing, routine.sweeping, routine.drifting_loop, routine.bursts}
    | {routine.time_warp}
)
"""These are kept out of training and tuning, to test on kinds of cheat that the model never met."""
_HUMANISERS = {humanisers.curved, humanisers.windblown, humanisers.overshooting}
_ON_PATHS = {*KINDS["path"], *KINDS["speed"], *_HUMANISERS}
_NEED_PATHS = _ON_PATHS | {routine.one_shape, routine.fixed_duration, routine.time_warp}


@dataclass(frozen=True)
class Family:
    transforms: tuple[Transform, ...]
    seed: int
    loose: bool
    """Each session has settings of its own, as when users of one tool set it up differently."""

    @property
    def name(self) -> str:
        return "+".join(each.__name__ for each in self.transforms).replace("_", "-")

    @property
    def needs_paths(self) -> bool:
        return not _NEED_PATHS.isdisjoint(self.transforms)

    @property
    def by_hand(self) -> bool:
        """Whether a person still chooses when and where to touch."""
        return {*_ON_PATHS, tools.key_mapper, routine.time_warp}.issuperset(self.transforms)

    @property
    def reserved(self) -> bool:
        return not RESERVED.isdisjoint(self.transforms)

    def pattern(self, paths: bool) -> str | None:
        """The shipped pattern that should name it, in a game that has `paths` or only taps."""
        if routine.loop in self.transforms:
            return "swipe-macro" if paths else "tap-macro"
        return TOOLS.get(self.transforms[0])

    def apply(self, strokes: Strokes, rng: Rng) -> Strokes:
        settings = rng if self.loose else np.random.default_rng(self.seed)
        for transform in self.transforms:
            strokes = transform(strokes, settings, rng)
        return strokes


def has_paths(hosts: Sequence[Strokes]) -> bool:
    """Whether most of these sessions have strokes long enough for a transform of paths to alter."""
    return bool(np.mean([np.mean(host.counts >= 6) > 0.3 for host in hosts]) > 0.7)


def draw_family(rng: Rng, *, paths: bool, without: Collection[Transform] = RESERVED) -> Family:
    """Half of all families are a whole tool. Of the rest, half have one transform."""
    usable = [t for t in TRANSFORMS if (paths or t not in _NEED_PATHS) and t not in without]
    seed, loose = int(rng.integers(2**32)), rng.random() < 0.15
    whole, parts = [t for t in usable if t in TOOLS], [t for t in usable if t not in TOOLS]
    if whole and (not parts or rng.random() < (0.5 if paths else 0.75)):
        weights = np.array([3.0 if each in _HUMANISERS else 1.0 for each in whole])
        return Family((whole[rng.choice(len(whole), p=weights / weights.sum())],), seed, loose)
    drawn = {parts[i] for i in rng.choice(len(parts), rng.choice([1, 1, 1, 2, 2, 3]))}
    of_kind = ([each for each in kind if each in drawn] for kind in KINDS.values())
    return Family(tuple(some[0] for some in of_kind if some), seed, loose)
