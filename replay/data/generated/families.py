"""A family is one to three tricks with their settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from replay.data.generated import motion, routine
from replay.data.strokes import Rng, Strokes

Trick = Callable[[Strokes, Rng, Rng], Strokes]

KINDS: dict[str, tuple[Trick, ...]] = {
    "path": (
        *(motion.straight, motion.bezier, motion.arc, motion.corners, motion.smoothed),
        *(motion.noisy, motion.wavy, motion.coarse, motion.windblown),
    ),
    "speed": (
        *(motion.even, motion.eased, motion.one_speed, motion.erratic, motion.stalling),
        *(motion.snapping, motion.pulsing),
    ),
    "landing": (routine.targets, routine.chained, routine.sweeping),
    "repetition": (routine.loop, routine.library, routine.one_shape, routine.drifting_loop),
    "timing": (
        *(routine.fixed_pause, routine.fixed_interval, routine.fixed_duration, routine.hurried),
        *(routine.steady_frames, routine.ragged_frames, routine.time_warp, routine.bursts),
    ),
}
TRICKS = tuple(trick for tricks in KINDS.values() for trick in tricks)
RESERVED = frozenset(
    {motion.windblown, motion.snapping, motion.pulsing}
    | {routine.sweeping, routine.drifting_loop, routine.bursts}
)
"""Kept out of training and tuning, to test on cheats of a kind that the model never met."""
_CADENCE = frozenset({routine.steady_frames, routine.ragged_frames, routine.time_warp})
_NEED_PATHS = _CADENCE | {*KINDS["path"], *KINDS["speed"]}
_NEED_PATHS |= {routine.chained, routine.one_shape, routine.fixed_duration}


@dataclass(frozen=True)
class Family:
    tricks: tuple[Trick, ...]
    seed: int
    loose: bool
    """Each session has settings of its own, as when users of one tool set it up differently."""

    @property
    def name(self) -> str:
        return "+".join(trick.__name__ for trick in self.tricks).replace("_", "-")

    @property
    def mechanical(self) -> bool:
        """Whether it shows in more than the sampling cadence."""
        return not _CADENCE.issuperset(self.tricks)

    @property
    def macro(self) -> float:
        """1 for a played-back round, 0 where a person chose when and where to touch, else NaN."""
        by_hand = {*_CADENCE, *KINDS["path"], *KINDS["speed"]}.issuperset(self.tricks)
        return 1.0 if routine.loop in self.tricks else 0.0 if by_hand else np.nan

    @property
    def reserved(self) -> bool:
        return not RESERVED.isdisjoint(self.tricks)

    def apply(self, strokes: Strokes, rng: Rng) -> Strokes:
        knobs = rng if self.loose else np.random.default_rng(self.seed)
        for trick in self.tricks:
            strokes = trick(strokes, knobs, rng)
        return strokes


def has_paths(hosts: Sequence[Strokes]) -> bool:
    """Whether most of these sessions have strokes long enough for a trick on paths to alter."""
    return bool(np.mean([np.mean(host.counts >= 6) > 0.3 for host in hosts]) > 0.7)


def draw_family(rng: Rng, *, paths: bool, reserved: bool = False) -> Family:
    """Draw tricks of different kinds; half of all families have just one."""
    usable = [
        t for t in TRICKS if (paths or t not in _NEED_PATHS) and (reserved or t not in RESERVED)
    ]
    drawn = {usable[i] for i in rng.choice(len(usable), rng.choice([1, 1, 1, 2, 2, 3]))}
    of_kind = ([trick for trick in tricks if trick in drawn] for tricks in KINDS.values())
    tricks = tuple(tricks[0] for tricks in of_kind if tricks)
    return Family(tricks, int(rng.integers(2**32)), loose=rng.random() < 0.15)
