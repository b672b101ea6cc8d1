"""Simulated input: a few hundred distinct sessions, each played under many keys, interleaved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.points import HUMAN, Points
from replay.chaos.traffic import CHEATS
from replay.data import arena
from replay.data.simulator import play
from streams.lanes import Lane
from streams.messages import encode_message

SESSIONS, DISTINCT = 10_000, 400
EVENTS, FINE_EVENTS = 121, 41
"""Sessions hold whole windows, so that a point costs as many looks as in an endless session."""
CHEAT_EVERY = 7
"""About as many cheats to a point as in Battle, where one longer session in five is a cheat."""
END_EVERY = 4
UPLOAD = 25

Rng = np.random.Generator
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Script:
    """What one session sends."""

    label: str
    uploads: Sequence[Points]
    values: Sequence[bytes]
    ends: bool


@dataclass(frozen=True)
class Workload:
    """Session `n` follows script `n % len(scripts)`, and sends the messages in `part`."""

    name: str
    lane: Lane
    scripts: Sequence[Script]
    sessions: range = range(SESSIONS)
    part: slice = field(default_factory=lambda: slice(None))

    def of(self, sessions: range, part: slice = slice(None)) -> Self:
        return replace(self, sessions=sessions, part=part)

    def script(self, session: int) -> Script:
        return self.scripts[session % len(self.scripts)]

    @cached_property
    def points(self) -> int:
        sizes = [sum(map(len, script.uploads[self.part])) for script in self.scripts]
        return int(self._spread(sizes).sum())

    @property
    def pace(self) -> float:
        """The points that a player sends in a second."""
        sessions = [np.concatenate(script.uploads)["t"] for script in self.scripts]
        return float(1000 * sum(map(len, sessions)) / sum(map(np.ptp, sessions)))

    @cached_property
    def order(self) -> tuple[Integers, Integers]:
        """Each message's session and its place in that session's `part`, in the order sent.

        Sessions start within the first third, so their looks do not all fall together.
        """
        counts = self._spread([len(script.values[self.part]) for script in self.scripts])
        owners = np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        starts = np.random.default_rng(0).uniform(0, 0.5, len(counts))
        order = np.argsort(starts[owners] + places / counts[owners], kind="stable")
        return owners[order] + self.sessions.start, places[order]

    def messages(self) -> Iterator[tuple[int, bytes]]:
        """Yield the session and the value of every message, in the order in which they are sent."""
        values = [script.values[self.part] for script in self.scripts]
        for session, place in zip(*(each.data for each in self.order), strict=True):
            yield session, values[session % len(values)][place]

    def _spread(self, by_script: Sequence[int]) -> Integers:
        return np.asarray(np.array(by_script)[np.array(self.sessions) % len(by_script)])


def record(lane: Lane, label: str, rng: Rng, fine: bool = False) -> Points:
    """One session, sampled as Battle is or, if `fine`, at 60 to 120 Hz."""
    if lane is Lane.POSITIONS:
        return arena.play(label, 40, rng, tick_ms=100)
    if fine:
        return play(label, FINE_EVENTS, rng, period=1000 / rng.choice([60, 90, 120])).points()
    return play(label, EVENTS, rng).points(typed=True)


def _by_count(size: int) -> Callable[[Points], list[Points]]:
    return lambda points: np.split(points, range(size, len(points), size))


def _by_second(points: Points) -> list[Points]:
    seconds = np.maximum.accumulate(points["t"]) // 1000
    return np.split(points, np.flatnonzero(np.diff(seconds)) + 1)


_CUTS = {"A": _by_count(1), "B": _by_count(UPLOAD), "C": _by_second, "positions": _by_second}


@cache
def workload(name: str, distinct: int = DISTINCT) -> Workload:
    lane, scripts = Lane.POSITIONS if name == "positions" else Lane.TOUCHES, []
    for number in range(distinct):
        turn, place = divmod(number, CHEAT_EVERY)
        label = HUMAN if place else CHEATS[lane][turn % len(CHEATS[lane])]
        points = record(lane, label, np.random.default_rng([1, number]), fine=name == "C")
        uploads, ends = _CUTS[name](points), number % END_EVERY == 1
        player, segment = (None, None) if name == "A" else (f"player-{number}", "simulated")
        values = [
            encode_message(each, player=player, segment=segment, end=ends and each is uploads[-1])
            for each in uploads
        ]
        scripts.append(Script(label, uploads, values, ends))
    return Workload(name, lane, scripts)
