"""Alert rates and drift by segment, from what workers report with each snapshot."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from confluent_kafka import Message

from detector.errors import FormatError
from streams.lanes import Lane
from streams.reader import TopicReader
from streams.settings import Connection
from streams.state import records
from streams.worker.drift.votes import Poll, Segments, Tally

Report = tuple[tuple[Lane, int], Segments]


class ReportReader(TopicReader[Report]):
    """A later report of a lane's partition replaces the one before."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, connection.topics.segments)

    def _decode(self, message: Message) -> Report:
        lane, _, partition = (message.key() or b"").decode().partition("/")
        try:
            return (Lane(lane), int(partition)), records.decode(message.value() or b"", Segments)
        except FormatError as error:
            raise ValueError(str(error)) from error


@dataclass(frozen=True)
class Rate:
    """One head in one segment, since the reference took force."""

    lane: Lane
    segment: str
    head: str
    sessions: int
    alerts: int
    shadowed: int
    poll: Poll
    muted: bool
    has_reference: bool

    @property
    def per_thousand(self) -> float:
        return 1000 * (self.alerts + self.shadowed) / max(self.sessions, 1)

    @property
    def drift(self) -> str:
        """The share of recent players who score high."""
        known = self.has_reference and self.poll.players
        return f"{self.poll.high / self.poll.players:.0%}" if known else ""

    @property
    def state(self) -> str:
        if self.muted:
            return "drifted: in shadow"
        return "moved" if self.has_reference and self.poll.moved else "ordinary"


def rates(reports: Iterable[Report]) -> list[Rate]:
    """Add up the partitions, but none that has another reference than the last to report."""
    latest: dict[tuple[Lane, int], Segments] = {}
    reference: dict[Lane, int] = {}
    for place, segments in reports:
        latest[place], reference[place[0]] = segments, segments.reference
    found: dict[tuple[Lane, str, str], list[Tally]] = defaultdict(list)
    for (lane, _), segments in latest.items():
        for segment, heads in segments.tallies.items():
            for head, tally in heads.items() if segments.reference == reference[lane] else ():
                found[lane, segment, head].append(tally)
    return [
        Rate(
            *key,
            sessions=sum(each.sessions for each in tallies),
            alerts=sum(each.alerts for each in tallies),
            shadowed=sum(each.shadowed for each in tallies),
            poll=Poll.of(tallies),
            muted=any(each.muted_at is not None for each in tallies),
            has_reference=bool(reference[key[0]]),
        )
        for key, tallies in sorted(found.items())
    ]
