"""Gathering what the history holds against a subject, and for them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from streams.alerts.findings import Finding
from streams.alerts.routing import is_exempt
from streams.cases import strength
from streams.cases.changes import Figures, PatternVersion, Subject
from streams.cases.store import Case
from streams.cases.tables import cases, joined
from streams.history.findings import find, of_sessions, with_evidence
from streams.history.tables import AWAITS_REVIEW, alerts, sessions
from streams.patterns import records
from streams.patterns.catalog import Catalog

MOST_SESSIONS, _MOST_HELD, _MOST_PATTERNS = 2000, 10_000, 8
"""The latest of a player's sessions are weighed, and of a segment's held-back alerts."""
MOST_LISTED = 20_000
"""A decision acts on all of its alerts, but its record has room for only this many ids."""
_HELD_BACK = math.ceil(1000 * strength.TIERS["high"]) / 1000
"""A segment's case ranks just inside the top tier, as none of its players is accused meanwhile."""
Row = sa.Row[*tuple[Any, ...]]
_SCORED = ("lane", "segment", "model", "started", "player")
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
    standing: list[Finding]
    """The live alerts, or a segment's that await review. The latest is first."""
    retracted: list[Finding]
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


def versions_of(findings: Iterable[Finding]) -> tuple[PatternVersion, ...]:
    found = (each.alert for each in findings)
    return tuple(sorted({PatternVersion(a.lane, a.pattern, a.pattern_version) for a in found}))


class Gatherer:
    """Use one for a single database transaction, as it caches what it reads."""

    def __init__(self, db: sa.Connection, catalog: Catalog) -> None:
        self._db, self._catalog = db, catalog
        self._held: dict[str, int] = {}
        self._withdrawn = {(w.path, v) for w in catalog.withdrawals.values() for v in w.versions}

    def gather(self, case: Case, restored: Sequence[Finding] = ()) -> Evidence:
        """`restored` are alerts that this transaction reinstates, as they will then stand."""
        subject, own = case.subject, of_subject(alerts, case.subject)
        if subject.kind == "segment":
            standing = [each for each in restored if each.held_back]
            count = sa.select(sa.func.count()).select_from(alerts).where(own, AWAITS_REVIEW)
            total, retracted = len(standing) + (self._db.scalar(count) or 0), list[Finding]()
            standing += find(self._db, own, AWAITS_REVIEW, latest=_MOST_HELD)[::-1]
            flagged = {(each.alert.lane, each.alert.session): each.alert for each in standing}
            signs = [Sign(0, each.time, each.pattern, flagged=True) for each in flagged.values()]
            value = _HELD_BACK
            as_of = self._db.scalar(sa.select(sa.func.max(alerts.c.time)).where(own))
        else:
            again = {each.number: each for each in restored}
            raised = [again.get(each.number, each) for each in reversed(find(self._db, own))]
            standing = [each for each in raised if each.stands]
            retracted = [each for each in raised if each.retraction and not each.alert.shadow]
            excused = case.decided if case.verdict == "cleared" and not case.undone else -1
            signs = [s for s in self._signs(subject, raised) if s.flagged or s.started > excused]
            value = round(strength.strength([each.surprise for each in signs]), 3)
            total, as_of = len(standing), max((e.changed for e in standing + retracted), default=0)
        faint = (each.pattern for each in signs if each.surprise >= strength.FAINT)
        patterns = Counter([each.alert.pattern for each in standing] or filter(None, faint))
        figures = Figures(
            strength=value,
            tier=strength.tier_of(value),
            sessions=sum(each.sessions for each in signs),
            flagged=sum(each.flagged for each in signs),
            alerts=total,
            patterns=tuple(name for name, _ in patterns.most_common(_MOST_PATTERNS)),
            summary=self._summary(subject, standing, signs),
            as_of=as_of or 0,
        )
        return Evidence(figures, standing, retracted, signs)

    def _signs(self, subject: Subject, raised: Sequence[Finding]) -> list[Sign]:
        """One for each session, except those whose alerts are all retracted or in shadow."""
        columns = sessions.c[
            (*_SCORED, *_JUDGED, "session", "opened", "last", "ended", "id", "alerted")
        ]
        query = sa.select(*columns).where(of_subject(sessions, subject))
        played = self._db.execute(query.order_by(sessions.c.time.desc()).limit(MOST_SESSIONS)).all()
        by_name, signs = defaultdict(list), []
        for each in raised:
            if each.alert.shadow != "trial":
                by_name[each.alert.lane.value, each.alert.session].append(each)
        # An alert names no player if it was raised before its session did.
        unnamed = (r.id for r in played if r.alerted and (r.lane, r.session) not in by_name)
        cleared = {
            n for n, own in of_sessions(self._db, unnamed).items() if any(e.cleared for e in own)
        }
        for row in (each for each in played if each.id not in cleared):
            left = by_name[row.lane, row.session]
            its = [
                a
                for a in left
                if row.opened <= a.alert.offset and (a.alert.offset <= row.last or not row.ended)
            ]
            left[:] = [each for each in left if each not in its]
            if its:
                signs += _flagged(its, row.surprise if self._counts(row) else None)
            elif self._counts(row) and not self._spared(row):
                signs.append(Sign(row.surprise, row.started, row.pattern))
        # An alert may come before its session's summary, or outlive it.
        oldest = played[-1].started if len(played) == MOST_SESSIONS else 0
        for left in by_name.values():
            signs += _flagged([each for each in left if each.alert.time >= oldest])
        return signs + self._joined(subject)

    def _joined(self, subject: Subject) -> list[Sign]:
        if subject.kind != "player":
            return []
        query = sa.select(*sessions.c[_SCORED], *joined.c[(*_JUDGED, "sessions")])
        query = query.join_from(joined, sessions).where(of_subject(joined, subject))
        rows = self._db.execute(query.order_by(joined.c.last.desc()).limit(MOST_SESSIONS))
        counted = (row for row in rows if self._counts(row) and not self._spared(row))
        return [Sign(row.surprise, row.started, row.pattern, row.sessions) for row in counted]

    def _spared(self, row: Row) -> bool:
        """Play that could not have drawn an alert is no faint sign either."""
        return bool(row.surprise >= 0) and is_exempt(self._catalog, row.player, row.started)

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
        if taken_back and row.surprise >= 0:  # A low score still counts: no head was higher.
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

    def _summary(self, subject: Subject, standing: list[Finding], signs: list[Sign]) -> str:
        if subject.kind == "segment":
            players = len({each.alert.player or each.alert.session for each in standing})
            return f"the alerts of {players:,} players are held back: a new build, or a farm?"
        if standing:
            clearest = max(standing, key=lambda each: each.alert.score - each.alert.threshold)
            (loaded,) = with_evidence(self._db, [clearest], trajectories=False)
            return "".join(loaded.reasons[:1])[:300]
        faint = [each for each in signs if each.surprise >= strength.FAINT]
        count = sum(each.sessions for each in faint)
        if count > len(faint):
            return f"{count:,} sessions look suspect when the short ones are judged together"
        return f"no alert, but faint signs recur in {count:,} sessions" if count else ""


def _flagged(raised: list[Finding], whole: float | None = None) -> list[Sign]:
    """The sign of a session with these alerts. `whole` is its surprise by its end, if known."""
    if not (standing := [each.alert for each in raised if each.stands]):
        return []
    reached = max(strength.surprise(each.score, each.threshold) for each in standing)
    return [Sign(max(reached, whole or 0), standing[0].time, standing[0].pattern, flagged=True)]
