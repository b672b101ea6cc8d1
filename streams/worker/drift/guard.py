"""Muting a pattern in a segment that has drifted, and raising what was held back by mistake."""

from collections.abc import Collection, Sequence
from functools import cache

from msgspec.structs import asdict, replace

from detector.interface import Looks
from streams.alerts.routing import Origin, is_unguarded, route
from streams.base.clock import now
from streams.base.logs import log
from streams.lanes import Lane
from streams.messages import alert_id, join_label, split_label
from streams.patterns.heads import Heads
from streams.state.records import Session
from streams.worker.batch import Arrival
from streams.worker.drift.votes import NO_SEGMENT, UNNAMED, Poll, Tally, Vote, voter_of
from streams.worker.partition import Partition


class DriftGuard:
    """Polls all of a worker's partitions together. Its work is per session, never per message."""

    def __init__(self, lane: Lane) -> None:
        self.partitions: Collection[Partition] = ()
        self._lane, self._log = lane, log.bind(lane=lane)
        self._muted: dict[tuple[str, str], bool] = {}

    def poll(self, looks: Looks, heads: Heads, looked: Sequence[Arrival]) -> None:
        """Take the votes of the sessions that these heads judge for the first time."""
        self._muted, muted, stamp = {}, set(), heads.stamp
        for look, arrival in enumerate(looked):
            if (session := arrival.session).polled == stamp:
                continue
            offset, voter = arrival.partition.offset, _voter(arrival.partition, session)
            counted_at = session.polled_at if session.polled else -1
            session.polled, session.polled_at = stamp, offset
            tallies = arrival.partition.drift.since(heads.reference).touch(session.segment_name)
            for gone in tallies.keys() - looks.patterns:
                del tallies[gone]
            scored = (looks.scores[look].tolist(), looks.thresholds[look].tolist())
            for head, score, threshold in zip(looks.patterns, *scored, strict=True):
                high = score > heads.deciles.get(head, threshold)
                tally = tallies.get(head) or tallies.setdefault(head, Tally(since=offset))
                tally.sessions += counted_at < tally.since  # It votes again, but counts once.
                if not looks.plain[look]:  # A machine says nothing of how people play.
                    tally.cast(voter, Vote.FLAGGED if score > threshold else Vote(high))
                if tally.muted_at is not None:
                    muted.add((session.segment_name, head))
        for segment, head in muted:  # Notice a recovery even if nobody draws an alert.
            self._drifting(segment, head, heads)

    def mutes(
        self, head: str, heads: Heads, partition: Partition, session: Session, plain: bool
    ) -> bool:
        """Count a head's alert as its player's vote, and say whether drift sends it to shadow.

        No game update makes a person plainly a machine, so a `plain` one is never muted.
        """
        segment, voter = session.segment_name, _voter(partition, session)
        tally = partition.drift.since(heads.reference).touch(segment).setdefault(head, Tally())
        changed = tally.votes.pop(voter, None) is not None if plain else tally.flag(voter)
        if changed:
            self._muted.pop((segment, head), None)
        if plain or split_label(head)[0]:
            return False
        # The reviewer who lifted the guard has raised the alerts that were held back until then.
        raised = join_label("drift", head) in session.alerted and self._lifted(segment, heads)
        return self._drifting(segment, head, heads) or raised

    def release(self, heads: Heads, now_ms: int) -> list[str]:
        """Raise the held alerts whose segment is ordinary again, and return their patterns."""
        waiting = [(each, held) for each in self.partitions for held in each.drift.held.values()]
        if not waiting or not all(partition.live for partition in self.partitions):
            return []
        ordinary = cache(lambda at, head: Poll.of(self._tallies(at, head, heads)).ordinary)
        raised = []
        for partition, held in waiting:
            alert, pattern = held.alert, held.alert.pattern
            fitted = (alert.pattern_version, alert.reference_version)
            if (
                partition.clock.now > held.until
                or fitted != (heads.versions.get(pattern), heads.reference)
                or route(heads, Origin.of(alert))
                or is_unguarded(heads, alert.lane, alert.segment or "", now_ms)
            ):
                partition.drift.unhold(held)
            elif ordinary(alert.segment, pattern):
                partition.drift.unhold(held)
                session = partition.table.change(held.key)
                if session and session.first == held.first and pattern not in session.alerted:
                    identity = alert_id(alert.lane, held.key, held.first, pattern)
                    partition.alert(held.key, session, replace(alert, id=identity, shadow=None))
                    raised.append(pattern)
        return raised

    def _tallies(self, segment: str, head: str, heads: Heads) -> list[Tally]:
        found = (
            each.drift.since(heads.reference).tallies.get(segment, {}) for each in self.partitions
        )
        return [tallies[head] for tallies in found if head in tallies]

    def _lifted(self, segment: str, heads: Heads) -> bool:
        return is_unguarded(heads, self._lane, segment, now())

    def _drifting(self, segment: str, head: str, heads: Heads) -> bool:
        if segment == NO_SEGMENT or head not in heads.deciles:
            return False
        if (segment, head) not in self._muted:
            poll = Poll.of(tallies := self._tallies(segment, head, heads))
            since = [tally.muted_at for tally in tallies if tally.muted_at is not None]
            drifted = not poll.ordinary if since else poll.moved and poll.floods
            muted = drifted and not self._lifted(segment, heads)
            start = min(since or [max(partition.clock.now for partition in self.partitions)])
            for tally in tallies:
                tally.muted_at = start if muted else None
            self._muted[segment, head] = muted
            if muted != bool(since):
                event = "segment drifted, pattern in shadow there" if muted else "segment recovered"
                self._log.warning(event, segment=segment, pattern=head, **asdict(poll))
        return self._muted[segment, head]


def _voter(partition: Partition, session: Session) -> int:
    if session.player is None:
        return UNNAMED | voter_of(f"{partition.number}@{session.first}")
    return voter_of(str(session.player))
