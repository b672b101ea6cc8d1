"""Match each new log against the index, and gather the sessions that share a recording."""

from collections.abc import Iterable

import sqlalchemy as sa

from detector.recording.matching import THRESHOLD, Match, common_windows, verify
from streams.farms import index
from streams.farms.alerts import hold_alert
from streams.farms.index import StoredLog
from streams.farms.metrics import OUTCOMES
from streams.farms.tables import linked_sessions as linked
from streams.farms.tables import stroke_logs, unmatched_logs
from streams.history.tables import sessions

_OVERLAP = 64
"""Strokes that a session's log keeps of its last one, so that no passage falls between them."""
_ORIGINALS = 8

Matches = list[tuple[StoredLog, Match]]


def match_log(db: sa.Connection, stored: StoredLog) -> None:
    """Look a queued log up, link and accuse what matches, and index it."""
    db.execute(sa.delete(unmatched_logs).where(unmatched_logs.c.id == stored.id))
    if (new := _new_part(db, stored)) is None:
        return
    found = index.look_up(db, new.log, new.session_id)
    index.add(db, new.id, found.keys)
    matches, resent = _shared(new, found.matches), any(each.resent for _, each in found.matches)
    OUTCOMES.labels("shared" if matches else "resent" if resent else "unique").inc()
    if matches:
        matches += _shared(new, _with_originals(db, new, matches))
        _link(db, [new, *(other for other, _ in matches)])
        # Summaries come in any order, so the new log may be the earlier of a pair.
        for other, match in sorted(matches, key=lambda pair: pair[0].order(pair[1].theirs)):
            if other.order(match.theirs) < new.order(match.ours):
                _accuse(db, new, other, match)
            else:
                _accuse(db, other, new, match.swapped())


def _new_part(db: sa.Connection, stored: StoredLog) -> StoredLog | None:
    """Cut from a long session's log what its last one holds. Delete it if nothing is left."""
    logs, this = stroke_logs.c, stroke_logs.c.id == stored.id
    before = (logs.session_id == stored.session_id) & (logs.id < stored.id)
    if (last := db.scalar(sa.select(sa.func.max(logs.id)).where(before))) is None:
        return stored
    [previous] = StoredLog.read(db, [last])
    if stored.log.stop <= previous.log.stop:
        db.execute(sa.delete(stroke_logs).where(this))
        return None
    log = stored.log.between(previous.log.stop - _OVERLAP, stored.log.stop)
    db.execute(sa.update(stroke_logs).where(this).values(log=log.to_bytes()))
    return StoredLog.read(db, [stored.id])[0]


def _shared(new: StoredLog, matches: Matches) -> Matches:
    """The matches that pass the threshold. Play that its own account sent twice counts once."""
    again = [match.ours for other, match in matches if match.resent and other.owner == new.owner]
    return [
        (other, match)
        for other, match in matches
        if match.score > THRESHOLD
        and not any(each.first < match.ours.stop and match.ours.first < each.stop for each in again)
    ]


def _with_originals(db: sa.Connection, new: StoredLog, matches: Matches) -> Matches:
    """Compare with the farm's earliest sessions too, which a full key would have left out."""
    known = {other.session_id for other, _ in matches}
    farms = sa.select(linked.c.farm).where(linked.c.id.in_(known)).correlate(None)
    query = sa.select(linked.c.log_id).where(
        linked.c.farm.in_(farms),
        linked.c.copied == sa.false(),
        linked.c.id.not_in([new.session_id, *known]),
    )
    others = StoredLog.read(db, db.scalars(query.order_by(linked.c.id.desc()).limit(_ORIGINALS)))
    tried = ((e, verify(new.log, e.log, common_windows(new.log, e.log))) for e in others)
    return [(other, match) for other, match in tried if match]


def _link(db: sa.Connection, logs: Iterable[StoredLog]) -> None:
    """Put these sessions, and their accounts' farms, into one farm. The oldest id survives."""
    by_session = {each.session_id: each for each in logs}
    owners = {each.owner for each in by_session.values() if each.owner}
    known = db.execute(sa.select(*linked.c["id", "farm"]).where(linked.c.id.in_(by_session))).all()
    theirs = sa.select(linked.c.farm).join(sessions).where(sessions.c.owner.in_(owners))
    farms = {row.farm for row in known} | set(db.scalars(theirs.distinct()))
    farm = min(farms or by_session)
    if merged := farms - {farm}:
        db.execute(sa.update(linked).where(linked.c.farm.in_(merged)).values(farm=farm))
    if new := by_session.keys() - {row.id for row in known}:
        rows = [{"id": number, "log_id": by_session[number].id} for number in sorted(new)]
        db.execute(sa.insert(linked).values(farm=farm, copied=False), rows)


def _accuse(db: sa.Connection, copy: StoredLog, original: StoredLog, match: Match) -> None:
    """A session is accused once, by the first original that is found."""
    unaccused = sa.update(linked).where(linked.c.id == copy.session_id, ~linked.c.copied)
    if db.execute(unaccused.values(copied=True, original_id=original.session_id)).rowcount:
        hold_alert(db, copy, original, match)
