"""One input partition that this worker owns: how far it has come, and what it has yet to commit."""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

import msgspec

from detector.interface import Sessions
from streams.kafka.transactions import Record
from streams.messages import Alert
from streams.patterns.records import Erasure, player_hash
from streams.settings import Settings
from streams.state import records
from streams.state.changelog import Changelog, Checkpoint
from streams.state.records import Changes, Forgotten, Held, InForce, Mark, Position, Session
from streams.state.table import SessionTable
from streams.worker.decoding import Fetched
from streams.worker.drift.votes import Segments

REJECT_BYTES = 64 * 1024
_TICKS = 60
"""Partition time moves in steps of this share of a session's timeout, and of a second at least."""


class Partition:
    """After a restore it reads again from the snapshot, and emits nothing until it is `live`."""

    def __init__(self, settings: Settings, changelog: Changelog, slots: Sessions) -> None:
        self.changelog, self.number = changelog, changelog.partition
        self.table = SessionTable(changelog.store, slots)
        self.offset, self.clock = changelog.position.snapshot, changelog.position.clock
        self.lag = 0
        self.moved_at = self.saved_at = time.monotonic()
        self._topics, self._source = settings.topics, settings.input_topic
        self._timeout = int(settings.session_seconds * 1000)
        self._tick = max(1000, self._timeout // _TICKS)
        self._outputs: list[Record] = []
        self._changes: Changes = []
        self._marks = list(changelog.marks)
        self._unsettled = list(changelog.marks.values())
        self._in_force: tuple[str, int, dict[str, int]] | None = None
        self._lane, self._reported = settings.lane, changelog.store.get(records.SEGMENTS)
        self.segments = records.decode(self._reported, Segments) if self._reported else Segments()
        forgotten = changelog.store.get(records.FORGOTTEN)
        self._forgotten = records.decode(forgotten, Forgotten).number if forgotten else 0
        held = changelog.store.under(records.HELD).values()
        self.held = {h.alert.id: h for h in (records.decode(value, Held) for value in held)}
        self.move_to(self.offset)

    @property
    def live(self) -> bool:
        return self.offset >= self.changelog.position.emitted

    @property
    def has_outputs(self) -> bool:
        return bool(self._outputs)

    @property
    def unsaved(self) -> bool:
        saved = self.changelog.position
        return (self.offset, self.clock) != (saved.snapshot, saved.clock) or bool(
            self.table.changed
        )

    def cut(self, fetched: Sequence[Fetched]) -> Iterator[tuple[int, Sequence[Fetched]]]:
        """Yield stretches that have one partition time each, and do not straddle `emitted`.

        So when a session expires depends on the topic alone, not on how it was fetched.
        """
        split = bisect_left(fetched, self.changelog.position.emitted, key=attrgetter("offset"))
        clock = self.clock
        for part in filter(None, (fetched[:split], fetched[split:])):
            times, start = [record.timestamp for record in part], 0
            if max(times) >= clock + self._tick:
                for index, stamp in enumerate(times):
                    if stamp >= clock + self._tick:
                        if index > start:
                            yield clock, part[start:index]
                        clock, start = self._floor(stamp), index
            yield clock, part[start:]

    def idle_clock(self, now: int) -> int:
        """Partition time, given that nothing has arrived up to `now`. It trails by one step."""
        return max(self.clock, self._floor(now) - self._tick)

    def expire(self, clock: int) -> Iterator[tuple[bytes, Session]]:
        """Set partition time, and yield the sessions that this ends."""
        moved, self.clock = clock > self.clock, clock
        return self.table.expire(clock - self._timeout - self._tick + 1) if moved else iter(())

    def move_to(self, offset: int) -> None:
        if offset > self.offset:
            self.offset, self.moved_at = offset, time.monotonic()
        while self._unsettled and self.live:  # Only now does every marked session exist again.
            mark = self._unsettled.pop()
            if (session := self.table.change(mark.key)) and session.first == mark.first:
                session.alerted = tuple({*session.alerted, mark.pattern})
                self.segments.count(session.segment_name, mark.pattern)

    def note_heads(self, model: str, reference: int, versions: dict[str, int]) -> None:
        """Record the offset at which other heads take force."""
        heads = (model, reference, versions)
        if self.live and self._in_force != heads:
            self._in_force = heads
            in_force = InForce(self.offset, self.clock, *heads)
            self._changes.append((records.HEADS, records.encode(in_force)))

    def alert(self, key: bytes, session: Session, alert: Alert) -> None:
        session.alerted += (label := alert.label,)
        self.segments.count(session.segment_name, label)
        topic = self._topics.shadow if alert.shadow else self._topics.alerts
        self._outputs.append(Record(topic, key, msgspec.json.encode(alert)))
        self._marks.append(mark := records.MARK + alert.id.encode())
        self._changes.append((mark, records.encode(Mark(key, session.first, label))))

    def hold(self, held: Held) -> None:
        self.held[held.alert.id] = held
        self._changes.append((records.HELD + held.alert.id.encode(), records.encode(held)))

    def unhold(self, held: Held) -> None:
        del self.held[held.alert.id]
        self._changes.append((records.HELD + held.alert.id.encode(), None))

    def forget(self, erasures: Sequence[Erasure]) -> bool:
        """Delete the sessions of newly forgotten players, once all that they sent has been read.

        If this says that it did, a snapshot must follow: no replay could repeat it.
        """
        if not erasures or (last := erasures[-1]).number <= self._forgotten:
            return False
        if not self.live or (self.lag and self.clock < 1000 * last.time):
            return False
        players = {each.player for each in erasures if each.number > self._forgotten}

        def forgotten(player: str | int | None) -> bool:
            return player is not None and player_hash(str(player)) in players

        self.table.forget(lambda session: forgotten(session.player))
        for held in [each for each in self.held.values() if forgotten(each.alert.player)]:
            self.unhold(held)
        self._forgotten = last.number
        self._changes.append((records.FORGOTTEN, records.encode(Forgotten(last.number))))
        return True

    def reject(self, record: Fetched, reason: str, detail: str) -> None:
        key, value = record.key, record.value
        headers = {
            "reason": reason,
            "detail": detail.encode(errors="replace"),
            "length": str(len(value or b"")),
            "topic": self._source,
            "partition": str(self.number),
            "offset": str(record.offset),
        }
        key, value = key and key[:REJECT_BYTES], value and value[:REJECT_BYTES]
        self._outputs.append(Record(self._topics.rejects, key, value, headers=headers))

    def checkpoint(self, snapshot: bool) -> Checkpoint:
        """Hand over what is waiting, and with `snapshot` the sessions too. It must be committed."""
        outputs, changes, saved = self._outputs, self._changes, self.changelog.position
        self._outputs, self._changes = [], []
        emitted = max(saved.emitted, self.offset)
        if not snapshot:
            return Checkpoint(outputs, changes, Position(saved.snapshot, emitted, saved.clock), 0)
        changes += self.table.snapshot()
        if self.segments.tallies and (report := self.segments.encode()) != self._reported:
            self._reported, key = report, f"{self._lane}/{self.number}".encode()
            changes.append((records.SEGMENTS, report))
            outputs.append(Record(self._topics.segments, key, report, 0))
        if self.live:  # The sessions now hold what the marks said.
            changes += [(mark, None) for mark in self._marks]
            self._marks = []
        self.saved_at = time.monotonic()
        position = Position(self.offset, emitted, self.clock)
        return Checkpoint(outputs, changes, position, self.table.expired_to)

    def _floor(self, stamp: int) -> int:
        return stamp - stamp % self._tick
