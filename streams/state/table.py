"""One partition's sessions: the recent ones in the detector's slots, the rest in the store."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import NamedTuple, Protocol, cast

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from detector.interface import Sessions
from streams.kafka.columns import Record, Records
from streams.messages import Message
from streams.state import records
from streams.state.records import Change, Part, Session
from streams.state.store import Store
from streams.state.visits import Visits


class Messages(Protocol):
    """Records that hold valid messages. Each array has a value for each."""

    records: Records
    ends: NDArray[np.bool_]
    labels: NDArray[np.int64]
    """A digest of the player, the segment and the device that it names, or 0 for none."""

    def parse(self, record: Record) -> Message: ...


class Admitted(NamedTuple):
    """Each message's visit and slot, and the indexes of the messages that began a visit."""

    numbers: NDArray[np.int64]
    slots: NDArray[np.int64]
    entered: list[int]


class SessionTable:
    def __init__(self, store: Store, slots: Sessions, base: int = 0) -> None:
        self._store, self._slots, self._base = store, slots, base
        self.changed: dict[bytes, Session] = {}
        self.saved: dict[bytes, Session] = {}
        """The sessions in memory that match the store, with the least recently changed first."""
        self._dropped: set[bytes] = set()
        self._visits, self._clock = Visits(), 0
        self._visitors: list[tuple[bytes, Session]] = []
        self.expired_to = 0

    def __len__(self) -> int:
        return len(self.changed) + len(self.saved)

    def affordable(self, fetched: Records, sessions: int) -> int:
        """How many of these records can be admitted without bringing in more sessions than this."""
        return self._visits.reach(fetched, sessions)

    def admit(self, messages: Messages, clock: int) -> Admitted:
        """Find each message's session. Only a few messages need more than `Visits` does for them.

        An ending takes the slot from its session; the caller closes it after the last look.
        """
        if clock != self._clock:
            self._settle()
            self._clock = clock
        visits, visitors, entered = self._visits, self._visitors, []
        numbers, noted = visits.note(messages.records, messages.labels, messages.ends)
        facts = (each[noted].tolist() for each in (numbers, messages.labels, messages.ends))
        for i, record, number, labelled, end in zip(
            noted.tolist(), messages.records[noted], *facts, strict=True
        ):
            if number == len(visitors):
                entered.append(i)
                self._enter(record, clock)
            session = visitors[number][1]
            if labelled:
                _relabel(session, messages.parse(record))
            if end:
                session.state = None
        return Admitted(numbers, visits.slots[numbers], entered)

    def visitor(self, number: int) -> tuple[bytes, Session]:
        """The key and the session, as of its latest message, of a number that `admit` gave."""
        key, session = self._visitors[number]
        session.last, cast(Part, session.part).time = self._visits.latest(number)
        return key, session

    def change(self, key: bytes) -> Session | None:
        """Bring a session into memory, and into the next snapshot."""
        session = self.changed.get(key) or self.saved.pop(key, None) or self._load(self._read(key))
        if session is not None:
            self.changed[key] = session
        return session

    def expire(self, before: int) -> Iterator[tuple[bytes, Session]]:
        """Remove and yield the sessions last seen before a time. The caller closes their slots."""
        if before <= self.expired_to:
            return
        self._settle()
        start, self.expired_to = self.expired_to, before
        unsaved = [key for key, session in self.changed.items() if session.seen < before]
        for key in chain(unsaved, self._store.seen_between(start, before)):
            session = self.changed.get(key) or self.saved.get(key) or self._read(key)
            if session is not None and session.seen < before:
                self.changed.pop(key, None)
                self.saved.pop(key, None)
                self._dropped.add(key)
                self._load(session)
                yield key, session

    def forget(self, chosen: Callable[[Session], bool]) -> int:
        """Delete sessions, with no last look, and say how many. It reads the whole store."""
        self._settle()
        stored = (pair for pair in self._store.sessions() if pair[0] not in self.changed)
        keys = {key for key, session in chain(self.changed.items(), stored) if chosen(session)}
        for key in keys:
            session = self.changed.pop(key, None) or self.saved.pop(key, None)
            if session and isinstance(session.state, int):
                self._slots.close(session.state)
        self._dropped |= keys
        return len(keys)

    def snapshot(self) -> Iterator[Change]:
        """Yield the changes since the last call. Store them all before the table is used again.

        Sessions that have been idle since the last call leave memory.
        """
        self._settle()
        self.evict(len(self.saved))
        yield from (Change(records.SESSION + key, None) for key in self._dropped)
        for key, session in self.changed.items():
            if isinstance(session.state, int):
                self.saved[key] = session
                session = replace(session, state=self._slots.dump(session.state))
            yield Change(records.SESSION + key, records.encode(session))
        self.changed, self._dropped = {}, set()

    def evict(self, count: int) -> None:
        """Free up to `count` saved sessions, the coldest first."""
        for key in list(islice(self.saved, count)):
            self._slots.close(cast(int, self.saved.pop(key).state))

    def _enter(self, record: Record, clock: int) -> None:
        key = cast(bytes, record.key)
        session = self.change(key)
        if session is None or session.state is None:  # After an end, a key starts afresh.
            first = self._base + record.offset
            session = self.changed[key] = Session(first, state=self._slots.open())
        session.part = session.part or Part(record.offset, record.timestamp, record.timestamp)
        session.seen = clock
        self._visits.slots[len(self._visitors)] = cast(int, session.state)
        self._visitors.append((key, session))

    def _settle(self) -> None:
        """End every visit, and tell the sessions of their latest messages."""
        for number in range(len(self._visitors)):
            self.visitor(number)
        self._visits.clear()
        self._visitors.clear()

    def _read(self, key: bytes) -> Session | None:
        value = None if key in self._dropped else self._store.get(records.SESSION + key)
        return None if value is None else records.decode(value, Session)

    def _load(self, session: Session | None) -> Session | None:
        if session is not None and isinstance(session.state, bytes):
            session.state = self._slots.load(session.state)
        return session


def _relabel(session: Session, message: Message) -> None:
    if message.player is not None:
        session.player = message.player
    if message.segment is not None:
        session.segment = message.segment
    if message.device is not None:
        session.device = message.device
