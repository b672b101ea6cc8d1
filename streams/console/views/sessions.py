"""Lists of a subject's sessions, for the pages of a case and of a player."""

from typing import Any, Literal

import sqlalchemy as sa

from streams.cases.changes import Subject
from streams.cases.evidence import of_subject
from streams.cases.pages import SIZE, Page, page_of_query
from streams.cases.strength import FAINT
from streams.console.views.context import argument, db
from streams.history.tables import sessions

_KINDS = {
    "suspect": sessions.c.surprise >= FAINT,
    "ordinary": sessions.c.surprise < FAINT,
    "unjudged": sessions.c.unjudged.is_not(None),
}


def listed_sessions(subject: Subject, size: int = SIZE) -> Page[sa.Row[*tuple[Any, ...]]]:
    query = sa.select(sessions).where(of_subject(sessions, subject))
    if kind := argument("sessions_kind", Literal["suspect", "ordinary", "unjudged"]):
        query = query.where(_KINDS[kind])
    if (typed := argument("sessions_q", default="")).strip():
        names = [typed, typed.strip()]
        query = query.where(
            sa.or_(*(c.in_(names) for c in sessions.c["session", "segment", "device"]))
        )
    key = list(sessions.c["time", "id"])
    return page_of_query(db(), query, key, lambda row: row, argument("sessions_cursor"), size)
