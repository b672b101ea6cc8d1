"""The known patterns that the paper's methods train on, from the same sources as Tapwatch's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.generation.cheats.families import draw_family
from detector.generation.honest.variety import draw_variety
from detector.generation.strokes import Rng
from detector.points import HUMAN, Points
from detector.touch.network.tasks import HUMANS, ODD_HUMANS
from replay.data.simulator import KNOWN, play
from replay.paper.features import EXCERPTS, Excerpts, describe
from replay.training.tasks import Game, Source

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
        count = 0 if game.source.hosts else _FAMILIES // 2
        known = rng.choice(KNOWN, count, replace=False).tolist()
        plays = [_known(name, rng) for name in known]
        plays += [_generated(game, rng) for _ in range(_FAMILIES - len(known))]
        humans = _record(partial(_human, game, rng), _HUMANS, flat)
        tasks += _usable([_record(each, _MEMBERS, flat) for each in plays], humans)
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
                cheat, human = _known(KNOWN[number], rng), _known(HUMAN, rng)
            else:
                game = Game.draw(sources, rng)
                cheat, human = _generated(game, rng), partial(_human, game, rng)
            usable = _usable([_record(cheat, sessions, flat)], _record(human, sessions, flat))
        tasks += usable
    return tasks


def _human(game: Game, rng: Rng) -> Points:
    """As in Tapwatch's training, some have a client or a habit that the other players lack."""
    client = draw_variety(rng) if rng.random() < ODD_HUMANS / HUMANS else game.client(rng)
    return game.session(game.host(rng), client, rng)


def _generated(game: Game, rng: Rng) -> _Play:
    family = draw_family(rng, paths=game.has_paths(rng))
    return lambda: game.session(game.host(rng), game.client(rng), rng, family.apply)


def _known(label: str, rng: Rng) -> _Play:
    return lambda: play(label, int(rng.integers(60, 150)), rng).points(typed=True)


def _record(session: _Play, sessions: int, flat: bool) -> Excerpts:
    return describe((session() for _ in range(sessions)), flat=flat).judged


def _usable(patterns: Sequence[Excerpts], humans: Excerpts) -> list[Task]:
    """Leave out a pattern that has too few sessions long enough to judge."""
    return [Task(each, humans) for each in patterns if min(len(each), len(humans)) >= 2 * SHOTS]
