"""Writing summaries and alerts. It is safe to repeat, and never writes what was forgotten."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import sqlalchemy as sa

from streams.history import tables
from streams.history.database import chunks, take_ids
from streams.history.stages import Batch, Stage
from streams.history.summary import SessionFacts, SessionSummary
from streams.messages import Alert
from streams.patterns.records import player_hash, session_hash

Row = dict[str, Any]

_FACTS = SessionFacts.__struct_fields__
_facts = attrgetter(*_FACTS)
_identity = attrgetter("lane", "key", "opened", "started")
_progress = attrgetter("points", "last", "ended")
"""Offsets alone would not do: they start again when the input topic is made anew."""


def store(
    db: sa.Connection,
    summaries: Sequence[SessionSummary],
    alerts: Sequence[Alert],
    stages: Iterable[Stage] = (),
) -> Batch:
    """Store records in a writer's transaction, and hand the stages those that were new."""
    records: list[SessionSummary | Alert] = [*summaries, *alerts]
    owners = {player: owner_of(player) for player in {each.player for each in records}}
    names = {each.session for each in records if each.player is None}
    nameless = {name: session_owner(session_hash(name)) for name in names}
    erased = erased_at(db, [*filter(None, owners.values()), *nameless.values()])

    def forgotten_at(record: SessionSummary | Alert) -> int:
        return erased.get(owners[record.player] or nameless[record.session], -1) if erased else -1

    gone = [each for each in summaries if each.started <= forgotten_at(each)]
    batch = Batch(_store_summaries(db, summaries, owners, set(map(_identity, gone))))
    batch.forgotten = {each.session: forgotten_at(each) for each in gone}
    _store_alerts(db, [each for each in alerts if each.time > forgotten_at(each)], batch)
    if batch.summaries or batch.alerts or batch.forgotten:
        for stage in stages:
            stage.store(db, batch)
    return batch


def owner_of(player: str | None) -> str | None:
    return None if player is None else player_hash(player)


def session_owner(session_hash: str) -> str:
    """How the table of erasures names a session. No player's hash looks like it."""
    return f"session/{session_hash}"


def erased_at(db: sa.Connection, owners: Iterable[str]) -> dict[str, int]:
    """When each of these players was last forgotten, if ever."""
    found: dict[str, int] = {}
    for some in chunks(owners):
        query = sa.select(tables.erasures).where(tables.erasures.c.owner.in_(some))
        found.update((row.owner, row.time) for row in db.execute(query))
    return found


def _store_summaries(
    db: sa.Connection,
    summaries: Sequence[SessionSummary],
    owners: Mapping[str | None, str | None],
    gone: set[Any],
) -> list[tuple[int, SessionSummary]]:
    if not summaries:
        return []
    known, sessions = _known(db, {each.session for each in summaries}), tables.sessions
    # A session may name its player late, so its earlier summaries go with the one that does.
    for some in chunks(known[each][0] for each in gone & known.keys()):
        db.execute(sa.delete(sessions).where(sessions.c.id.in_(some)))
    old, ids = {each[0] for each in known.values()}, take_ids(db, 2 * len(summaries))
    stored = []
    for summary in summaries:
        identity, progress = _identity(summary), _progress(summary)
        number, reached = known.get(identity) or (next(ids), ())
        if progress > reached and identity not in gone:
            known[identity] = number, progress
            stored.append((number, summary))
    rows = {number: _session_row(each, owners[each.player]) for number, each in stored}
    _insert(db, sessions, [row | {"id": n} for n, row in rows.items() if n not in old])
    if changed := [row | {"known": n} for n, row in rows.items() if n in old]:
        db.execute(sa.update(sessions).where(sessions.c.id == sa.bindparam("known")), changed)
    numbered = [(next(ids), *each) for each in stored]
    _insert(db, tables.summaries, [_summary_row(*each) for each in numbered])
    _insert(db, tables.excerpts, [{"id": n, "excerpt": each.excerpt} for n, _, each in numbered])
    return stored


def _known(db: sa.Connection, names: Iterable[str]) -> dict[Any, tuple[int, tuple[int, ...]]]:
    """The id of each stored session of these names, and how far it has been summarised."""
    wanted = tables.sessions.c["id", "lane", "key", "opened", "started", "points", "last", "ended"]
    return {
        _identity(row): (row.id, _progress(row))
        for some in chunks(names)
        for row in db.execute(sa.select(*wanted).where(tables.sessions.c.session.in_(some)))
    }


def _session_row(summary: SessionSummary, owner: str | None) -> Row:
    row = dict(zip(_FACTS, _facts(summary), strict=True))
    row.update(lane=summary.lane.value, session=summary.session, owner=owner)
    row["alerted"] = "\n".join(summary.alerted)
    return row


def _summary_row(number: int, session_id: int, summary: SessionSummary) -> Row:
    return {
        "id": number,
        "session_id": session_id,
        "lane": summary.lane.value,
        "time": summary.time,
        "last": summary.last,
        "events": summary.events,
        "model": summary.model,
        "embedding": summary.embedding,
    }


def _store_alerts(db: sa.Connection, records: Sequence[Alert], batch: Batch) -> None:
    """This alone sets an alert's standing. A record counts if it is later than the stored one.

    Each reinstatement is later than the one before, and a retraction than what it retracts. So a
    record that is read again, or sent twice, changes nothing.
    """
    if not records:
        return
    alerts, evidence = tables.alerts, tables.evidence
    numbers, reached = {}, {}
    for some in chunks({each.id for each in records}):
        query = sa.select(*alerts.c["id", "number", "reinstated", "retracted"])
        for row in db.execute(query.where(alerts.c.id.in_(some))):
            numbers[row.id] = row.number
            reached[row.id] = row.reinstated, row.retracted is not None
    ids, new, changed = take_ids(db, len(records)), [], {}
    for each in records:
        order = each.reinstated, each.kind == "retraction"
        if each.id not in numbers and each.kind == "alert":
            numbers[each.id] = next(ids)
            new.append((numbers[each.id], each))
            batch.raised.append(each)
        elif each.id in numbers and order > reached[each.id]:
            changed[numbers[each.id]] = each
        else:
            continue
        reached[each.id] = order
        batch.alerts.append(each)
    _insert(db, alerts, [_alert_row(*each) for each in new])
    _insert(db, evidence, [{"number": number, "alert": _pack(each)} for number, each in new])
    if changed:
        said = {
            n: _pack(each) if each.kind == "retraction" else None for n, each in changed.items()
        }
        for table, rows in (
            (alerts, [{"known": n} | _standing(each) for n, each in changed.items()]),
            (evidence, [{"known": n, "retraction": each} for n, each in said.items()]),
        ):
            db.execute(sa.update(table).where(table.c.number == sa.bindparam("known")), rows)


def _standing(record: Alert) -> Row:
    retracted = record.kind == "retraction"
    return {
        "retracted": record.time if retracted else None,
        "cleared": retracted and record.evidence.get("cleared") is True,
        "reinstated": record.reinstated,
    }


def _alert_row(number: int, alert: Alert) -> Row:
    row = {name: getattr(alert, name) for name in tables.ALERT_FIELDS}
    return row | {"number": number, "lane": alert.lane.value, "owner": owner_of(alert.player)}


def _pack(alert: Alert) -> bytes:
    return zlib.compress(msgspec.json.encode(alert), 1)


def _insert(db: sa.Connection, table: sa.Table, rows: list[Row]) -> None:
    if rows:
        db.execute(sa.insert(table), rows)
