"""Lists of a subject's sessions, for the pages of a case and of a player."""

from typing import Any, Literal

import sqlalchemy as sa

from streams.alerts.findings import Finding
from streams.cases.changes import Subject
from streams.cases.evidence import of_subject
from streams.cases.pages import SIZE, Page, page_of_query
from streams.cases.strength import FAINT
from streams.console.views.context import argument, db
from streams.history.findings import of_sessions
from streams.history.tables import ALERT_OF_SESSION, LIVE, sessions

_ACCUSED = sa.exists().where(ALERT_OF_SESSION, LIVE)
_KINDS = {
    "suspect": _ACCUSED | ((sessions.c.surprise >= FAINT) & ~sa.exists().where(ALERT_OF_SESSION)),
    "ordinary": (sessions.c.surprise < FAINT) & ~_ACCUSED,
    "unjudged": sessions.c.unjudged.is_not(None),
}


def listed_sessions(
    subject: Subject, size: int = SIZE
) -> Page[tuple[sa.Row[*tuple[Any, ...]], list[Finding]]]:
    """Each with its alerts."""
    query = sa.select(sessions).where(of_subject(sessions, subject))
    if kind := argument("sessions_kind", Literal["suspect", "ordinary", "unjudged"]):
        query = query.where(_KINDS[kind])
    if (typed := argument("sessions_q", default="")).strip():
        names = [typed, typed.strip()]
        query = query.where(
            sa.or_(*(c.in_(names) for c in sessions.c["session", "segment", "device"]))
        )
    key = list(sessions.c["time", "id"])
    page = page_of_query(db(), query, key, lambda row: row, argument("sessions_cursor"), size)
    findings = of_sessions(db(), (row.id for row in page.rows))
    return Page([(row, findings[row.id]) for row in page.rows], page.next, page.previous)
