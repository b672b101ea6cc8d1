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
from streams.patterns.records import player_hash

Row = dict[str, Any]

_FACTS = SessionFacts.__struct_fields__
_facts = attrgetter(*_FACTS)
_identity = attrgetter("lane", "key", "opened", "started")
_progress = attrgetter("points", "last", "ended")
"""Offsets alone would not do: they start again when the input topic is made anew."""
_ALERT_COLUMNS = [name for name in tables.alerts.c.keys() if name in Alert.__struct_fields__]  # noqa: SIM118


def store(
    db: sa.Connection,
    summaries: Sequence[SessionSummary],
    alerts: Sequence[Alert],
    stages: Iterable[Stage] = (),
) -> Batch:
    """Store records in a writer's transaction, and hand the stages those that were new."""
    players = {each.player for each in summaries} | {each.player for each in alerts}
    owners = {player: owner_of(player) for player in players}
    erased = erased_at(db, filter(None, owners.values()))
    forgotten = {player: erased[owner] for player, owner in owners.items() if owner in erased}
    kept = [each for each in alerts if each.time > forgotten.get(each.player, -1)]
    batch = Batch(_store_summaries(db, summaries, owners, forgotten), _store_alerts(db, kept))
    if batch.summaries or batch.alerts:
        for stage in stages:
            stage.store(db, batch)
    return batch


def owner_of(player: str | None) -> str | None:
    return None if player is None else player_hash(player)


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
    forgotten: Mapping[str | None, int],
) -> list[tuple[int, SessionSummary]]:
    if not summaries:
        return []
    known, sessions = _known(db, {each.session for each in summaries}), tables.sessions
    # A session may name its player late, so its earlier summaries go with the one that does.
    gone = {_identity(each) for each in summaries if each.started <= forgotten.get(each.player, -1)}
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


def _store_alerts(db: sa.Connection, records: Sequence[Alert]) -> list[Alert]:
    """The first alert of an id counts, and the first retraction that follows it."""
    if not records:
        return []
    alerts, evidence = tables.alerts, tables.evidence
    numbers, retracted = {}, set()
    for some in chunks({each.id for each in records}):
        query = sa.select(*alerts.c["id", "number", "retracted"]).where(alerts.c.id.in_(some))
        for row in db.execute(query):
            numbers[row.id] = row.number
            if row.retracted is not None:
                retracted.add(row.id)
    ids, effective = take_ids(db, len(records)), []
    for each in records:
        if each.kind == "alert" and each.id not in numbers:
            numbers[each.id] = next(ids)
            effective.append(each)
        elif each.kind == "retraction" and each.id in numbers and each.id not in retracted:
            retracted.add(each.id)
            effective.append(each)
    new = [(numbers[each.id], each) for each in effective if each.kind == "alert"]
    _insert(db, alerts, [_alert_row(*each) for each in new])
    _insert(db, evidence, [{"number": number, "alert": _pack(each)} for number, each in new])
    if taken := [(numbers[each.id], each) for each in effective if each.kind == "retraction"]:
        for table, rows in (
            (alerts, [{"known": n, "retracted": each.time} for n, each in taken]),
            (evidence, [{"known": n, "retraction": _pack(each)} for n, each in taken]),
        ):
            db.execute(sa.update(table).where(table.c.number == sa.bindparam("known")), rows)
    return effective


def _alert_row(number: int, alert: Alert) -> Row:
    row = {name: getattr(alert, name) for name in _ALERT_COLUMNS}
    return row | {"number": number, "lane": alert.lane.value, "owner": owner_of(alert.player)}


def _pack(alert: Alert) -> bytes:
    return zlib.compress(msgspec.json.encode(alert), 1)


def _insert(db: sa.Connection, table: sa.Table, rows: list[Row]) -> None:
    if rows:
        db.execute(sa.insert(table), rows)
