"""The index of fingerprints: look a log up, verify the best candidates, and add it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from detector.recording.fingerprints import COARSE, FINE, fingerprint
from detector.recording.log import Log
from detector.recording.matching import Match, verify
from streams.farms.tables import fingerprints, stroke_logs
from streams.history.arrivals import arrived_by
from streams.history.database import chunks
from streams.history.tables import sessions

BUCKET = 8
"""Logs under one key. This bounds a lookup, however many sessions hold the same play."""
_CROWDED = BUCKET // 2
"""A key with this many logs may once have been full, so finer keys are looked up too."""
_CANDIDATES = 16

_ROWS = sa.select(fingerprints).where(fingerprints.c.key.in_(sa.bindparam("keys")))
_LOGS = (
    sa.select(stroke_logs, *sessions.c["key", "owner"])
    .join(sessions)
    .where(stroke_logs.c.id.in_(sa.bindparam("ids")))
)


@dataclass(frozen=True)
class StoredLog:
    """A row of `stroke_logs`, with its session's key and owner."""

    id: int
    session_id: int
    time: int
    last: int
    events: int
    log: Log
    arrivals: bytes | None
    key: bytes
    owner: str | None

    @classmethod
    def read(cls, db: sa.Connection, ids: Iterable[int]) -> list[Self]:
        rows = db.execute(_LOGS, {"ids": list(ids)})
        fields = [row._asdict() for row in rows]
        return [cls(log=Log.from_bytes(each.pop("log")), **each) for each in fields]

    def order(self, passage: Log) -> tuple[int, bytes]:
        """Sorts sessions by when the middle of a passage arrived in each.

        Its start can reach into earlier play by chance, and its end may be marked much later.
        """
        events = self.events * (passage.first + passage.stop) // max(2 * self.log.stop, 1)
        return arrived_by(self.arrivals or b"", events, self.time), self.key


@dataclass(frozen=True)
class Lookup:
    """`matches` are with other sessions, at any score. `keys` are its own that are not full."""

    matches: list[tuple[StoredLog, Match]]
    keys: dict[int, int]


def look_up(db: sa.Connection, log: Log, session_id: int | None = None) -> Lookup:
    prints, keys = fingerprint(log), {}
    votes: dict[tuple[int, int], float] = defaultdict(float)
    starts: dict[tuple[int, int], int] = {}
    for bits in (COARSE, FINE):
        probes, windows = prints.probes(bits), prints.starts.tolist()
        buckets = _buckets(db, np.unique(probes).tolist())
        crowded = np.zeros(len(windows), bool)
        for window, (start, row) in enumerate(zip(windows, probes.tolist(), strict=True)):
            for bucket in map(buckets.__getitem__, sorted(buckets.keys() & row)):
                crowded[window] |= len(bucket) >= _CROWDED
                for log_id, theirs in bucket:
                    # The rarer a key, the more it says.
                    votes[log_id, start - theirs] += (bits / COARSE) ** 4 / len(bucket)
                    starts[log_id, start - theirs] = start
            if len(buckets.get(row[0], ())) < BUCKET:
                keys[row[0]] = start
        if not crowded.any():
            break
        prints = prints.select(crowded)
    seeds = defaultdict(list)
    for (log_id, lag), _ in Counter(votes).most_common(_CANDIDATES):
        seeds[log_id].append((starts[log_id, lag], starts[log_id, lag] - lag))
    others = (
        [each for each in StoredLog.read(db, seeds) if each.session_id != session_id]
        if seeds
        else []
    )
    tried = ((other, verify(log, other.log, seeds[other.id])) for other in others)
    return Lookup([(other, match) for other, match in tried if match], keys)


def add(db: sa.Connection, log_id: int, keys: dict[int, int]) -> None:
    if rows := [{"key": key, "log_id": log_id, "start": start} for key, start in keys.items()]:
        db.execute(sa.insert(fingerprints), rows)


def _buckets(db: sa.Connection, keys: list[int]) -> dict[int, list[tuple[Any, Any]]]:
    found: dict[int, list[tuple[Any, Any]]] = {}
    for some in chunks(keys):
        for key, log_id, start in db.execute(_ROWS, {"keys": some}).all():
            found.setdefault(key, []).append((log_id, start))
    return found
