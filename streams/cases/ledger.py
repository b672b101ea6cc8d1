"""Writing to the cases topic, one writer at a time, and keeping the database in step with it.

The topic decides what happened. A writer reads it to its end, works out its changes, and commits
them under Kafka's fence; if another has written meanwhile, the commit fails and it starts over.
So no change is lost, doubled or overwritten, even among reviewers who have separate databases.
"""

import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from confluent_kafka import Message

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.cases import tables
from streams.cases.changes import CaseChange, decode_change
from streams.cases.store import apply
from streams.history.database import Database
from streams.kafka.clients import explained
from streams.kafka.consumer import Reader, bounds
from streams.kafka.lookup import count_partitions
from streams.kafka.transactions import FencedError, Record, Writer
from streams.settings import Connection

_ATTEMPTS, _READ_SECONDS = 30, 120
_TURN = threading.Lock()
"""The writers of one process take turns. The embedded broker would fence none of them."""


class Draft(NamedTuple):
    """Changes, and other records that are committed with them or not at all."""

    changes: Sequence[CaseChange]
    others: Sequence[Record] = ()


class Ledger:
    """It connects on first use. `write` is thread-safe. Methods raise TapwatchError."""

    def __init__(self, connection: Connection, database: Database) -> None:
        self.connection, self.database, self._topic = connection, database, connection.topics.cases
        self._reader: Reader | None = None
        self._writer: Writer | None = None

    def write(
        self, draft: Callable[[sa.Connection], Draft], yield_seconds: float = 0
    ) -> Sequence[CaseChange]:
        """Commit what `draft` makes of the current cases. It may be called several times.

        A writer that is not a person gives way for `yield_seconds` when it meets another.
        """
        sent: list[Draft] = []
        for attempt in range(_ATTEMPTS):
            try:
                return self._attempt(draft, sent)
            except FencedError:
                time.sleep(yield_seconds + random.uniform(0, min(0.2 * attempt, 2)))
        raise TapwatchError("too many others are changing cases; nothing was changed, so try again")

    def catch_up(self, at_least: int = 0) -> None:
        """Store all that the topic holds."""
        with explained(f"read {self._topic}"):
            reader, deadline = self._open(), time.monotonic() + _READ_SECONDS
            end = max(at_least, reader.ends(self.connection.connect_seconds)[0])
            for messages in reader.read_to({0: end}):
                if messages:
                    self._store(messages)
                    deadline = time.monotonic() + _READ_SECONDS
                elif time.monotonic() > deadline:
                    raise TapwatchError(f"cannot read {self._topic}: the broker does not answer")

    def glance(self) -> bool:
        """Store what has arrived, without waiting, and say whether anything had."""
        with explained(f"read {self._topic}"):
            if messages := self._open().read(0):
                self._store(messages)
        return bool(messages)

    def close(self) -> None:
        for each in (self._reader, self._writer):
            if each is not None:
                each.close()
        self._reader = self._writer = None

    def _attempt(
        self, draft: Callable[[sa.Connection], Draft], sent: list[Draft]
    ) -> Sequence[CaseChange]:
        """`sent` gathers what attempts have sent, since one may commit and then be fenced."""
        if not _TURN.acquire(timeout=3 * self.connection.connect_seconds):
            raise TapwatchError("an earlier change still waits for the broker; nothing was changed")
        with ExitStack() as stack, explained(f"write to {self._topic}"):
            stack.callback(_TURN.release)
            while True:
                self.catch_up()
                with self.database.read() as db:
                    for earlier in sent:
                        first = sa.select(tables.changes.c.id).filter_by(id=earlier.changes[0].id)
                        if db.scalar(first):
                            return earlier.changes
                    if not (drafted := draft(db)).changes:
                        return []
                if self._writer is not None:
                    break
                self._writer = Writer(self.connection, f"{self._topic}.writer")
                self._using_writer(Writer.fence)  # Only a draft that is made after this counts.
            sent.append(drafted)
            self.catch_up(self._using_writer(lambda writer: self._send(writer, drafted)) + 1)
            return drafted.changes

    def _using_writer(self, use: Callable[[Writer], int | None]) -> int:
        """A writer is kept, so it fences others only after it has been fenced itself."""
        writer, self._writer = self._writer, None
        assert writer is not None
        with ExitStack() as undo:
            undo.callback(writer.close)
            offset = use(writer)
            undo.pop_all()
        self._writer = writer
        return offset or 0

    def _send(self, writer: Writer, drafted: Draft) -> int:
        records = [
            Record(self._topic, each.subject.name.encode(), msgspec.json.encode(each), 0)
            for each in drafted.changes
        ]

        def send() -> None:
            writer.send(drafted.others)
            writer.send(records, tracked=True)

        return writer.commit(send)

    def _open(self) -> Reader:
        if self._reader is None:
            count_partitions(self.connection, self._topic)
            first, end = bounds(self.connection, self._topic, 0)
            with self.database.read() as db:
                saved = db.scalar(sa.select(tables.position.c.next)) or 0
            start = saved if first <= saved <= end else first  # The topic may have been made anew.
            self._reader = Reader(self.connection, self._topic, {0: start})
        return self._reader

    def _store(self, messages: Sequence[Message]) -> None:
        with ExitStack() as undo:
            undo.callback(self.close)  # The next reader starts with what could not be stored.
            changes = [change for each in messages if (change := _decode(each))]
            with self.database.write() as db:
                apply(db, changes)
                db.execute(sa.delete(tables.position))
                db.execute(sa.insert(tables.position), {"next": (messages[-1].offset() or 0) + 1})
            undo.pop_all()


def _decode(message: Message) -> CaseChange | None:
    try:
        return decode_change(message.value() or b"")
    except (ValueError, RecursionError) as error:
        place = {"topic": message.topic(), "offset": message.offset()}
        log.warning("foreign record skipped", **place, cause=str(error)[:300])
        return None
