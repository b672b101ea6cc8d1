"""Reading the history."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from detector.core.sketches import Sketch, Sketches
from detector.interface import DEFAULT_BUDGET
from streams.history.conditions import ANY, of_sessions, of_summaries
from streams.history.conditions import Where as Where
from streams.history.database import Database, chunks
from streams.history.summary import SessionFacts
from streams.history.tables import excerpts, offsets, sessions, summaries
from streams.lanes import Lane

PAGE = 4000
_PRIME, _MULTIPLIER = 2**31 - 1, 1_327_217_885
"""Their ratio is the golden one, which spreads any run of ids evenly."""
_FACTS = ("id", *SessionFacts.__struct_fields__)


class StoredSession(SessionFacts, kw_only=True, frozen=True, gc=False):
    """A session as of its latest summary."""

    id: int


class Page(NamedTuple):
    """Summaries: their ids, their sessions' ids and their sketches."""

    ids: Sequence[int]
    session_ids: Sequence[int]
    sketches: Sequence[Sketch]


class History:
    """Use it as a context manager. Methods raise DatabaseError."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def count(self, where: Where = ANY) -> int:
        query = sa.select(sa.func.count()).select_from(sessions).where(*of_sessions(where))
        with self.database.read() as db:
            return db.execute(query).scalar_one()

    def sessions(self, where: Where = ANY, limit: int | None = None) -> list[StoredSession]:
        """The newest first."""
        return [each for page in self.pages(where, limit) for each in page]

    def sample(self, where: Where, most: int) -> list[StoredSession]:
        """An even draw of up to `most`. The same sessions give the same draw."""
        shuffled = (sessions.c.id % _PRIME) * sa.literal(_MULTIPLIER, sa.BigInteger) % _PRIME
        query = sa.select(*sessions.c[_FACTS]).where(*of_sessions(where)).order_by(shuffled)
        return [stored_session(row) for rows in self._pages(query.limit(most)) for row in rows]

    def pages(self, where: Where = ANY, limit: int | None = None) -> Iterator[list[StoredSession]]:
        """The same, some thousands at a time."""
        query = sa.select(*sessions.c[_FACTS]).where(*of_sessions(where)).limit(limit)
        for rows in self._pages(query.order_by(sessions.c.time.desc(), sessions.c.id.desc())):
            yield list(map(stored_session, rows))

    def sketches(self, chosen: Sequence[StoredSession]) -> list[Sketch]:
        """Each session's latest, with its excerpt. It is empty if the session is gone by now."""
        found: dict[int, tuple[bytes, bytes]] = {}
        columns = summaries.c.session_id, summaries.c.embedding, excerpts.c.excerpt
        query = sa.select(*columns).join_from(summaries, excerpts)
        latest = sa.select(sa.func.max(summaries.c.id)).group_by(summaries.c.session_id)
        with self.database.read() as db:
            for some in chunks(each.id for each in chosen):
                theirs = latest.where(summaries.c.session_id.in_(some)).correlate(None)
                for row in db.execute(query.where(summaries.c.id.in_(theirs))):
                    found[row.session_id] = row.embedding, row.excerpt
        return [
            Sketch(*found.get(each.id, (b"", b"")), each.session, each.player or "")
            for each in chosen
        ]

    def scan(self, where: Where, model: str | None) -> Iterator[Page]:
        """Every summary that a head can score, in no order. A long session has several.

        Only a sketch that `model` did not encode has its excerpt, and no sketch has names.
        """
        # A subquery is run only for the rows that need it, where a join would read every excerpt.
        excerpt = sa.select(excerpts.c.excerpt).where(excerpts.c.id == summaries.c.id)
        needed = sa.case((summaries.c.model != (model or ""), excerpt.scalar_subquery()))
        query = sa.select(*summaries.c["id", "session_id", "embedding"], needed)
        query = query.where(sa.func.length(summaries.c.embedding) > 0, *of_summaries(where))
        for rows in self._pages(query):
            ids, session_ids, embeddings, found = zip(*rows, strict=True)
            yield Page(ids, session_ids, Sketches(embeddings, found))

    def budget(self, lane: Lane) -> float:
        """The budget of the worker that judged the lane's latest session."""
        logarithm = sessions.c.score - sessions.c.threshold - sessions.c.surprise
        query = sa.select(logarithm).where(sessions.c.lane == lane.value, logarithm.is_not(None))
        with self.database.read() as db:
            found = db.scalar(query.order_by(sessions.c.time.desc()).limit(1))
        return DEFAULT_BUDGET if found is None else math.exp(found)

    def current_at(self) -> int:
        """The time up to which the indexers are known to have read everything; 0 if never."""
        with self.database.read() as db:
            return db.scalar(sa.select(sa.func.min(offsets.c.current_at))) or 0

    def _pages(self, query: sa.Select[Any]) -> Iterator[Sequence[sa.Row[Any]]]:
        with self.database.read() as db:
            yield from db.execute(query.execution_options(yield_per=PAGE)).partitions()


def stored_session(row: sa.Row[Any]) -> StoredSession:
    """From a row that has the columns of `sessions`."""
    fields = {name: row._mapping[name] for name in _FACTS}
    fields.update(lane=Lane(fields["lane"]), alerted=tuple(fields["alerted"].splitlines()))
    return StoredSession(**fields)
