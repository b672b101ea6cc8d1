"""The indexer's input. Its offsets are kept in the database, and move with the rows."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

import sqlalchemy as sa
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from detector.errors import TapwatchError
from streams.base.clock import now
from streams.base.logs import log
from streams.history.database import Database
from streams.history.tables import offsets
from streams.kafka.clients import new_reader
from streams.kafka.consumer import ends_of, is_fatal, new_lookup
from streams.settings import Connection

Place = tuple[str, int]
"""A topic and a partition."""

_AT_ONCE, _TIMEOUT = 2000, 30


class StaleFeedError(TapwatchError):
    """Another indexer has found a topic made anew, or has adopted the database."""


class Feed:
    """Summaries and alerts, from the partitions that the group assigns or, alone, from all.

    `ids` are the topics' ids. With `only`, it reads just those topics.
    Methods raise KafkaException and DatabaseError.
    """

    def __init__(
        self,
        settings: Connection,
        database: Database,
        ids: Mapping[str, str],
        group_timeout: float | None,
        only: Collection[str] = (),
    ) -> None:
        self.topics = topics = settings.topics
        self.positions: dict[Place, int] = {}
        """The next offset of each partition that this indexer has now."""
        self._database, self._first = database, (topics.sessions, 0)
        self._shared = group_timeout is not None
        names = topics.sessions, topics.alerts, topics.shadow
        self._ids, self._only = {name: _id(name, ids) for name in names if name in ids}, only
        self._topic_ids, self._backlog = ids, dict[Place, int]()
        self._at_end: set[Place] = set()
        timeout = int(1000 * (group_timeout or _TIMEOUT))
        options: dict[str, Any] = {
            "group.id": f"{settings.prefix}.indexer.{database.id}",
            "session.timeout.ms": timeout,
            "heartbeat.interval.ms": min(1000, timeout // 3),
            "enable.partition.eof": True,
            "queued.max.messages.kbytes": 32_768,
        }
        self._consumer, self._settings = new_reader(settings, options), settings

    def start(self) -> None:
        places = [
            TopicPartition(topic, number)
            for topic in self._ids
            for number in self._consumer.list_topics(topic, _TIMEOUT).topics[topic].partitions
        ]
        with self._database.write() as db:
            if not self._only:  # A topic that was made anew starts afresh.
                db.execute(sa.delete(offsets).where(offsets.c.topic_id.not_in(self._ids.values())))
            self._register(db, places)
        if self._only:
            return self._take(self._consumer, [each for each in places if each.topic in self._only])
        self._backlog = self._ends([(each.topic, each.partition) for each in places])
        if self._shared:
            self._consumer.subscribe(list(self._ids), on_assign=self._take, on_revoke=self._drop)
        else:
            self._take(self._consumer, places)
        return None

    def has_caught_up(self) -> bool:
        """Whether the database has, by now, all that the topics held when this feed started."""
        left = {at: end for at, end in self._backlog.items() if self.positions.get(at, 0) < end}
        self._backlog = {} if has_stored(self._database, self._topic_ids, left) else left
        return not self._backlog

    @property
    def leads(self) -> bool:
        """One indexer of a group does the work that belongs to no partition."""
        return self._first in self.positions

    def read(self, timeout: float) -> list[Message]:
        """Wait for a record, and return it with those that have come behind it."""
        if (first := self._consumer.poll(timeout)) is None:
            return []
        return list(filter(self._advance, [first, *self._consumer.consume(_AT_ONCE - 1, 0)]))

    def claim(self, db: sa.Connection, messages: Sequence[Message]) -> list[bool]:
        """Move the stored offsets on, and say of each message whether it has yet to be stored.

        Whoever reads a partition began at or below its stored offset, so none is passed over.
        """
        stored, at = self._stored(db), now()
        if self.positions.keys() - stored.keys():
            raise StaleFeedError("the database now follows other topics than this indexer")
        rows = [
            {
                "id": self._ids[place[0]],
                "number": place[1],
                "next": max(position, stored[place].next),
                "current_at": at if place in self._at_end else stored[place].current_at,
            }
            for place, position in self.positions.items()
        ]
        if rows:
            this = offsets.c.topic_id == sa.bindparam("id")
            db.execute(
                sa.update(offsets).where(this, offsets.c.partition == sa.bindparam("number")), rows
            )
        starts = {place: stored[place].next for place in self.positions}
        return [(each.offset() or 0) >= starts.get(_place(each), 2**63) for each in messages]

    def report(self) -> None:
        """Give the group its offsets too. Only lag monitors read them."""
        if self._shared and self.positions:
            places = [TopicPartition(*place, offset) for place, offset in self.positions.items()]
            with suppress(KafkaException):
                self._consumer.commit(offsets=places, asynchronous=True)

    def ends(self, cached: bool = False) -> dict[Place, int]:
        """Where each of its partitions ends, open transactions included."""
        if cached:
            ask = self._consumer.get_watermark_offsets
            return {at: ask(TopicPartition(*at), cached=True)[1] for at in self.positions}
        return self._ends(self.positions)

    def lag(self, ends: Mapping[Place, int]) -> int:
        return sum(max(0, end - self.positions.get(place, end)) for place, end in ends.items())

    def close(self) -> None:
        self._consumer.close()

    def _ends(self, places: Collection[Place]) -> dict[Place, int]:
        with closing(new_lookup(self._settings)) as lookup:
            ends = {name: ends_of(lookup, name, _TIMEOUT) for name in self._ids}
        return {(name, number): ends[name].get(number, 0) for name, number in places}

    def _advance(self, message: Message) -> bool:
        """Move past a record or a partition's end, and say whether it was a record."""
        error, place = message.error(), _place(message)
        if error is not None and error.code() != KafkaError._PARTITION_EOF:
            if is_fatal(error, self._shared):
                raise KafkaException(error)
            if error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                log.warning("read failed, trying again", topic=place[0], cause=error.str())
        elif place in self.positions:
            self.positions[place] = (message.offset() or 0) + (error is None)
            (self._at_end.discard if error is None else self._at_end.add)(place)
        return error is None

    def _stored(self, db: sa.Connection) -> dict[Place, sa.Row[Any]]:
        rows = db.execute(sa.select(offsets)).all()
        names = {topic_id: name for name, topic_id in self._ids.items()}
        return {(names[r.topic_id], r.partition): r for r in rows if r.topic_id in names}

    def _register(self, db: sa.Connection, places: Sequence[TopicPartition]) -> None:
        stored = self._stored(db)
        for place in places:
            if (place.topic, place.partition) not in stored:
                row = {"topic_id": self._ids[place.topic], "partition": place.partition}
                db.execute(sa.insert(offsets).values(**row, next=0, current_at=0))

    def _take(self, _consumer: object, places: list[TopicPartition]) -> None:
        with self._database.write() as db:
            self._register(db, places)
            stored = self._stored(db)
        self._drop()
        for place in places:
            first, end = self._consumer.get_watermark_offsets(place, _TIMEOUT)
            row = stored[place.topic, place.partition]
            where, wanted = {"topic": place.topic, "partition": place.partition}, row.next
            if 0 < wanted < first:
                log.error("records aged out unread", **where, first=wanted, end=first)
            elif wanted > end:
                log.error("the topic has lost records; reading it again", **where, end=end)
                this = (offsets.c.topic_id == row.topic_id) & (offsets.c.partition == row.partition)
                with self._database.write() as db:
                    db.execute(sa.update(offsets).where(this).values(next=(wanted := first)))
            place.offset = self.positions[place.topic, place.partition] = max(wanted, first)
        self._consumer.assign(places)
        if not self._only:
            log.info("assigned", partitions=len(places), leads=self.leads)

    def _drop(self, *_: object) -> None:
        self.positions, self._at_end = {}, set()


def has_stored(database: Database, ids: Mapping[str, str], ends: Mapping[Place, int]) -> bool:
    """Whether the database has every record below these offsets."""
    if not ends:
        return True
    with database.read() as db:
        stored = {(row.topic_id, row.partition): row.next for row in db.execute(sa.select(offsets))}
    return all(stored.get((_id(name, ids), n), 0) >= end for (name, n), end in ends.items())


def _id(topic: str, ids: Mapping[str, str]) -> str:
    return f"{topic}/{ids[topic]}"


def _place(message: Message) -> Place:
    return message.topic() or "", message.partition() or 0
