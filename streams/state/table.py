"""One partition's sessions: the recent ones in the detector's slots, the rest in the store."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import cast

from msgspec.structs import replace

from detector.interface import Sessions
from streams.kafka.fetches import Fetched
from streams.messages import Message
from streams.state import records
from streams.state.records import Changes, Session
from streams.state.store import Store


class SessionTable:
    def __init__(self, store: Store, slots: Sessions, base: int = 0) -> None:
        self._store, self._slots, self._base = store, slots, base
        self.changed: dict[bytes, Session] = {}
        self.saved: dict[bytes, Session] = {}
        """The sessions in memory that match the store, with the least recently changed first."""
        self._dropped: set[bytes] = set()
        self.expired_to = 0

    def __len__(self) -> int:
        return len(self.changed) + len(self.saved)

    def admit(
        self, fetched: Sequence[Fetched], messages: Sequence[Message], clock: int
    ) -> tuple[list[Session], list[int], list[int]]:
        """Return each message's session and slot, and the indexes of those that end a session.

        An ending takes the slot from its session; the caller closes it after the last look.
        """
        sessions: list[Session] = []
        slots, ends, changed = [], [], self.changed.get
        for record, message in zip(fetched, messages, strict=True):
            key: bytes = record.key  # type: ignore[assignment]
            session = changed(key) or self.change(key)
            if session is None or session.state is None:  # After an end, a key starts afresh.
                first = self._base + record.offset
                session = self.changed[key] = Session(first, state=self._slots.open())
            session.last, session.seen = record.offset, clock
            if message.player is not None:
                session.player = message.player
            if message.segment is not None:
                session.segment = message.segment
            if message.device is not None:
                session.device = message.device
            slots.append(session.state)
            if message.end:
                ends.append(len(sessions))
                session.state = None
            sessions.append(session)
        return sessions, cast(list[int], slots), ends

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
        stored = (pair for pair in self._store.sessions() if pair[0] not in self.changed)
        keys = {key for key, session in chain(self.changed.items(), stored) if chosen(session)}
        for key in keys:
            session = self.changed.pop(key, None) or self.saved.pop(key, None)
            if session and isinstance(session.state, int):
                self._slots.close(session.state)
        self._dropped |= keys
        return len(keys)

    def snapshot(self) -> Changes:
        """Return the changes since the last call. Store them before the table is used again."""
        changes: Changes = [(records.SESSION + key, None) for key in self._dropped]
        for key, session in self.changed.items():
            if isinstance(session.state, int):
                self.saved[key] = session
                session = replace(session, state=self._slots.dump(session.state))
            changes.append((records.SESSION + key, records.encode(session)))
        self.changed, self._dropped = {}, set()
        return changes

    def evict(self, count: int) -> None:
        """Free up to `count` saved sessions, the coldest first."""
        for key in list(islice(self.saved, count)):
            self._slots.close(cast(int, self.saved.pop(key).state))

    def _read(self, key: bytes) -> Session | None:
        value = None if key in self._dropped else self._store.get(records.SESSION + key)
        return None if value is None else records.decode(value, Session)

    def _load(self, session: Session | None) -> Session | None:
        if session is not None and isinstance(session.state, bytes):
            session.state = self._slots.load(session.state)
        return session
