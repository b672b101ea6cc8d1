"""Finding cases: the queue, its filters, and search by name."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from streams.cases.changes import Kind, State
from streams.cases.pages import SIZE, Page, page_of_query
from streams.cases.store import Case, fold
from streams.cases.strength import TIERS, Tier
from streams.cases.tables import cases
from streams.history.database import chunks
from streams.history.tables import Name, sessions

_LAST = "\U0010ffff"
_RECENT_SESSIONS = 20_000
_MOST_SORTED = 10_000
"""If a search finds more cases than this, the list is read in its order until a page is full."""


@dataclass(frozen=True, kw_only=True)
class Filter:
    state: State | Literal["any"] = "open"
    kind: Kind | None = None
    tier: Tier | None = None
    pattern: str | None = None
    assignee: str | None = None
    """Empty for the cases that nobody has claimed."""
    search: str = ""
    since: int | None = None
    """Of the last change."""


def list_cases(
    db: sa.Connection, wanted: Filter, cursor: str | None = None, size: int = SIZE
) -> Page[Case]:
    """Open cases come strongest first, and any other list latest first."""
    key = (cases.c.strength if wanted.state == "open" else cases.c.changed, cases.c.id)
    by_name = bool(wanted.search.strip()) and _finds_few(db, wanted.search)
    query = sa.select(cases).where(*_conditions(wanted, by_name))
    return page_of_query(db, query, key, Case.of, cursor, size)


def count_open(db: sa.Connection) -> dict[Tier, int]:
    def count(tier: Tier) -> int:
        query = sa.select(sa.func.count()).where(*_conditions(Filter(tier=tier)))
        return db.execute(query).scalar_one()

    return {tier: count(tier) for tier in TIERS}


def find_cases(db: sa.Connection, ids: Iterable[str]) -> dict[str, Case]:
    queries = (sa.select(cases).where(cases.c.id.in_(some)) for some in chunks(ids))
    return {row.id: Case.of(row) for query in queries for row in db.execute(query)}


def names_like(
    db: sa.Connection, search: str, kind: Kind | None = None, most: int = 200
) -> list[str]:
    """The names of the cases that a search finds, as they are really written."""
    query = sa.select(cases.c.name).where(
        named(search), cases.c.kind == kind if kind else sa.true()
    )
    return list(db.scalars(query.order_by(cases.c.folded).limit(most)))


def recent_players_like(db: sa.Connection, search: str) -> list[str]:
    """As `named` finds them, with a case or not. No index has them, so only the latest are read."""
    whole, start = fold(search), fold(search.strip().removesuffix("*"))
    latest = sa.select(sessions.c.player).order_by(sessions.c.time.desc()).limit(_RECENT_SESSIONS)
    names = ((name, fold(name)) for name in set(db.scalars(latest).all()) if name)
    prefix = start if start != whole else ""
    found = (name for name, each in names if (each.startswith(prefix) if prefix else each == whole))
    return sorted(found)


def search_limit(db: sa.Connection) -> int | None:
    """How many sessions `recent_players_like` reads, if the history holds more than that."""
    older = sa.select(sessions.c.time).order_by(sessions.c.time.desc()).offset(_RECENT_SESSIONS)
    return None if db.scalar(older.limit(1)) is None else _RECENT_SESSIONS


def named(search: str, folded: sa.ColumnElement[str] = cases.c.folded) -> sa.ColumnElement[bool]:
    """The whole name, in any case and spacing. A final * stands for any ending."""
    whole, start = fold(search), fold(search.strip().removesuffix("*"))
    if whole == start or not start:
        return folded == whole
    return folded.between(start, start + _LAST) & folded.startswith(start, autoescape=True)


def _finds_few(db: sa.Connection, search: str) -> bool:
    further = sa.select(cases.c.folded).where(named(search)).offset(_MOST_SORTED)
    return db.scalar(further.limit(1)) is None


def _conditions(wanted: Filter, by_name: bool = False) -> list[sa.ColumnElement[bool]]:
    found: list[sa.ColumnElement[bool]] = []
    if by_name:
        found.append(cases.c.id.in_(sa.select(cases.c.id).where(named(wanted.search))))
    elif wanted.search.strip():
        found.append(named(wanted.search, cases.c.folded + ""))
    if wanted.state != "any":
        # An expression keeps the planner to the index that is in the list's order.
        state = cases.c.state if wanted.state == "open" and not by_name else cases.c.state + ""
        found.append(state == wanted.state)
    if wanted.kind:
        found.append(cases.c.kind == wanted.kind)
    if wanted.tier:
        above = [start for start in TIERS.values() if start > TIERS[wanted.tier]]
        found += [cases.c.strength < min(above)] if above else []
        found += [cases.c.strength >= TIERS[wanted.tier]] if wanted.tier != "low" else []
    if wanted.pattern:
        without = sa.func.replace(cases.c.patterns, sa.literal(f"\n{wanted.pattern}\n", Name), "")
        found.append(without != cases.c.patterns)  # LIKE would ignore case in SQLite alone.
    if wanted.assignee is not None:
        found.append(cases.c.assignee == (wanted.assignee or None))
    if wanted.since is not None:
        found.append(cases.c.changed >= wanted.since)
    return found
