"""One input partition that this worker owns: how far it has come, and what it has yet to commit."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from detector.interface import Sessions
from streams.kafka.columns import Records
from streams.messages import Alert
from streams.settings import Settings
from streams.state import records
from streams.state.changelog import Changelog, Checkpoint
from streams.state.records import Forgotten, InForce, Session
from streams.state.table import SessionTable
from streams.worker.clock import Clock
from streams.worker.deduplication import Marks
from streams.worker.drift.state import DriftState
from streams.worker.write_buffer import WriteBuffer


class Partition:
    """After a restore it reads again from the snapshot, and emits nothing until it is `live`."""

    def __init__(self, settings: Settings, changelog: Changelog, slots: Sessions) -> None:
        store, saved = changelog.store, changelog.offsets
        self.changelog, self.number = changelog, changelog.partition
        self.offset, self.lag, self.undecided = saved.snapshot, 0, 0
        self.moved_at = self.saved_at = time.monotonic()
        self.table = SessionTable(store, slots, saved.base)
        self.clock = Clock(settings.session_seconds, saved.clock)
        self.writes = WriteBuffer(settings, self.number)
        self.drift = DriftState(store, self.writes)
        forgotten = store.get(records.FORGOTTEN)
        self.erased = records.decode(forgotten, Forgotten).number if forgotten else 0
        """The number of the last order to forget a player that has been carried out here."""
        self._marks = Marks(store, self.writes)
        self._in_force: tuple[str, int, dict[str, int]] | None = None
        self.move_to(self.offset)

    @property
    def live(self) -> bool:
        return self.offset >= self.changelog.offsets.emitted

    @property
    def unsaved(self) -> bool:
        saved = self.changelog.offsets
        moved = (self.offset, self.clock.now) != (saved.snapshot, saved.clock)
        return moved or bool(self.table.changed)

    def cut(self, fetched: Records) -> Iterator[tuple[int, Records]]:
        """Yield stretches with their partition time. Each is wholly read again, or wholly new."""
        split = int(fetched.offsets.searchsorted(self.changelog.offsets.emitted))
        return self.clock.cut(fetched[:split], fetched[split:])

    def expire(self, now: int) -> Iterator[tuple[bytes, Session]]:
        """Set partition time, and yield the sessions that this ends."""
        moved, self.clock.now = now > self.clock.now, now
        return self.table.expire(self.clock.expired_before) if moved else iter(())

    def move_to(self, offset: int) -> None:
        if offset > self.offset:
            self.offset, self.moved_at = offset, time.monotonic()
        if self.live:  # Only now does every marked session exist again.
            for session, label in self._marks.restore(self.table):
                self.drift.segments.count(session.segment_name, label)

    def note_heads(self, model: str, reference: int, versions: dict[str, int]) -> None:
        """Record the offset at which other heads take force."""
        heads = (model, reference, versions)
        if self.live and self._in_force != heads:
            self._in_force = heads
            self.writes.save(records.HEADS, InForce(self.offset, self.clock.now, *heads))

    def alert(self, key: bytes, session: Session, alert: Alert) -> None:
        self.writes.alert(key, alert)
        self._marks.add(alert.id, key, session, alert.label)
        self.drift.segments.count(session.segment_name, alert.label)
        if alert.shadow == "drift":
            self.drift.hold(key, session, alert, self.clock.now)

    def checkpoint(self, snapshot: bool) -> Checkpoint:
        """Hand over the writes, and with `snapshot` the sessions too. The caller commits them."""
        saved = self.changelog.offsets
        emitted = max(saved.emitted, self.offset)
        if not snapshot:
            return Checkpoint(*self.writes.take(), replace(saved, emitted=emitted), 0)
        for change in self.table.snapshot():
            self.writes.changes.append(change)
        self.drift.snapshot()
        if self.live:
            self._marks.clear()
        self.saved_at = time.monotonic()
        offsets = replace(saved, snapshot=self.offset, emitted=emitted, clock=self.clock.now)
        return Checkpoint(*self.writes.take(), offsets, self.table.expired_to)
