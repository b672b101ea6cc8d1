"""Publishing alerts exactly once, with the database transaction that decided on them.

An alert waits in the outbox table. The relay stores what the alert topics hold, sends the waiting
alerts whose ids are not among those, and then deletes them from the table. The topics decide what
has been sent, so nothing is sent again after a crash, a restored backup, or by a second database.
"""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from streams.alerts.clearing import record_of
from streams.base.clock import now
from streams.history import tables
from streams.history.database import Database, chunks, take_ids
from streams.history.stages import Stage
from streams.history.store import owner_of
from streams.history.tables import outbox
from streams.indexer.tail import AlertTail
from streams.kafka.fencing import Proposal, SoleWriter
from streams.kafka.transactions import Record
from streams.messages import Alert, decode_alert
from streams.settings import Connection, Topics

_AT_ONCE = 500


def raise_alerts(
    db: sa.Connection, topics: Topics, alerts: Iterable[tuple[bytes, Alert]]
) -> list[Alert]:
    """Have alerts published under their sessions' keys, and return those whose ids are new.

    They are dropped if their player is forgotten first.
    """
    new = {alert.id: (key, alert) for key, alert in alerts}
    for table in (tables.alerts, tables.raised):
        for known in _among(db, table, list(new)):
            del new[known]
    if new:
        db.execute(sa.insert(tables.raised), [{"id": each, "time": now()} for each in new])
        rows = []
        for number, (key, alert) in zip(take_ids(db, len(new)), new.values(), strict=True):
            topic, _, value, *_ = record_of(topics, alert)
            owner = owner_of(alert.player)
            rows.append({"id": number, "topic": topic, "key": key, "value": value, "owner": owner})
        db.execute(sa.insert(outbox).values(time=now()), rows)
    return [alert for _, alert in new.values()]


class Relay:
    """It connects to Kafka only once there is something to send. Methods raise TapwatchError."""

    def __init__(self, database: Database, connection: Connection, stages: Sequence[Stage]) -> None:
        self._database, self._tail = database, AlertTail(connection, database, stages)
        name = f"{connection.prefix}.outbox.alerts"
        self._writer = SoleWriter(connection, name, self._tail.catch_up)

    def send(self, yield_seconds: float = 0) -> int:
        """Publish the oldest alerts, and say how many have left the table."""
        with self._database.read() as db:
            if db.scalar(sa.select(outbox.c.id).limit(1)) is None:
                return 0
        numbers = self._writer.write(self._propose, yield_seconds)
        with self._database.write() as db:
            db.execute(sa.delete(outbox).where(outbox.c.id.in_(numbers)))
        return len(numbers)

    def flush(self) -> None:
        """Publish all that is waiting, also beside an indexer that is doing so."""
        while self.send():
            pass

    def close(self) -> None:
        self._writer.close()
        self._tail.close()

    def _propose(self) -> Proposal[list[int]]:
        with self._database.read() as db:
            rows = db.execute(sa.select(outbox).order_by(outbox.c.id).limit(_AT_ONCE)).all()
            waiting = {decode_alert(row.value).id: row for row in rows}
            sent = _among(db, tables.alerts, waiting)
        records = [Record(r.topic, r.key, r.value) for n, r in waiting.items() if n not in sent]
        return Proposal(records, [row.id for row in rows])


def _among(db: sa.Connection, table: sa.Table, ids: Iterable[str]) -> set[str]:
    queries = (sa.select(table.c.id).where(table.c.id.in_(some)) for some in chunks(ids))
    return {each for query in queries for each in db.scalars(query)}
