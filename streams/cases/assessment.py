"""The rules by which evidence opens, updates, reopens and ends a case."""

import sqlalchemy as sa

from streams.cases.activity import DAY
from streams.cases.changes import Action, CaseChange
from streams.cases.evidence import MOST_LISTED, Evidence
from streams.cases.store import Case, decided_alerts
from streams.cases.strength import OPENING, TIERS

_STRONGER = 1.0
"""Faint signs reopen a cleared case only if they are this much stronger than what was cleared."""
_Step = tuple[Action, str] | None


def assess(db: sa.Connection, case: Case, found: Evidence) -> CaseChange | None:
    """The change, if any, that this evidence makes to a case."""
    if 0 < found.figures.as_of < case.published.as_of:
        return None  # Another database wrote the case, and has read further than this one.
    step = _of_segment(case, found) if case.subject.kind == "segment" else _of_play(db, case, found)
    return case.change(step[0], evidence=found.figures, reason=step[1]) if step else None


def _of_segment(case: Case, found: Evidence) -> _Step:
    if case.state == "lapsed":
        return ("opened", "") if found.standing else None
    if case.state == "open":
        gone = case.published.alerts and found.figures.as_of and not found.standing
        return ("lapsed", "none of its alerts is held back any longer") if gone else None
    # Alerts are held back until there is a new reference. The team has a day to publish one.
    still = found.standing and found.standing[0].alert.time > case.decided + DAY
    return ("reopened", "its alerts are still held back") if still else None


def _of_play(db: sa.Connection, case: Case, found: Evidence) -> _Step:
    now, was = found.figures, case.published
    faint = now.strength >= OPENING
    withdrawn = bool(was.alerts and found.retracted and not found.standing)
    if case.state == "lapsed":
        return ("opened", "") if found.standing or faint else None
    if case.state == "open":
        if withdrawn and not faint:
            return "lapsed", "its alerts were retracted"
        more = now.as_of > was.as_of or now.alerts > was.alerts
        return ("updated", "") if more or TIERS[now.tier] > TIERS[was.tier] else None
    new, bar = {each.alert.id for each in found.standing[:MOST_LISTED]}, OPENING
    if case.state == "cleared":
        bar = max(OPENING, case.decided_strength + _STRONGER)
    elif withdrawn:
        return "reopened", "the alerts that were confirmed have been retracted"
    else:
        new -= decided_alerts(db, case.id)
    if new:
        return "reopened", f"new alerts: {len(new):,}"
    if found.strength_since(case.decided) >= bar:
        return "reopened", "faint signs recur in the sessions since it was decided"
    return None
