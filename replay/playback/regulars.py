"""Simulated players who come back, so that a reviewer's cases hold more than one session each."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

from detector.interface import RECORDING
from detector.points import HUMAN, POINT
from replay.playback.spool import Entry

_SESSIONS, _MIXED_EVERY = (3, 1, 6, 2, 1, 4), 3
_BRIEF_LABEL, _BRIEF_POINTS, _BRIEF_SESSIONS = "auto-clicker", 12, 24


def as_regulars(traffic: Sequence[Entry]) -> Iterator[Entry]:
    """Give each account a few sessions of one kind. Every third cheat also plays honestly."""
    sizes, cheats = cycle(_SESSIONS), 0
    owed: dict[str | None, deque[str]] = defaultdict(deque)
    for entry in traffic:
        if entry.label == RECORDING:  # A farm needs its many accounts.
            yield entry
            continue
        if not owed[entry.label]:
            owed[entry.label] += [entry.player] * next(sizes)
            cheats += entry.label != HUMAN
            if entry.label != HUMAN and cheats % _MIXED_EVERY == 0:
                owed[HUMAN] += [entry.player] * 2 * next(sizes)
        yield replace(entry, player=owed[entry.label].popleft())


def cut_short(traffic: Sequence[Entry]) -> list[Entry]:
    """A further account, whose cheat ends each session before it can be judged."""
    pieces = (
        replace(
            entry,
            session=f"{entry.session}-brief-{start}",
            player="sim-player-brief",
            size=_BRIEF_POINTS,
            offset=entry.offset + start * POINT.itemsize,
        )
        for entry in traffic
        if entry.label == _BRIEF_LABEL
        for start in range(entry.size // 2, entry.size - _BRIEF_POINTS, _BRIEF_POINTS)
    )
    return list(islice(pieces, _BRIEF_SESSIONS))
