"""The rules by which evidence opens, updates, reopens and ends a case."""

import time

import sqlalchemy as sa

from streams.cases.activity import DAY
from streams.cases.changes import Action, CaseChange
from streams.cases.evidence import Evidence, versions_of, whole_alert
from streams.cases.store import Case, decided_alerts
from streams.cases.strength import OPENING, TIERS
from streams.patterns import records
from streams.patterns.catalog import Catalog

_STRONGER = 1.0
"""Faint signs reopen a cleared case only if they are this much stronger than what was cleared."""


def assess(db: sa.Connection, catalog: Catalog, case: Case, found: Evidence) -> CaseChange | None:
    """The change, if any, that this evidence makes to a case."""
    now, was = found.figures, case.published
    if now.as_of < was.as_of and (found.standing or found.retracted):
        return None  # Another database wrote the case, and has read further than this one.
    exempt = catalog.exemptions.get(records.EXEMPT + records.player_hash(case.subject.name))
    watched = case.subject.kind != "segment" and not (exempt and exempt.until > time.time())
    faint = watched and now.strength >= OPENING
    withdrawn = bool(was.alerts and found.retracted and not found.standing)

    def change(action: Action, reason: str = "") -> CaseChange:
        return case.change(action, evidence=now, reason=reason)

    if case.state == "lapsed":
        return change("opened") if found.standing or faint else None
    if withdrawn and case.state != "cleared" and (cleared := _marked_wrong(db, case, found)):
        return cleared
    if case.state == "open":
        if withdrawn and not faint:
            return change("lapsed", "its alerts were retracted")
        grown = (
            now.as_of > was.as_of or now.alerts > was.alerts or TIERS[now.tier] > TIERS[was.tier]
        )
        return change("updated") if grown and case.subject.kind != "segment" else None
    if withdrawn and case.state == "confirmed":
        return change("reopened", "the alerts that were confirmed have been retracted")
    reason = _news(db, case, found, watched)
    return change("reopened", reason) if reason else None


def _news(db: sa.Connection, case: Case, found: Evidence, watched: bool) -> str | None:
    """What a decided case has gained since."""
    if case.subject.kind == "segment":  # Its alerts go on until there is a new reference.
        still = found.standing and found.standing[0].time > case.decided + DAY
        return "its alerts are still held back" if still else None
    if new := {each.id for each in found.standing} - decided_alerts(db, case.id):
        return f"new alerts: {len(new):,}"
    bar = max(OPENING, case.decided_strength + _STRONGER) if case.state == "cleared" else OPENING
    if watched and found.strength_since(case.decided) >= bar:
        return "faint signs recur in the sessions since it was decided"
    return None


def _marked_wrong(db: sa.Connection, case: Case, found: Evidence) -> CaseChange | None:
    """A reviewer who marks the last of a case's alerts wrong has cleared it."""
    since = [each for each in found.retracted if each.retracted >= case.opened]
    if not since:
        return None
    said = whole_alert(db, max(since, key=lambda each: each.retracted)).retraction
    if said is None or said.evidence.get("cleared") is not True:
        return None
    reasons = said.evidence.get("reasons")
    return case.change(
        "cleared",
        author=str(said.evidence.get("author", "")),
        reason=str(reasons[0]) if isinstance(reasons, list) and reasons else "",
        alerts=tuple(each.id for each in since),
        versions=versions_of(since),
    )
