"""The sessions that clusters are made of: those of an alert, and stored ones that drew none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from detector.core.sketches import Play, Sketch
from detector.points import Points
from streams.alerts.findings import Finding
from streams.history.findings import find, with_evidence
from streams.history.queries import History, StoredSession, Where
from streams.history.tables import LIVE, alerts
from streams.lanes import Lane
from streams.patterns import records

_STORED = "session-"


@dataclass(frozen=True, eq=False)
class Member:
    """`id` is its alert's, or else names its row of `sessions`, which is `number`."""

    id: str
    lane: Lane
    session: str
    player: str | None
    segment: str | None
    time: int
    reasons: Sequence[str]
    source: Finding | Sketch
    number: int | None = None

    @classmethod
    def alerted(cls, finding: Finding) -> Self:
        alert = finding.alert
        names = alert.session, alert.player, alert.segment
        return cls(alert.id, alert.lane, *names, alert.time, finding.reasons, finding)

    @classmethod
    def stored(cls, row: StoredSession, sketch: Sketch, reasons: Sequence[str] = ()) -> Self:
        names = row.session, row.player, row.segment
        return cls(f"{_STORED}{row.id}", row.lane, *names, row.time, reasons, sketch, row.id)

    def points(self) -> Points:
        return self.source.points()

    def example(self) -> Play:
        return self.source.example() if isinstance(self.source, Finding) else self.source

    @cached_property
    def digest(self) -> str:
        """The name that its blob has, if it becomes an example."""
        if isinstance(self.source, Finding):
            return self.source.digest
        return records.digest(records.pack_example(self.source))


def find_members(history: History, ids: Collection[str]) -> list[Member]:
    """Those that are still stored, and whose alerts stand."""
    with history.database.read() as db:
        found = list(map(Member.alerted, with_evidence(db, find(db, alerts.c.id.in_(ids), LIVE))))
    digits = (each.removeprefix(_STORED) for each in ids if each.startswith(_STORED))
    rows = history.sessions(Where(ids=[int(n) for n in digits if n.isdecimal() and len(n) < 18]))
    return found + list(map(Member.stored, rows, history.sketches(rows)))
