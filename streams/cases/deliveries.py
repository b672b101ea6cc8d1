"""What each webhook has yet to be sent: the changes on the cases topic that have no receipt.

Receipts have a topic of their own, so the table of deliveries is only an index of the two topics.
A database that is lost, or restored from a backup, neither drops a delivery nor repeats one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

import msgspec
import sqlalchemy as sa
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition
from msgspec.structs import replace

from detector.errors import TapwatchError
from streams.base.formats import decode_record
from streams.cases.changes import DECISIONS, CaseChange, Figures, decode_change
from streams.cases.store import erasure_owner
from streams.cases.tables import deliveries, webhooks
from streams.history.database import Database, chunks, take_ids
from streams.history.store import erased_at
from streams.kafka.clients import explained, new_producer
from streams.kafka.consumer import PATIENCE_SECONDS, Reader, new_lookup
from streams.kafka.topics import prepare_topics
from streams.reader import read_or_skip
from streams.settings import Connection

FORMAT = 1
_Row = sa.Row[*tuple[Any, ...]]


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    """The webhook has been sent the `change` with this id, and is owed none from before `since`.

    A sender writes one with no change when it starts, and so does the removal of its webhook.
    """

    format: int = FORMAT
    webhook: str
    since: int
    change: str | None = None
    removed: bool = False


class DeliveryQueue:
    """One webhook's. Use it on one thread at a time. Methods raise TapwatchError."""

    def __init__(self, connection: Connection, database: Database, name: str) -> None:
        self._connection, self._database, self._name = connection, database, name
        self._topics, self._own = connection.topics, webhooks.c.name == name
        if cause := prepare_topics(connection).unusable.get(self._topics.deliveries):
            raise TapwatchError(
                f"webhooks need the topic {self._topics.deliveries} ({cause}); run `tapwatch"
                " topics create`, and let this user read and write it"
            )
        self._producer = new_producer(connection, {"linger.ms": 0})
        self._lookup = new_lookup(connection)

    def register(self, actions: str, now: int) -> None:
        """A webhook that the topic already knows is owed all that it was owed before."""
        with explained(f"read {self._topics.deliveries}"):
            since, bounds = None, self._bounds(self._topics.deliveries)
            for messages in self._read(self._topics.deliveries, *bounds):
                for each in self._receipts(messages):
                    since = None if each.removed else each.since
        with self._database.write() as db:
            if not db.execute(sa.update(webhooks).where(self._own), {"actions": actions}).rowcount:
                row = {"name": self._name, "actions": actions, "since": since or now}
                db.execute(sa.insert(webhooks), row)
        self.acknowledge(None)

    def catch_up(self) -> None:
        """Queue the new changes, and then drop those that have a receipt."""
        with explained(f"read {self._topics.cases}"):
            # In this order, so that the change of each receipt that is read has been queued.
            receipts, changes = map(self._bounds, (self._topics.deliveries, self._topics.cases))
            self._follow(self._topics.cases, changes, "changes_read", self._enqueue)
            self._follow(self._topics.deliveries, receipts, "receipts_read", self._dequeue)

    def acknowledge(self, change: str | None) -> None:
        """Record that the receiver has taken a change."""
        with self._database.read() as db:
            if (since := db.scalar(sa.select(webhooks.c.since).where(self._own))) is None:
                return
        offset = self._publish(receipt := Receipt(webhook=self._name, since=since, change=change))
        with self._database.write() as db:
            self._drop(db, [receipt])
            next_in_turn = self._own & (webhooks.c.receipts_read == offset)
            db.execute(sa.update(webhooks).where(next_in_turn), {"receipts_read": offset + 1})

    def remove(self, now: int) -> None:
        """Drop the backlog, and queue no more until a sender starts with this webhook again."""
        self._publish(Receipt(webhook=self._name, since=now, removed=True))
        with self._database.write() as db:
            db.execute(sa.delete(webhooks).where(self._own))

    def close(self) -> None:
        self._producer.purge()
        self._producer.close()
        self._lookup.close()

    def _follow(
        self,
        topic: str,
        bounds: tuple[int, int],
        column: str,
        store: Callable[[sa.Connection, _Row, Sequence[Message]], None],
    ) -> None:
        """The position is committed with the rows, so several senders may share a database."""
        (first, end), own = bounds, sa.select(webhooks).where(self._own)
        with self._database.read() as db:
            if (row := db.execute(own).first()) is None or row._mapping[column] == end:
                return
        if (start := row._mapping[column]) > self._bounds(topic)[1]:  # The topic was made anew.
            with self._database.write() as db:
                db.execute(sa.update(webhooks).where(self._own), {column: (start := 0)})
        for messages in self._read(topic, max(start, first), end):
            with self._database.write() as db:
                if (row := db.execute(own).first()) is None:
                    return
                done = row._mapping[column]
                store(db, row, [each for each in messages if (each.offset() or 0) >= done])
                reached = (messages[-1].offset() or 0) + 1 if messages else end
                db.execute(sa.update(webhooks).where(self._own), {column: max(done, reached)})

    def _read(self, topic: str, start: int, end: int) -> Iterator[list[Message]]:
        """Batches of the records below `end`, and then an empty one."""
        if start < end:
            with closing(Reader(self._connection, topic, {0: start})) as reader:
                for messages in reader.read_to({0: end}, PATIENCE_SECONDS):
                    if below := [each for each in messages if (each.offset() or 0) < end]:
                        yield below
        yield []

    def _enqueue(self, db: sa.Connection, webhook: _Row, messages: Sequence[Message]) -> None:
        changes = filter(None, (read_or_skip(each, decode_change) for each in messages))
        actions = webhook.actions.split(",")
        owed = [each for each in changes if each.time >= webhook.since and each.action in actions]
        erased, rows = erased_at(db, map(erasure_owner, owed)), []
        for number, change in zip(take_ids(db, len(owed)), owed, strict=True):
            owner = erasure_owner(change)
            if sent := after_erasure(change) if change.time <= erased.get(owner, -1) else change:
                row = {"webhook": self._name, "change": number, "change_id": sent.id}
                row |= {"case_id": sent.case, "owner": owner, "body": msgspec.json.encode(sent)}
                rows.append(row | {"time": sent.time, "due": sent.time})
        if rows:
            db.execute(sa.insert(deliveries), rows)

    def _dequeue(self, db: sa.Connection, _webhook: _Row, messages: Sequence[Message]) -> None:
        self._drop(db, receipts := self._receipts(messages))
        if removed := [each.since for each in receipts if each.removed]:
            earlier = deliveries.c.time < max(removed)
            db.execute(sa.delete(deliveries).filter_by(webhook=self._name).where(earlier))

    def _drop(self, db: sa.Connection, receipts: Sequence[Receipt]) -> None:
        for some in chunks(each.change for each in receipts if each.change):
            sent = sa.delete(deliveries).filter_by(webhook=self._name)
            count = db.execute(sent.where(deliveries.c.change_id.in_(some))).rowcount
            more = {"delivered": webhooks.c.delivered + count}
            db.execute(sa.update(webhooks).where(self._own).values(more))

    def _receipts(self, messages: Sequence[Message]) -> list[Receipt]:
        own = (each for each in messages if each.key() == self._name.encode())
        return [receipt for each in own if (receipt := read_or_skip(each, _decode))]

    def _bounds(self, topic: str) -> tuple[int, int]:
        seconds = self._connection.connect_seconds
        return self._lookup.get_watermark_offsets(TopicPartition(topic, 0), seconds)

    def _publish(self, receipt: Receipt) -> int:
        """Return its offset, once the brokers have it."""
        answers: list[tuple[KafkaError | None, Message]] = []
        topic, value = self._topics.deliveries, msgspec.json.encode(receipt)
        with explained(f"write to {topic}"):
            self._producer.produce(
                topic, value, self._name.encode(), 0, on_delivery=lambda *told: answers.append(told)
            )
            if self._producer.flush(PATIENCE_SECONDS):
                raise TapwatchError(f"cannot write to {topic}: the broker does not answer")
            if error := answers[0][0]:
                raise KafkaException(error)
        return answers[0][1].offset() or 0


def after_erasure(change: CaseChange) -> CaseChange | None:
    """What is still delivered of a forgotten player: a bare decision, so that a ban is lifted."""
    bare = replace(change, reason="", evidence=Figures(), alerts=(), versions=())
    return bare if change.action in DECISIONS else None


def _decode(value: bytes) -> Receipt:
    return decode_record("a webhook's receipt", value, Receipt, FORMAT)
