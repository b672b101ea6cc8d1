"""Gathering what the history holds against a subject, and for them."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from streams.cases import strength
from streams.cases.changes import Figures, PatternVersion, Subject
from streams.cases.store import Case
from streams.cases.tables import cases, joined
from streams.history.queries import StoredAlert, stored_alert
from streams.history.tables import alerts, evidence, sessions
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog

MOST_ALERTS, MOST_SESSIONS, _MOST_PATTERNS = 10_000, 2000, 8
"""Of one subject, the latest are weighed. A decision's record holds its alerts' ids."""
_HELD_BACK = math.ceil(1000 * strength.TIERS["high"]) / 1000
"""A segment's strength is just in the top tier, as its players go unwatched until it is decided."""
Row = sa.Row[*tuple[Any, ...]]
_SCORED = ("lane", "segment", "model", "started")
_JUDGED = ("pattern", "pattern_version", "reference_version", "surprise")


class Sign(NamedTuple):
    """One session, or short ones that were judged together."""

    surprise: float
    started: int
    pattern: str | None
    sessions: int = 1
    flagged: bool = False


@dataclass(frozen=True)
class Evidence:
    figures: Figures
    standing: list[Row]
    """The alerts that a decision covers, the latest first."""
    retracted: list[Row]
    signs: list[Sign]

    def strength_since(self, time: int) -> float:
        return strength.strength([each.surprise for each in self.signs if each.started > time])


def of_subject(table: sa.Table, subject: Subject) -> sa.ColumnElement[bool]:
    """Chooses a subject's rows of `sessions` or `alerts`."""
    if subject.kind == "player":
        return table.c.owner == records.player_hash(subject.name)
    if subject.kind == "session":
        return (table.c.session == subject.name) & table.c.player.is_(None)
    return (table.c.segment == subject.name) & (table.c.shadow == "drift")


def versions_of(rows: list[Row]) -> tuple[PatternVersion, ...]:
    found = {PatternVersion(Lane(r.lane), r.pattern, r.pattern_version) for r in rows}
    return tuple(sorted(found))


def whole_alert(db: sa.Connection, row: Row) -> StoredAlert:
    query = sa.select(*evidence.c["alert", "retraction"]).filter_by(number=row.number)
    stored = db.execute(query).one()
    return stored_alert(stored.alert, stored.retraction, whole=False)


class Gatherer:
    """For the length of one transaction."""

    def __init__(self, db: sa.Connection, catalog: Catalog) -> None:
        self._db, self._catalog = db, catalog
        self._held: dict[str, int] = {}
        self._withdrawn = {(w.path, v) for w in catalog.withdrawals.values() for v in w.versions}

    def gather(self, case: Case) -> Evidence:
        subject = case.subject
        query = sa.select(alerts).where(of_subject(alerts, subject)).order_by(alerts.c.time.desc())
        rows = self._db.execute(query.limit(MOST_ALERTS)).all()
        own = [each for each in rows if subject.kind == "segment" or each.shadow is None]
        standing = [each for each in own if each.retracted is None]
        if subject.kind == "segment":
            flagged = {(each.lane, each.session): each for each in standing}.values()
            signs = [Sign(0, each.time, each.pattern, flagged=True) for each in flagged]
            value = _HELD_BACK
        else:
            cleared = case.decided if case.verdict == "cleared" else -1
            signs = [s for s in self._signs(subject, rows) if s.flagged or s.started > cleared]
            value = round(strength.strength([each.surprise for each in signs]), 3)
        faint = (each.pattern for each in signs if each.surprise >= strength.FAINT)
        patterns = Counter([each.pattern for each in standing] or filter(None, faint))
        figures = Figures(
            strength=value,
            tier=strength.tier_of(value),
            sessions=sum(each.sessions for each in signs),
            flagged=sum(each.flagged for each in signs),
            alerts=len(standing),
            patterns=tuple(name for name, _ in patterns.most_common(_MOST_PATTERNS)),
            summary=self._summary(subject, standing, signs),
            as_of=max((max(each.time, each.retracted or 0) for each in own), default=0),
        )
        return Evidence(figures, standing, [r for r in own if r.retracted is not None], signs)

    def _signs(self, subject: Subject, raised: Any) -> list[Sign]:
        """A session whose alerts are all retracted or in shadow says nothing either way."""
        columns = sessions.c[(*_SCORED, *_JUDGED, "session", "opened", "last", "ended")]
        query = sa.select(*columns).where(of_subject(sessions, subject))
        played = self._db.execute(query.order_by(sessions.c.time.desc()).limit(MOST_SESSIONS)).all()
        by_name, signs = defaultdict(list), []
        for each in raised:
            if each.shadow != "trial":
                by_name[each.lane, each.session].append(each)
        for row in played:
            left = by_name[row.lane, row.session]
            its = [
                a
                for a in left
                if row.opened <= a.offset and (a.offset <= row.last or not row.ended)
            ]
            left[:] = [each for each in left if each not in its]
            if its:
                signs += _flagged(its, row.surprise if self._counts(row) else None)
            elif self._counts(row):
                signs.append(Sign(row.surprise, row.started, row.pattern))
        # An alert may come before its session's summary, or outlive it.
        oldest = played[-1].started if len(played) == MOST_SESSIONS else 0
        for left in by_name.values():
            signs += _flagged([each for each in left if each.time >= oldest])
        return signs + self._joined(subject)

    def _joined(self, subject: Subject) -> list[Sign]:
        if subject.kind != "player":
            return []
        query = sa.select(*sessions.c[_SCORED], *joined.c[(*_JUDGED, "sessions")])
        query = query.join_from(joined, sessions).where(of_subject(joined, subject))
        rows = self._db.execute(query.order_by(joined.c.last.desc()).limit(MOST_SESSIONS))
        return [Sign(r.surprise, r.started, r.pattern, r.sessions) for r in rows if self._counts(r)]

    def _counts(self, row: Row) -> bool:
        """A score does not count if its head has been taken back, or its segment had drifted."""
        if row.surprise is None:
            return False
        path = records.patterns(row.lane) + (row.pattern or "")
        basis = {
            (path, row.pattern_version),
            (records.references(row.lane) + row.model, row.reference_version),
        }
        pointer = self._catalog.pointers.get(path)
        taken_back = basis & self._withdrawn or (pointer and pointer.live is None)
        if taken_back and row.surprise >= 0:  # An ordinary score was ordinary by every head.
            return False
        return not row.segment or bool(row.reference_version > self._held_under(row.segment))

    def _held_under(self, segment: str) -> int:
        """The latest reference under which a segment was held back, unless it proved a farm."""
        if segment not in self._held:
            subject, self._held[segment] = Subject("segment", segment), -1
            state = self._db.scalar(sa.select(cases.c.state).filter_by(id=subject.id))
            if state not in (None, "confirmed"):
                query = sa.select(alerts.c.reference_version).where(of_subject(alerts, subject))
                latest = self._db.scalar(query.order_by(alerts.c.time.desc()).limit(1))
                self._held[segment] = -1 if latest is None else latest
        return self._held[segment]

    def _summary(self, subject: Subject, standing: list[Row], signs: list[Sign]) -> str:
        if subject.kind == "segment":
            players = len({each.player or each.session for each in standing})
            return f"the alerts of {players:,} players are held back: a new build, or a farm?"
        if standing:
            clearest = max(standing, key=lambda each: each.score - each.threshold)
            reasons = whole_alert(self._db, clearest).alert.evidence["reasons"]
            return str(reasons[0])[:300] if isinstance(reasons, list) and reasons else ""
        faint = [each for each in signs if each.surprise >= strength.FAINT]
        count = sum(each.sessions for each in faint)
        if count > len(faint):
            return f"{count:,} sessions look suspect when the short ones are judged together"
        return f"no alert, but faint signs recur in {count:,} sessions" if count else ""


def _flagged(raised: list[Row], whole: float | None = None) -> list[Sign]:
    """An alert has the score at which it was raised; the `whole` session may have gone further."""
    if not (standing := [r for r in raised if r.retracted is None and r.shadow is None]):
        return []
    reached = max(strength.surprise(each.score, each.threshold) for each in standing)
    return [Sign(max(reached, whole or 0), standing[0].time, standing[0].pattern, flagged=True)]
