"""The simulated games that `--dataset` can name."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from detector.points import Recording
from replay.data import arena, simulator


@dataclass(frozen=True)
class Game:
    simulate: Callable[[int, int, Sequence[str] | None], Iterator[Recording]]
    """Takes how many sessions, a seed, and their labels or None for all."""
    novel: Sequence[str]
    """The cheats that no shipped pattern knows."""
    sessions: int
    """How many sessions a replay simulates by default."""
    reference_sessions: int
    full_size: int | None
    """The size of the real data set that it stands in for, if there is one."""


SIMULATED = {
    name: Game(partial(simulator.simulate, name), simulator.NOVEL, 2000, 1000, size)
    for name, size in simulator.FULL_SIZE.items()
} | {arena.GAME: Game(arena.simulate, arena.BOTS, arena.SESSIONS, 200, None)}
