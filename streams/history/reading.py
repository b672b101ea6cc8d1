"""Reading the history."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from msgspec.structs import replace

from detector.core.sketches import Sketch
from streams.history.database import Database, chunks
from streams.history.summary import SessionFacts
from streams.history.tables import (
    ALERT_OF_SESSION,
    alerts,
    evidence,
    excerpts,
    offsets,
    sessions,
    summaries,
)
from streams.lanes import Lane
from streams.messages import Alert, decode_alert
from streams.patterns.records import player_hash

PAGE = 4000
_PRIME, _MULTIPLIER = 2**31 - 1, 1_327_217_885
"""Their ratio is the golden one, which spreads any run of ids evenly."""
_FACTS = ("id", *SessionFacts.__struct_fields__)
_Conditions = list[sa.ColumnElement[bool]]


@dataclass(frozen=True, kw_only=True)
class Where:
    """Which sessions or alerts. None means any. Each collection holds up to 30,000."""

    lane: Lane | None = None
    since: int | None = None
    until: int | None = None
    """Milliseconds since the epoch, of an alert or of a session's latest message."""
    players: Collection[str] | None = None
    sessions: Collection[str] | None = None
    segment: str | None = None
    """Empty for those that name none."""
    ids: Collection[int] | None = None
    """This and the rest choose among sessions only."""
    judged: bool | None = None
    alerted: bool | None = None
    """Whether it drew any alert, be it in shadow or retracted since."""


ANY = Where()


class StoredSession(SessionFacts, kw_only=True, frozen=True, gc=False):
    """A session as of its latest summary."""

    id: int


class StoredAlert(NamedTuple):
    alert: Alert
    retraction: Alert | None


class Page(NamedTuple):
    """Summaries: their ids, their sessions' ids and their sketches."""

    ids: Sequence[int]
    session_ids: Sequence[int]
    sketches: list[Sketch]


class History:
    """Use it as a context manager. Methods raise DatabaseError."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def count(self, where: Where = ANY) -> int:
        query = sa.select(sa.func.count()).select_from(sessions).where(*_of_sessions(where))
        with self.database.read() as db:
            return db.execute(query).scalar_one()

    def sessions(self, where: Where = ANY, limit: int | None = None) -> list[StoredSession]:
        """The newest first."""
        return [each for page in self.pages(where, limit) for each in page]

    def sample(self, where: Where, most: int) -> list[StoredSession]:
        """An even draw of up to `most`. The same sessions give the same draw."""
        shuffled = (sessions.c.id % _PRIME) * sa.literal(_MULTIPLIER, sa.BigInteger) % _PRIME
        query = sa.select(*sessions.c[_FACTS]).where(*_of_sessions(where)).order_by(shuffled)
        return [stored_session(row) for rows in self._pages(query.limit(most)) for row in rows]

    def pages(self, where: Where = ANY, limit: int | None = None) -> Iterator[list[StoredSession]]:
        """The same, some thousands at a time."""
        query = sa.select(*sessions.c[_FACTS]).where(*_of_sessions(where)).limit(limit)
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
        query = query.where(sa.func.length(summaries.c.embedding) > 0, *_of_summaries(where))
        for rows in self._pages(query):
            ids, session_ids, embeddings, found = zip(*rows, strict=True)
            yield Page(ids, session_ids, list(map(Sketch, embeddings, (e or b"" for e in found))))

    def alerts(
        self, where: Where = ANY, limit: int | None = None, evidence: bool = False
    ) -> list[StoredAlert]:
        """Of the alert and shadow topics, the newest first. Evidence is tens of KB an alert."""
        query = _ALERTS.where(*_of_both(alerts, where)).limit(limit)
        pages = self._pages(query.order_by(alerts.c.time.desc(), alerts.c.number.desc()), 200)
        return [stored_alert(row.alert, row.retraction, evidence) for rows in pages for row in rows]

    def current_at(self) -> int:
        """The time up to which the indexers are known to have read everything; 0 if never."""
        with self.database.read() as db:
            return db.scalar(sa.select(sa.func.min(offsets.c.current_at))) or 0

    def _pages(self, query: sa.Select[Any], size: int = PAGE) -> Iterator[Sequence[sa.Row[Any]]]:
        with self.database.read() as db:
            yield from db.execute(query.execution_options(yield_per=size)).partitions()


_ALERTS = sa.select(evidence.c.alert, evidence.c.retraction).join_from(alerts, evidence)


def stored_session(row: sa.Row[Any]) -> StoredSession:
    """From a row that has the columns of `sessions`."""
    fields = {name: row._mapping[name] for name in _FACTS}
    fields.update(lane=Lane(fields["lane"]), alerted=tuple(fields["alerted"].splitlines()))
    return StoredSession(**fields)


def stored_alert(alert: bytes, retraction: bytes | None, whole: bool = True) -> StoredAlert:
    """From the columns of `evidence`. Unless it is `whole`, only the reasons are kept of that."""
    raised = decode_alert(zlib.decompress(alert))
    if not whole:
        raised = replace(raised, evidence={"reasons": raised.evidence.get("reasons", [])})
    return StoredAlert(raised, decode_alert(zlib.decompress(retraction)) if retraction else None)


def _of_any(table: sa.Table, where: Where) -> _Conditions:
    found: _Conditions = []
    if where.lane is not None:
        found.append(table.c.lane == where.lane.value)
    if where.since is not None:
        found.append(table.c.time >= where.since)
    if where.until is not None:
        found.append(table.c.time < where.until)
    return found


def _of_both(table: sa.Table, where: Where) -> _Conditions:
    found = _of_any(table, where)
    if where.players is not None:
        found.append(table.c.owner.in_([player_hash(each) for each in where.players]))
    if where.sessions is not None:
        found.append(table.c.session.in_(list(where.sessions)))
    if where.segment is not None:
        found.append(sa.func.coalesce(table.c.segment, "") == where.segment)
    return found


def _of_sessions(where: Where) -> _Conditions:
    found = _of_both(sessions, where)
    if where.ids is not None:
        found.append(sessions.c.id.in_(list(where.ids)))
    if where.judged is not None:
        found.append(sessions.c.unjudged.is_(None) == where.judged)
    if where.alerted is not None:
        alerted = (sessions.c.alerted != "") | sa.exists().where(ALERT_OF_SESSION)
        found.append(alerted if where.alerted else ~alerted)
    return found


def _of_summaries(where: Where) -> _Conditions:
    found = _of_any(summaries, where)
    rest = Where(**vars(where) | {"lane": None, "since": None, "until": None})
    if conditions := _of_sessions(rest):
        found.append(summaries.c.session_id.in_(sa.select(sessions.c.id).where(*conditions)))
    return found
