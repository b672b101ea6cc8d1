"""Writing to the cases topic, and keeping the database in step with it and with the alerts.

The topics decide what happened, so reviewers who have separate databases see the same cases.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple, Protocol

import msgspec
import sqlalchemy as sa
from confluent_kafka import Message

from detector.errors import TapwatchError
from streams.alerts.findings import Finding
from streams.cases import tables
from streams.cases.changes import CaseChange, decode_change
from streams.cases.queue import find_cases
from streams.cases.store import apply
from streams.history.database import Database
from streams.history.findings import find_in
from streams.history.tables import alerts
from streams.kafka.clients import explained
from streams.kafka.consumer import PATIENCE_SECONDS, Reader, bounds
from streams.kafka.fencing import Proposal, SoleWriter
from streams.kafka.lookup import count_partitions
from streams.kafka.transactions import Record
from streams.reader import read_or_skip
from streams.settings import Connection

_YIELD_SECONDS = 1
_MANY = 50
"""A decision on this many cases takes longer to draft than a busy indexer stays quiet."""
_TURN = threading.Lock()
"""The writers of one process take turns. The embedded broker would fence none of them."""


class Draft(NamedTuple):
    """Changes, and other records that are committed with them or not at all."""

    changes: Sequence[CaseChange]
    others: Sequence[Record] = ()
    retracted: Sequence[Finding] = ()
    """The alerts that the others retract."""
    raised: int = 0
    """How many live alerts they raise or reinstate."""
    time: int = 0
    """That of the retractions."""


class AlertIndex(Protocol):
    def catch_up(self) -> None:
        """Store all that the alert and shadow topics hold."""

    def close(self) -> None: ...


class Ledger:
    """It connects on first use. `write` is thread-safe. Methods raise TapwatchError.

    An indexer's ledger is `automatic`. It lets reviewers write first. It reads the alert topics
    only after a reviewer's change, because its indexer stores alerts anyway.
    """

    def __init__(
        self, connection: Connection, database: Database, index: AlertIndex, automatic: bool = False
    ) -> None:
        self.connection, self.database, self._topic = connection, database, connection.topics.cases
        self._alerts, self._automatic, self._reviewed = index, automatic, True
        self._reader: Reader | None = None
        self._writer = SoleWriter(connection, f"{self._topic}.writer", self.catch_up, self._turn)

    def write(self, draft: Callable[[sa.Connection], Draft], dry_run: bool = False) -> Draft:
        """Commit what `draft` makes of the current cases and alerts. It may be called again."""

        def propose() -> Proposal[Draft]:
            with self.database.read() as db:
                drafted = draft(db)
            changes = [
                Record(self._topic, each.subject.name.encode(), msgspec.json.encode(each), 0)
                for each in drafted.changes
            ]
            # With the changes first, other writers wait for a long transaction and do not abort it.
            records = [] if dry_run else [*changes, *drafted.others]
            slow = len(changes) >= _MANY and not self._automatic
            holds = partial(self._holds, drafted) if slow else None
            return Proposal(records, drafted, partial(self._has, drafted), holds)

        return self._writer.write(propose, _YIELD_SECONDS * self._automatic)

    def catch_up(self) -> None:
        """Store all that the cases topic holds, and the alerts that go with it."""
        with explained(f"read {self._topic}"):
            reader = self._open()
            end = bounds(self.connection, self._topic, 0, self.connection.connect_seconds)[1]
            for messages in filter(None, reader.read_to({0: end}, PATIENCE_SECONDS)):
                self._store(messages)
        if self._reviewed or not self._automatic:
            self._alerts.catch_up()
            self._reviewed = False

    def glance(self) -> bool:
        """Store the changes that have arrived, without waiting, and say whether any had."""
        with explained(f"read {self._topic}"):
            if messages := self._open().read(0):
                self._store(messages)
        return bool(messages)

    def close(self) -> None:
        for each in (self._reader, self._writer, self._alerts):
            if each is not None:
                each.close()
        self._reader, self._reviewed = None, True

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if not _TURN.acquire(timeout=3 * self.connection.connect_seconds):
            raise TapwatchError("an earlier change still waits for the broker; nothing was changed")
        try:
            yield
        finally:
            _TURN.release()

    def _has(self, drafted: Draft) -> bool:
        """Whether a draft was committed. One that changes no case is known by a retraction."""
        if drafted.changes:
            mark = tables.changes.c.id == drafted.changes[0].id
        else:
            mark = alerts.c.id.in_([each.alert.id for each in drafted.retracted[:1]])
            mark &= alerts.c.retracted == drafted.time
        with self.database.read() as db:
            return bool(db.scalar(sa.select(sa.exists().where(mark))))

    def _holds(self, drafted: Draft) -> bool:
        """Whether nobody has changed its cases, or retracted its alerts, since it was drafted."""
        with self.database.read() as db:
            cases = find_cases(db, (each.case for each in drafted.changes))
            found = find_in(db, alerts.c.number, (each.number for each in drafted.retracted))
        following = {(each.id, each.revision + 1) for each in cases.values()}
        unchanged = following == {(each.case, each.revision) for each in drafted.changes}
        return unchanged and not any(each.retraction for each in found)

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
            changes = [c for each in messages if (c := read_or_skip(each, decode_change))]
            self._reviewed |= any(each.author is not None for each in changes)
            with self.database.write() as db:
                apply(db, changes)
                db.execute(sa.delete(tables.position))
                db.execute(sa.insert(tables.position), {"next": (messages[-1].offset() or 0) + 1})
            undo.pop_all()
