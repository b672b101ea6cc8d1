"""Verify that two sessions' logs hold the same recording, where their fingerprints suggest it."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from detector.interface import DEFAULT_BUDGET
from detector.recording.comparison import MATCH, compare, new_scratch, surprise
from detector.recording.evidence import describe_match
from detector.recording.fingerprints import COARSE, WINDOW, fingerprint
from detector.recording.log import STROKE, Log

INDEXED_SESSIONS = 10_000_000
THRESHOLD = math.log(INDEXED_SESSIONS / DEFAULT_BUDGET)
"""Each session in the index is one more chance of a false match."""


@dataclass(frozen=True)
class Match:
    """Two passages whose strokes correspond one to one. `score` is a surprise, in nats.

    If they are `resent`, their times are identical: that is one upload, and its score is zero.
    """

    ours: Log
    theirs: Log
    score: float
    resent: bool

    def swapped(self) -> "Match":
        return Match(self.theirs, self.ours, self.score, self.resent)

    def evidence(self) -> dict[str, Any]:
        """With ours as the copy."""
        return describe_match(self.theirs, self.ours, looped=False)


def verify(ours: Log, theirs: Log, seeds: Iterable[tuple[int, int]]) -> Match | None:
    """The best match at `seeds`: where a window starts in each log, from its first stroke."""
    scratch, found, best = new_scratch(), np.zeros(1, MATCH), None
    for own, other in seeds:
        compare(theirs.strokes, ours.strokes, own - other, (own, own + WINDOW), scratch, found[0])
        odds, start, stop, lag, resent = found.item(0)
        if resent or (odds and (best is None or surprise(odds) > best.score)):
            passage = Log(ours.strokes[start:stop], ours.first + start)
            source = Log(theirs.strokes[start - lag : stop - lag], theirs.first + start - lag)
            best = Match(passage, source, float(surprise(odds)), bool(resent))
            if resent:
                break
    return best


def common_windows(ours: Log, theirs: Log) -> Iterator[tuple[int, int]]:
    """The seeds that an index would give for these two logs: one for each offset between them."""
    own, other = fingerprint(ours), fingerprint(theirs)
    keys = dict(zip(other.keys(COARSE).tolist(), other.starts.tolist(), strict=True))
    lags = set()
    for start, probes in zip(own.starts.tolist(), own.probes(COARSE).tolist(), strict=True):
        for key in keys.keys() & probes:
            if (lag := start - keys[key]) not in lags:
                lags.add(lag)
                yield start, keys[key]


def compile_matching() -> None:
    """Have the kernels ready, so that no transaction waits for them."""
    log = Log(np.zeros(WINDOW, STROKE))
    verify(log, log, [(0, 0), *common_windows(log, log)])
    Match(log, log, 0, False).evidence()
