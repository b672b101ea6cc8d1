"""Whether an alert accuses a player, or goes to the shadow topic."""

from collections.abc import Collection, Sequence
from functools import cache

from msgspec.structs import asdict, replace

from detector.interface import Looks
from streams.base.logs import log
from streams.lanes import Lane
from streams.messages import Alert, Shadow, alert_id, split_label
from streams.patterns.heads import Heads
from streams.state.records import Held, Session
from streams.worker.drift.votes import NO_SEGMENT, Poll, Segments, Tally, Vote, voter_of
from streams.worker.partition import Partition

HOLD_MS = 600_000
"""An update lasts. A segment that is ordinary again this soon had a burst of cheats."""
MOST_HELD = 100


class Router:
    """Polls all of a worker's partitions together. Its work is per session, never per message."""

    def __init__(self, lane: Lane) -> None:
        self.partitions: Collection[Partition] = ()
        self._log = log.bind(lane=lane)
        self._muted: dict[tuple[str, str], bool] = {}

    def poll(
        self,
        looks: Looks,
        heads: Heads,
        partitions: Sequence[Partition],
        sessions: Sequence[Session],
    ) -> None:
        """Take the votes of the sessions that these heads judge for the first time."""
        self._muted, muted, stamp = {}, set(), heads.stamp
        for look, upload in enumerate(looks.uploads.tolist()):
            if (session := sessions[upload]).polled == stamp:
                continue
            session.polled, voter = stamp, _voter(partitions[upload], session)
            tallies = _segments(partitions[upload], heads).touch(session.segment_name)
            for gone in tallies.keys() - looks.patterns:
                del tallies[gone]
            scored = (looks.scores[look].tolist(), looks.thresholds[look].tolist())
            for head, score, threshold in zip(looks.patterns, *scored, strict=True):
                high = score > heads.deciles.get(head, threshold)
                tally = tallies.get(head) or tallies.setdefault(head, Tally())
                tally.sessions += 1
                tally.cast(voter, Vote.FLAGGED if score > threshold else Vote(high))
                if tally.muted_at is not None:
                    muted.add((session.segment_name, head))
        for segment, head in muted:  # It may have recovered, with no alert to show it.
            self._drifting(segment, head, heads)

    def route(
        self, head: str, heads: Heads, partition: Partition, session: Session, now_ms: int
    ) -> Shadow | None:
        """Why this head's alert goes to the shadow topic; None if it does not."""
        if heads.exempts(session.player, now_ms):
            return "exempt"
        segment = session.segment_name
        tally = _segments(partition, heads).touch(segment).setdefault(head, Tally())
        if tally.votes.get(voter := _voter(partition, session)) is not Vote.FLAGGED:
            tally.cast(voter, Vote.FLAGGED)
            self._muted.pop((segment, head), None)
        return split_label(head)[0] or ("drift" if self._drifting(segment, head, heads) else None)

    def release(self, heads: Heads, now_ms: int) -> list[str]:
        """Raise the held alerts whose segment is ordinary again, and return their patterns."""
        waiting = [(each, held) for each in self.partitions for held in each.held.values()]
        if not waiting or not all(partition.live for partition in self.partitions):
            return []
        ordinary = cache(lambda at, head: Poll.of(self._tallies(at, head, heads)).ordinary)
        raised = []
        for partition, held in waiting:
            alert, pattern = held.alert, held.alert.pattern
            fitted = (alert.pattern_version, alert.reference_version)
            if (
                partition.clock > held.until
                or fitted != (heads.versions.get(pattern), heads.reference)
                or heads.exempts(alert.player, now_ms)
            ):
                partition.unhold(held)
            elif ordinary(alert.segment, pattern):
                partition.unhold(held)
                session = partition.table.change(held.key)
                if session and session.first == held.first and pattern not in session.alerted:
                    identity = alert_id(alert.lane, held.key, held.first, pattern)
                    partition.alert(held.key, session, replace(alert, id=identity, shadow=None))
                    raised.append(pattern)
        return raised

    def _tallies(self, segment: str, head: str, heads: Heads) -> list[Tally]:
        found = (_segments(each, heads).tallies.get(segment, {}) for each in self.partitions)
        return [tallies[head] for tallies in found if head in tallies]

    def _drifting(self, segment: str, head: str, heads: Heads) -> bool:
        if segment == NO_SEGMENT or head not in heads.deciles:
            return False
        if (segment, head) not in self._muted:
            poll = Poll.of(tallies := self._tallies(segment, head, heads))
            since = [tally.muted_at for tally in tallies if tally.muted_at is not None]
            muted = not poll.ordinary if since else poll.moved and poll.floods
            start = min(since or [max(partition.clock for partition in self.partitions)])
            for tally in tallies:
                tally.muted_at = start if muted else None
            self._muted[segment, head] = muted
            if muted != bool(since):
                event = "segment drifted, pattern in shadow there" if muted else "segment recovered"
                self._log.warning(event, segment=segment, pattern=head, **asdict(poll))
        return self._muted[segment, head]


def hold(partition: Partition, key: bytes, session: Session, alert: Alert) -> None:
    """Keep an alert from the start of a drift, which may yet prove to be a burst of cheats."""
    if alert.shadow == "drift" and len(partition.held) < MOST_HELD:
        tally = partition.segments.tallies[session.segment_name][alert.pattern]
        if partition.clock <= (until := (tally.muted_at or partition.clock) + HOLD_MS):
            partition.hold(Held(key, session.first, until, alert))


def _segments(partition: Partition, heads: Heads) -> Segments:
    """Distance from an earlier reference says nothing about this one."""
    if partition.segments.reference != heads.reference:
        partition.segments = Segments(heads.reference)
    return partition.segments


def _voter(partition: Partition, session: Session) -> int:
    unnamed = f"{partition.number}@{session.first}"
    return voter_of(unnamed if session.player is None else str(session.player))
