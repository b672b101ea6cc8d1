"""Reading sessions back from the end of a lane's input topic."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from heapq import heappush, heappushpop
from typing import NamedTuple

import numpy as np

from detector.core.sketches import Play
from detector.points import Points
from streams.alerts.findings import Finding
from streams.kafka.clients import explained
from streams.kafka.consumer import read_partition
from streams.kafka.lookup import count_partitions
from streams.settings import Connection
from streams.worker.input.parser import RejectError, parse, points_in, to_array

MOST_POINTS = 10_000
"""Only this many of a session's first points are kept."""


@dataclass(frozen=True, eq=False)
class Seen:
    """A past session. `time` is when its first message arrived, in milliseconds."""

    session: str
    player: str | None
    segment: str | None
    time: int
    play: Play

    @classmethod
    def of(cls, finding: Finding) -> "Seen":
        """The play in an alert's evidence, with the alert's time."""
        alert = finding.alert
        return cls(alert.session, alert.player, alert.segment, alert.time, finding.example())

    @property
    def account(self) -> str:
        """Its player, or the session itself where the game sent none."""
        return self.player or self.session


class _Input(NamedTuple):
    key: bytes | None
    value: bytes | None
    offset: int
    timestamp: int


@dataclass
class _Session:
    time: int
    cut: bool
    """Its partition's earlier messages were not read, so it may have begun before them."""
    parts: list[Points] = field(default_factory=list)
    size: int = 0
    player: str | None = None
    segment: str | None = None

    def add(self, record: _Input, connection: Connection) -> None:
        try:
            message = parse(record.key, record.value, connection.lane)
        except RejectError:
            return
        self.parts.append(to_array(points_in(message)[: MOST_POINTS - self.size], connection.lane))
        self.size += len(self.parts[-1])
        self.player = self.player if message.player is None else str(message.player)
        self.segment = self.segment if message.segment is None else str(message.segment)


def lot(session: str) -> int:
    """Drawing the highest lots gives an even sample, which is the same at every run."""
    digest = hashlib.blake2b(session.encode(errors="backslashreplace"), digest_size=8).digest()
    return int.from_bytes(digest)


def read_sessions(
    connection: Connection,
    most: int,
    messages: int,
    unwanted: Callable[[str, str | None, str | None], bool] = lambda *_: False,
    only: Collection[str] | None = None,
) -> list[Seen]:
    """Draw up to `most` sessions evenly from the topic's last `messages`, forgotten ones included.

    `unwanted` takes a session with its player and its segment, as far as they are known yet.
    A busy session is no likelier than a quiet one, and most messages are never decoded.
    """
    kept: dict[str, _Session] = {}
    lots: list[tuple[int, str]] = []
    refused: set[str] = set()
    for record, cut in _tail(connection, messages):
        name = (record.key or b"").decode(errors="backslashreplace")
        if (session := kept.get(name)) is not None:
            if session.size < MOST_POINTS:
                session.add(record, connection)
            continue
        if name in refused or (only is not None and name not in only):
            continue
        if len(lots) >= most and (lot(name), name) < lots[0]:
            continue
        (session := _Session(record.timestamp, cut)).add(record, connection)
        if unwanted(name, session.player, session.segment):
            refused.add(name)
            continue
        kept[name] = session
        if len(lots) < most:
            heappush(lots, (lot(name), name))
        else:
            del kept[heappushpop(lots, (lot(name), name))[1]]
    # A game may name the player in the first message alone. A session whose start is missing
    # could then be an accused or forgotten player's.
    named = only is None and any(each.player for each in kept.values())
    return [
        Seen(name, each.player, each.segment, each.time, np.concatenate(each.parts))
        for name, each in kept.items()
        if each.size and not (named and each.cut and each.player is None)
    ]


def _tail(connection: Connection, messages: int) -> Iterator[tuple[_Input, bool]]:
    """Yield each record, and whether its partition was read from later than its very start."""
    topic = connection.input_topic
    partitions = count_partitions(connection, topic)
    with explained(f"read {topic}"):
        for number in range(partitions):
            start = None
            for each in read_partition(connection, topic, number, max(1, messages // partitions)):
                record = _Input(each.key(), each.value(), each.offset() or 0, each.timestamp()[1])
                start = record.offset if start is None else start
                yield record, start > 0
