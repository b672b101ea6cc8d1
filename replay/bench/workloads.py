"""Simulated input, interleaved. No two sessions are alike, as that would be a recording."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.points import HUMAN, POINT, EventType, Points
from replay.chaos.traffic import CHEATS
from replay.data import arena
from replay.data.simulator import play
from streams.lanes import Lane
from streams.messages import encode_message

SESSIONS = 10_000
EVENTS, FINE_EVENTS = 121, 41
"""Sessions hold whole windows, so that a point costs as many looks as in an endless session."""
CHEAT_EVERY = 7
"""About as many cheats to a point as in Battle, where one longer session in five is a cheat."""
END_EVERY = 4
UPLOAD = 25

Rng = np.random.Generator
Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Script:
    """What one session sends. Message `i` holds the next `counts[i]` points."""

    label: str
    points: Points
    counts: Integers
    values: Sequence[bytes]
    ends: bool

    @property
    def uploads(self) -> list[Points]:
        return np.split(self.points, self.counts.cumsum()[:-1])


@dataclass(frozen=True)
class Workload:
    """Each of `sessions` follows its own script, and sends the messages in `part`."""

    name: str
    lane: Lane
    scripts: Mapping[int, Script] = field(repr=False)
    sessions: range
    part: slice = field(default_factory=lambda: slice(None))

    def of(self, sessions: range, part: slice = slice(None)) -> Self:
        return replace(self, sessions=sessions, part=part)

    def script(self, session: int) -> Script:
        return self.scripts[session]

    @cached_property
    def points(self) -> int:
        return sum(int(self.scripts[n].counts[self.part].sum()) for n in self.sessions)

    @property
    def pace(self) -> float:
        """The points that a player sends in a second."""
        times = [script.points["t"] for script in self.scripts.values()]
        return float(1000 * sum(map(len, times)) / sum(map(np.ptp, times)))

    @cached_property
    def order(self) -> tuple[Integers, Integers]:
        """Each message's session and its place in that session's `part`, in the order sent.

        Sessions start within the first third, so their looks do not all fall together.
        """
        counts = np.array([len(self.scripts[n].counts[self.part]) for n in self.sessions])
        owners = np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        starts = np.random.default_rng(0).uniform(0, 0.5, len(counts))
        order = np.argsort(starts[owners] + places / counts[owners], kind="stable")
        return owners[order] + self.sessions.start, places[order]

    def messages(self) -> Iterator[tuple[int, bytes]]:
        """Yield the session and the value of every message, in the order in which they are sent."""
        values = {session: self.scripts[session].values[self.part] for session in self.sessions}
        for session, place in zip(*(each.data for each in self.order), strict=True):
            yield session, values[session][place]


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


def workload(name: str, sessions: int = SESSIONS, uploads: int | None = None) -> Workload:
    """Simulate this many sessions, a few milliseconds each, and keep their first `uploads`."""
    lane, scripts = Lane.POSITIONS if name == "positions" else Lane.TOUCHES, {}
    for number in range(sessions):
        turn, place = divmod(number, CHEAT_EVERY)
        label = HUMAN if place else CHEATS[lane][turn % len(CHEATS[lane])]
        points = record(lane, label, np.random.default_rng([1, number]), fine=name == "C")
        whole = _CUTS[name](points)
        kept = whole[:uploads]
        ends = number % END_EVERY == 1 and len(kept) == len(whole)
        player, segment = (None, None) if name == "A" else (f"player-{number}", "simulated")
        values = [
            encode_message(each, player=player, segment=segment, end=ends and each is kept[-1])
            for each in kept
        ]
        counts = np.array([len(each) for each in kept])
        scripts[number] = Script(label, points[: counts.sum()].copy(), counts, values, ends)
    return Workload(name, lane, scripts, range(sessions))


def first_points(sessions: range) -> Workload:
    """Sessions that have sent one point so far."""
    points, one = np.zeros((len(sessions), 1), POINT), np.ones(1, np.int64)
    for name in ("t", "x", "y"):
        points[name] = np.random.default_rng([4, ord(name)]).integers(1000, size=points.shape)
    points["type"] = EventType.DRAG
    scripts = (Script(HUMAN, each, one, (encode_message(each),), False) for each in points)
    return Workload("A", Lane.TOUCHES, dict(zip(sessions, scripts, strict=True)), sessions)
