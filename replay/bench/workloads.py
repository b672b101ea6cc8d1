"""The benchmark's input, real or simulated, with its sessions interleaved."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from detector.files import read_recordings
from detector.points import ACTIONS, EVENT_TYPES, HUMAN, POINT, EventType, Points, Recording
from replay.data import arena
from replay.data.simulator import play
from replay.playback.traffic import CHEATS
from streams.lanes import Lane
from streams.messages import encode_message

SESSIONS = {"A": 10_000, "B": 10_000, "C": 2500, "positions": 2500}
EVENTS, FINE_EVENTS = 121, 41
"""Sessions hold whole windows, so that a point costs as many looks as in an endless session."""
CHEAT_EVERY = 7
"""About as many cheats to a point as in Battle, where one longer session in five is a cheat."""
END_EVERY = 4
UPLOAD = 25
LONGEST_REAL = 4096
"""A real session with more points is cut into equal parts, so that thousands are open at once."""
REAL, REAL_UPLOADS = "real", "real_uploads"
_WORDS: dict[str, Mapping[str, int]] = {"action": ACTIONS, "type": EVENT_TYPES}

Rng = np.random.Generator
Integers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Script:
    """What one session sends. Message `i` holds the next `counts[i]` points."""

    label: str | None
    points: Points
    counts: Integers
    values: Sequence[bytes]
    """No value says `end`. That is added to the last one as it is sent."""
    ends: bool

    @property
    def uploads(self) -> list[Points]:
        return np.split(self.points, self.counts.cumsum()[:-1])


@dataclass(frozen=True)
class Workload:
    """Each of `sessions` sends the messages in `part` of its script.

    Past the last script they are used again. A worker compares no session with another.
    """

    name: str
    lane: Lane
    scripts: Sequence[Script] = field(repr=False)
    sessions: range
    part: slice = field(default_factory=lambda: slice(None))
    lap: Literal["first", "later"] | None = None
    """In laps, sessions start and end at a steady rate. Each runs on into the next lap."""

    def of(self, sessions: range, part: slice = slice(None)) -> Self:
        return replace(self, sessions=sessions, part=part)

    def ended(self) -> Self:
        """The same, but every session ends, so that it can all be sent again."""
        return replace(self, scripts=[replace(each, ends=True) for each in self.scripts])

    def in_laps(self) -> tuple[Self, Self]:
        """A first lap, which opens the sessions, and one that can follow it again and again."""
        return replace(ended := self.ended(), lap="first"), replace(ended, lap="later")

    def script(self, session: int) -> Script:
        return self.scripts[session % len(self.scripts)]

    @cached_property
    def points(self) -> int:
        return sum(int(self.script(n).counts[self.part].sum()) for n in self.sessions)

    @property
    def pace(self) -> float:
        """The points that a player sends in a second."""
        times = [script.points["t"] for script in self.scripts]
        return float(1000 * sum(map(len, times)) / sum(map(np.ptp, times)))

    @cached_property
    def order(self) -> tuple[Integers, Integers]:
        """Each message's session and its place in that session's `part`, in the order sent.

        Sessions start at different times, so their looks do not all fall together.
        """
        counts = np.array([len(self.script(n).counts[self.part]) for n in self.sessions])
        owners = np.repeat(np.arange(len(counts)), counts)
        places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        starts = np.random.default_rng(0).uniform(0, 1 if self.lap else 0.5, len(counts))
        times = starts[owners] + places / counts[owners]
        order = np.argsort(times % 1 if self.lap else times, kind="stable")
        if self.lap == "first":
            order = order[times[order] < 1]
        return owners[order] + self.sessions.start, places[order]

    def messages(self) -> Iterator[tuple[int, bytes]]:
        """Yield the session and the value of every message, in the order in which they are sent."""
        values = [
            [*each.values[:-1], each.values[-1][:-1] + b',"end":true}'][self.part]
            if each.ends
            else each.values[self.part]
            for each in self.scripts
        ]
        sessions, places = self.order
        scripts = sessions % len(values)
        for session, script, place in zip(sessions.data, scripts.data, places.data, strict=True):
            yield session, values[script][place]


def record(lane: Lane, label: str, rng: Rng, fine: bool = False) -> Points:
    """One session, sampled as Battle is or, if `fine`, at 60 to 120 Hz."""
    if lane is Lane.POSITIONS:
        return arena.play(label, 40, rng, tick_ms=100)
    if fine:
        return play(label, FINE_EVENTS, rng, period=1000 / rng.choice([60, 90, 120])).points()
    return play(label, EVENTS, rng).points(typed=True)


def workload(name: str, sessions: int, points: int | None = None) -> Workload:
    """Simulate this many sessions, and keep only their first `points` if that is given."""
    lane, scripts = Lane.POSITIONS if name == "positions" else Lane.TOUCHES, []
    for number in range(sessions):
        label, whole = _simulated(lane, name == "C", number)
        names = {} if name == "A" else {"player": f"player-{number}", "segment": "simulated"}
        ends = number % END_EVERY == 1 and points is None
        scripts.append(_script(name, label, whole[:points], ends, names))
    return Workload(name, lane, scripts, range(sessions))


def real_workload(name: str, data: Path, share: float = 1) -> Workload:
    scripts = [
        _script(name, each.label, each.points, number % END_EVERY == 1, {"player": each.player})
        for number, each in enumerate(real_sessions(data)[:: round(1 / min(share, 1))])
    ]
    return Workload(name, Lane.TOUCHES, scripts, range(len(scripts)))


def uploaded(recordings: Sequence[Recording]) -> Workload:
    """These sessions in B's uploads, each with its end."""
    scripts = [_script("B", e.label, e.points, True, {"player": e.player}) for e in recordings]
    return Workload("B", Lane.TOUCHES, scripts, range(len(scripts)))


@cache
def real_sessions(data: Path) -> list[Recording]:
    """Every point of the sets of touches in `data`, once."""
    files = (path for path in sorted(data.glob("*.parquet")) if path.stem != "arena")
    return [
        replace(each, session=f"{each.session}-{number}", points=part)
        for path in files
        for each in read_recordings(path)
        for number, part in enumerate(
            np.array_split(each.points, -(-len(each.points) // LONGEST_REAL))
        )
    ]


def first_points(sessions: range) -> Workload:
    """Sessions that have sent one point so far."""
    points = np.zeros((1000, 1), POINT)
    for name in ("t", "x", "y"):
        points[name] = np.random.default_rng([4, ord(name)]).integers(1000, size=points.shape)
    points["type"] = EventType.DRAG
    scripts = [_script("A", HUMAN, each, False, {}) for each in points]
    return Workload("A", Lane.TOUCHES, scripts, sessions)


@cache
def _simulated(lane: Lane, fine: bool, number: int) -> tuple[str, Points]:
    turn, place = divmod(number, CHEAT_EVERY)
    label = HUMAN if place else CHEATS[lane][turn % len(CHEATS[lane])]
    return label, record(lane, label, np.random.default_rng([1, number]), fine)


def _script(
    name: str, label: str | None, points: Points, ends: bool, names: dict[str, Any]
) -> Script:
    if name in ("A", REAL):
        return Script(label, points, np.ones(len(points), np.int64), _singly(points, names), ends)
    uploads = np.split(points, _CUTS[name](points))
    values = [encode_message(each, **names) for each in uploads]
    return Script(label, points, np.array([len(each) for each in uploads]), values, ends)


def _singly(points: Points, names: dict[str, Any]) -> list[bytes]:
    """What `encode_message` makes of each touch alone, several times as fast."""
    rows = [{"t": t, "x": x, "y": y, **names} for t, x, y in points[["t", "x", "y"]].tolist()]
    for key in ("pointer", "action", "type"):
        words = {int(code): word for word, code in _WORDS.get(key, {}).items()}
        for row, code in zip(rows, points[key].tolist(), strict=True):
            if code:
                row[key] = words.get(code, code)
    return msgspec.json.Encoder().encode_lines(rows).splitlines()


def _by_second(points: Points) -> Integers:
    return np.flatnonzero(np.diff(np.maximum.accumulate(points["t"]) // 1000)) + 1


_CUTS: dict[str, Callable[[Points], Integers]] = {
    "B": lambda points: np.arange(UPLOAD, len(points), UPLOAD),
    **dict.fromkeys(("C", "positions", REAL_UPLOADS), _by_second),
}
