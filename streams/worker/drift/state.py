"""What one partition keeps for the drift guard: its tallies, and the alerts that it holds back."""

from streams.messages import Alert
from streams.state import records
from streams.state.records import Change, Held, Session
from streams.state.store import Store
from streams.worker.drift.votes import Segments
from streams.worker.write_buffer import WriteBuffer

HOLD_MS = 600_000
"""A segment that is ordinary again this soon had a burst of cheats; a game update would last."""
MOST_HELD = 100


class DriftState:
    def __init__(self, store: Store, writes: WriteBuffer) -> None:
        self._writes, self._reported = writes, store.get(records.SEGMENTS)
        self.segments = records.decode(self._reported, Segments) if self._reported else Segments()
        held = (records.decode(value, Held) for value in store.under(records.HELD).values())
        self.held = {each.alert.id: each for each in held}

    def since(self, reference: int) -> Segments:
        """The tallies under this reference. Those under an earlier one say nothing about it."""
        if self.segments.reference != reference:
            self.segments = Segments(reference)
        return self.segments

    def hold(self, key: bytes, session: Session, alert: Alert, now: int) -> None:
        """Keep an alert from the start of a drift, which may yet prove to be a burst of cheats."""
        tally = self.segments.tallies[session.segment_name][alert.pattern]
        if len(self.held) < MOST_HELD and now <= (until := (tally.muted_at or now) + HOLD_MS):
            self.held[alert.id] = Held(key, session.first, until, alert)
            self._writes.save(records.HELD + alert.id.encode(), self.held[alert.id])

    def unhold(self, held: Held) -> None:
        del self.held[held.alert.id]
        self._writes.save(records.HELD + held.alert.id.encode(), None)

    def snapshot(self) -> None:
        """Save the tallies and report them to the segments topic, if they have changed."""
        if self.segments.tallies and (report := self.segments.encode()) != self._reported:
            self._reported = report
            self._writes.changes.append(Change(records.SEGMENTS, report))
            self._writes.report_segments(report)
