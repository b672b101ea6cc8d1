"""Episodes: draw a reference and examples, fit, and judge other players."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from detector.points import HUMAN
from replay.data.strokes import Indices, Reals
from replay.evaluation.method import Against, Episode
from replay.evaluation.touch.grounds import Ground

SHOTS = (1, 2, 3, 4, 5, 10)
LEAST_TESTS = 5


@dataclass(frozen=True)
class Draw:
    """One episode's sessions. Every method is given the same draws."""

    family: str
    seed: int
    examples: Indices
    cheats: Indices
    humans: Indices


@dataclass(frozen=True)
class Result:
    ground: Ground
    family: str
    shots: int
    seed: int
    events: Reals
    """For each test cheat, the events until its alert; infinite for a miss, judged or not."""
    humans: Indices
    """The test humans that were judged."""
    accused: Indices
    refused: bool

    @property
    def caught(self) -> int:
        return int(np.isfinite(self.events).sum())

    @property
    def recall(self) -> float:
        return self.caught / len(self.events)

    @property
    def f1(self) -> float:
        return 2 * self.caught / (self.caught + len(self.events) + len(self.accused))


def split_humans(ground: Ground, seed: int) -> tuple[Indices, Indices]:
    """Return the reference, and the test humans: a random half of the unseen players."""
    players = np.random.default_rng(seed).permutation(
        np.unique(ground.players[ground.strangers(HUMAN)])
    )
    tested = np.isin(ground.players, players[len(players) // 2 :])
    human = ground.labels == HUMAN
    return np.flatnonzero(human & ~tested), np.flatnonzero(human & tested)


def draw(ground: Ground, family: str, shots: int, seed: int) -> Draw | None:
    """Draw examples player by player; None where other players leave too few cheats, or no human.

    A family that is all one player is a bot, and is split by session.
    """
    rng = np.random.default_rng([seed, zlib.crc32(family.encode())])
    members = rng.permutation(ground.strangers(family))
    players = ground.players[members]
    groups = players if len(set(players)) > 1 else np.arange(len(members))
    turns = rng.permutation(groups.max() + 1)[groups]
    order = np.argsort(turns, kind="stable")
    examples = order[:shots]
    cheats = members[~np.isin(groups, groups[examples])]
    if len(cheats) < LEAST_TESTS:
        return None
    humans = split_humans(ground, seed)[1]
    humans = humans[~np.isin(ground.players[humans], players[examples])]
    return Draw(family, seed, members[examples], cheats, humans) if len(humans) else None


def play(ground: Ground, episode: Episode, drawn: Draw) -> Result:
    verdicts = episode(drawn.examples, np.concatenate([drawn.cheats, drawn.humans]))
    cheats = len(drawn.cheats)
    judged, accused = (drawn.humans[mask[cheats:]] for mask in (verdicts.judged, verdicts.flagged))
    shots, events = len(drawn.examples), verdicts.events[:cheats]
    return Result(
        ground, drawn.family, shots, drawn.seed, events, judged, accused, verdicts.refused
    )


def run_episodes(
    ground: Ground, against: Against, seeds: int, shots: Sequence[int] = SHOTS
) -> Iterator[Result]:
    for seed in range(seeds):
        reference = split_humans(ground, seed)[0]
        episode = against(reference, ground.names(reference))
        for family in ground.families:
            for count in shots:
                if drawn := draw(ground, family, count, seed):
                    yield play(ground, episode, drawn)
