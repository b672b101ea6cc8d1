"""Publishing records exactly once, with the database transaction that decided on them.

A record waits in the outbox table. The relay takes four steps:

1. It fences every earlier relay, whose open Kafka transaction is then settled.
2. It notes where the topic ends, beside each record that has not been tried yet.
3. It sends the records in one Kafka transaction, each with its number in a header.
4. It deletes them from the table.

A record that has been tried may have been committed. So it is first looked for, from that place on.
"""

import json
import random
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

import msgspec
import sqlalchemy as sa
from confluent_kafka import Consumer, KafkaException, TopicPartition

from streams.base.clock import now
from streams.history import tables
from streams.history.database import Database, chunks, take_ids
from streams.history.store import owner_of
from streams.history.tables import outbox
from streams.kafka.clients import explained, new_reader
from streams.kafka.consumer import Reader
from streams.kafka.transactions import FencedError, Record, Writer
from streams.messages import Alert
from streams.settings import Connection, Topics

HEADER = "tapwatch-outbox"
_AT_ONCE, _ATTEMPTS, _TIMEOUT = 500, 20, 30


def put(db: sa.Connection, records: Sequence[Record], owner: str | None = None) -> None:
    """Have records published, in order, if this writer's transaction commits.

    Their keys choose their partitions. They are dropped if their `owner` is forgotten first.
    """
    _put(db, [(record, owner) for record in records])


def raise_alerts(
    db: sa.Connection, topics: Topics, alerts: Iterable[tuple[bytes, Alert]]
) -> list[Alert]:
    """Have alerts published under their sessions' keys, and return those whose ids are new."""
    new = {alert.id: (key, alert) for key, alert in alerts}
    for table in (tables.alerts, tables.raised):
        for some in chunks(list(new)):
            for known in db.scalars(sa.select(table.c.id).where(table.c.id.in_(some))):
                del new[known]
    if new:
        db.execute(sa.insert(tables.raised), [{"id": each, "time": now()} for each in new])
    records = []
    for key, alert in new.values():
        topic = topics.shadow if alert.shadow else topics.alerts
        records.append((Record(topic, key, msgspec.json.encode(alert)), owner_of(alert.player)))
    _put(db, records)
    return [alert for _, alert in new.values()]


def flush(database: Database, connection: Connection) -> None:
    """Publish what is waiting, also beside an indexer that is doing so. Raises TapwatchError."""
    with explained("publish the waiting records"), closing(Relay(database, connection)) as relay:
        for left in reversed(range(_ATTEMPTS)):
            try:
                while relay.send():
                    pass
                return
            except FencedError:
                if not left:
                    raise
                time.sleep(random.uniform(0.1, 1))


def _put(db: sa.Connection, records: Sequence[tuple[Record, str | None]]) -> None:
    if records:
        ids, at = take_ids(db, len(records)), now()
        rows = [
            {"id": next(ids), "topic": r.topic, "key": r.key, "value": r.value, "owner": owner}
            for r, owner in records
        ]
        db.execute(sa.insert(outbox).values(time=at), rows)


class Relay:
    """It connects to Kafka only once there is something to send."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self._database, self._connection = database, connection
        self._clients: tuple[Writer, Consumer] | None = None

    def send(self) -> int:
        """Publish the oldest records, and say how many have left the table.

        Raises FencedError if another relay has started. After any error it may be called again.
        """
        try:
            return self._send()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        clients, self._clients = self._clients, None
        for client in clients or ():
            with suppress(KafkaException):  # A writer that was fenced says so once more.
                client.close()

    def _send(self) -> int:
        with self._database.read() as db:
            if db.scalar(sa.select(outbox.c.id).limit(1)) is None:
                return 0
        writer = self._connect()[0]  # 1
        with self._database.read() as db:
            rows = db.execute(sa.select(outbox).order_by(outbox.c.id).limit(_AT_ONCE)).all()
        these = outbox.c.id.in_([row.id for row in rows])
        sent = set(self._committed(rows))
        ends = {topic: json.dumps(self._bounds(topic)) for topic in {row.topic for row in rows}}
        with self._database.write() as db:  # 2
            for topic, end in ends.items():
                untried = these & (outbox.c.topic == topic) & outbox.c.tried_from.is_(None)
                db.execute(sa.update(outbox).where(untried).values(tried_from=end))
        records = [
            Record(row.topic, row.key, row.value, headers={HEADER: self._mark(row)})
            for row in rows
            if self._mark(row) not in sent
        ]
        if records:
            writer.commit(lambda: writer.send(records))  # 3
        with self._database.write() as db:  # 4
            db.execute(sa.delete(outbox).where(these))
        return len(rows)

    def _connect(self) -> tuple[Writer, Consumer]:
        if self._clients is None:
            name = f"{self._connection.prefix}.outbox.{self._database.id}"
            reader = new_reader(self._connection, {"isolation.level": "read_uncommitted"})
            self._clients = Writer(self._connection, name), reader
            self._clients[0].fence()
        return self._clients

    def _mark(self, row: sa.Row[Any]) -> bytes:
        """The time tells a record from one of the same number, after a backup is restored."""
        return f"{self._database.id}/{row.id}/{row.time}".encode()

    def _bounds(self, topic: str) -> list[tuple[int, int]]:
        """Each partition's first offset and its end, open transactions included."""
        reader = self._connect()[1]
        count = len(reader.list_topics(topic, _TIMEOUT).topics[topic].partitions)
        places = (TopicPartition(topic, number) for number in range(count))
        return [reader.get_watermark_offsets(place, _TIMEOUT) for place in places]

    def _committed(self, rows: Sequence[sa.Row[Any]]) -> Iterator[object]:
        """The marks of the records that have reached their topics since these were first tried."""
        for topic, tried_from in {(row.topic, row.tried_from) for row in rows if row.tried_from}:
            before = {number: end for number, (_, end) in enumerate(json.loads(tried_from))}
            starts, ends = {}, {}
            for number, (first, end) in enumerate(self._bounds(topic)):
                if (start := max(first, before.get(number, 0))) < end:
                    starts[number], ends[number] = start, end
            if starts:
                with closing(Reader(self._connection, topic, starts)) as reader:
                    for messages in reader.read_to(ends):
                        yield from (dict(each.headers() or ()).get(HEADER) for each in messages)
