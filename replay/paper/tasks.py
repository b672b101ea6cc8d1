"""The known patterns that the paper's methods train on, from the same sources as Tapwatch's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.points import HUMAN, Points
from replay.data.simulator import KNOWN
from replay.data.strokes import Rng
from replay.paper.features import EXCERPTS, Excerpts, describe
from replay.training.tasks import Game, Source, known_cheat

SHOTS = 5
"""The paper's k."""
SWEPT_PATTERNS = 5
_HUMANS, _FAMILIES, _MEMBERS = 16, 4, 10
"""A game's human sessions, its patterns, and each one's sessions."""

_Play = Callable[[], Points]


@dataclass(frozen=True)
class Task:
    """Sessions of one pattern, and humans of its game."""

    cheats: Excerpts
    humans: Excerpts

    def draw(self, rng: Rng) -> Excerpts:
        """A support and a query set of different sessions, each `SHOTS` cheats, then humans."""
        halves = [
            each[rng.permutation(len(each))[: 2 * SHOTS], rng.integers(EXCERPTS, size=2 * SHOTS)]
            for each in (self.cheats, self.humans)
        ]
        return np.concatenate([np.split(half, 2) for half in halves], axis=1)


def many_patterns(sources: Sequence[Source], games: int, rng: Rng, *, flat: bool) -> list[Task]:
    """New patterns in every game. In a simulated game, half are the simulator's known ones."""
    tasks: list[Task] = []
    while len(tasks) < games * _FAMILIES:
        game = Game.draw(sources, rng)
        humans = _record(partial(_human, game, rng), _HUMANS, flat)
        known = () if game.source else rng.choice(KNOWN, _FAMILIES // 2, replace=False)
        if len(known):
            plain = _record(partial(known_cheat, HUMAN, rng), _HUMANS, flat)
            cheats = [_record(partial(known_cheat, name, rng), _MEMBERS, flat) for name in known]
            tasks += _usable(cheats, plain)
        families = [game.family(rng) for _ in range(_FAMILIES - len(known))]
        cheats = [_record(partial(game.cheat, each, rng), _MEMBERS, flat) for each in families]
        tasks += _usable(cheats, humans)
    return tasks


def few_patterns(
    sources: Sequence[Source], patterns: int, sessions: int, rng: Rng, *, flat: bool
) -> list[Task]:
    """The first `patterns` of five, shuffled: the simulator's known ones, then generated ones."""
    tasks: list[Task] = []
    sessions = max(sessions, 4 * SHOTS)
    for number in rng.permutation(SWEPT_PATTERNS)[:patterns]:
        usable: list[Task] = []
        while not usable:
            if number < len(KNOWN):
                cheat = partial(known_cheat, KNOWN[number], rng)
                human = partial(known_cheat, HUMAN, rng)
            else:
                game = Game.draw(sources, rng)
                cheat = partial(game.cheat, game.family(rng), rng)
                human = partial(_human, game, rng)
            usable = _usable([_record(cheat, sessions, flat)], _record(human, sessions, flat))
        tasks += usable
    return tasks


def _human(game: Game, rng: Rng) -> Points:
    return game.human(game.host(rng), rng)


def _record(play: _Play, sessions: int, flat: bool) -> Excerpts:
    return describe((play() for _ in range(sessions)), flat=flat).judged


def _usable(patterns: Sequence[Excerpts], humans: Excerpts) -> list[Task]:
    """Leave out a pattern that has too few sessions long enough to judge."""
    return [Task(each, humans) for each in patterns if min(len(each), len(humans)) >= 2 * SHOTS]
