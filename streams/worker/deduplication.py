"""Keeping a session from drawing the same alert again after a restore."""

from collections.abc import Iterator

from streams.state import records
from streams.state.records import Mark, Session
from streams.state.store import Store
from streams.state.table import SessionTable
from streams.worker.write_buffer import WriteBuffer


class Marks:
    """An alert is committed before its session's next snapshot, so a mark is committed with it."""

    def __init__(self, store: Store, writes: WriteBuffer) -> None:
        saved = store.under(records.MARK)
        self._writes, self._keys = writes, list(saved)
        self._restored = [records.decode(value, Mark) for value in saved.values()]

    def add(self, alert_id: str, key: bytes, session: Session, label: str) -> None:
        session.alerted += (label,)
        self._keys.append(mark := records.MARK + alert_id.encode())
        self._writes.save(mark, Mark(key, session.first, label))

    def restore(self, table: SessionTable) -> Iterator[tuple[Session, str]]:
        """Put the saved marks back on their sessions, and yield each session with the label."""
        while self._restored:
            mark = self._restored.pop()
            if (session := table.change(mark.key)) and session.first == mark.first:
                session.alerted = tuple({*session.alerted, mark.label})
                yield session, mark.label

    def clear(self) -> None:
        """Call this with a snapshot, whose sessions hold all that the marks said."""
        while self._keys:
            self._writes.save(self._keys.pop(), None)
