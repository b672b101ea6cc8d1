"""What happened to the sessions of one partition, worked out from what was sent.

The broker is asked only for the offsets and times that it gave the messages. Sessions and their
expiry are modelled here anew, so that the audit shares no mistake with the workers.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from detector.errors import TapwatchError
from detector.points import Points
from replay.playback.traffic import Sent
from streams.kafka.consumer import read_partition
from streams.settings import Settings

TICK_MS = 1000
"""The step of partition time, for sessions that expire within a minute."""


class Arrival(NamedTuple):
    sent: Sent
    offset: int
    time: int


@dataclass(eq=False)
class Session:
    key: bytes
    partition: int
    first: int
    player: str | None
    segment: str | None
    last: int = 0
    seen: int = 0
    points: int = 0
    expired: bool = False
    alerted: list[str] = field(default_factory=list)
    """The labels of its alerts, as far as the audit has come."""


class Event(NamedTuple):
    """An upload or, without `points`, the expiry that was due at `time`."""

    session: Session
    offset: int
    time: int
    points: Points | None
    end: bool


def arrivals(settings: Settings, partitions: int, sent: Iterable[Sent]) -> list[list[Arrival]]:
    """Place each message that was sent. Raises TapwatchError unless the input is exactly those."""
    waiting: dict[bytes | None, deque[Sent]] = defaultdict(deque)
    for message in sent:
        waiting[message.key].append(message)
    found: list[list[Arrival]] = [[] for _ in range(partitions)]
    for partition, placed in enumerate(found):
        for record in read_partition(settings, settings.input_topic, partition):
            if not (queue := waiting[record.key()]) or queue[0].value != record.value():
                raise TapwatchError(f"the cluster has lost or doubled input of {record.key()!r}")
            placed.append(Arrival(queue.popleft(), record.offset() or 0, record.timestamp()[1]))
    if lost := sum(map(len, waiting.values())):
        raise TapwatchError(f"the cluster has lost {lost:,} messages that it had acknowledged")
    return found


def events(partition: int, arrived: Iterable[Arrival], session_seconds: float) -> Iterator[Event]:
    opened: dict[bytes, Session] = {}  # The one that has been silent longest comes first.
    clock, life = 0, int(session_seconds * 1000) + TICK_MS
    for sent, offset, time in arrived:
        clock = max(clock, time - time % TICK_MS)
        while (oldest := next(iter(opened.values()), None)) and oldest.seen + life <= clock:
            oldest.expired = True
            yield Event(opened.pop(oldest.key), oldest.last, oldest.seen + life, None, True)
        if sent.points is None:
            continue
        new = Session(sent.key, partition, offset, sent.player, sent.segment)
        session = opened.pop(sent.key, new)
        session.last, session.seen = offset, clock
        session.points += len(sent.points)
        if not sent.end:
            opened[sent.key] = session
        yield Event(session, offset, time, sent.points, sent.end)
