"""A sample of the sessions at the end of a lane's input topic."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heappush, heappushpop
from typing import NamedTuple

import numpy as np

from detector.points import Points, Recording
from streams.kafka.clients import explained
from streams.kafka.lookup import count_partitions
from streams.kafka.reading import read_partition
from streams.messages import Message
from streams.settings import Connection
from streams.worker.decoding import decode, to_array

MOST_POINTS = 10_000
"""Only this many of a session's first points are kept."""


class _Input(NamedTuple):
    key: bytes | None
    value: bytes | None
    offset: int = 0
    timestamp: int = 0


@dataclass
class _Session:
    parts: list[Points] = field(default_factory=list)
    size: int = 0
    player: str | None = None
    segment: str | None = None

    def add(self, message: Message, points: Points) -> None:
        self.parts.append(points[: MOST_POINTS - self.size])
        self.size += len(self.parts[-1])
        self.player = self.player if message.player is None else str(message.player)
        self.segment = self.segment if message.segment is None else str(message.segment)


def sample_sessions(
    connection: Connection,
    sessions: int,
    messages: int,
    wanted: Callable[[str, str | None, str | None], bool] = lambda *_: True,
) -> list[Recording]:
    """Draw up to `sessions` evenly from the topic's last `messages`, in bounded memory.

    `wanted` takes the session, the player and the segment. The keys with the highest hashes are
    kept, so a busy session is no likelier than a quiet one, and most messages are never decoded.
    """
    kept: dict[bytes, _Session] = {}
    ranks: list[tuple[int, bytes]] = []
    for record in _tail(connection, messages):
        key = record.key or b""
        rank = (int.from_bytes(hashlib.blake2b(key, digest_size=8).digest()), key)
        session = kept.get(key)
        if session.size >= MOST_POINTS if session else len(ranks) >= sessions and rank < ranks[0]:
            continue
        decoded = decode([record], connection.lane)
        if not decoded.messages:
            continue
        found = session or _Session()
        found.add(decoded.messages[0], to_array(decoded.points, connection.lane))
        if session or not _may_be(wanted, key, found):
            continue
        kept[key] = found
        if len(ranks) < sessions:
            heappush(ranks, rank)
        else:
            del kept[heappushpop(ranks, rank)[1]]
    return [
        Recording(_name(key), each.player or _name(key), None, np.concatenate(each.parts))
        for key, each in kept.items()
        if each.size and wanted(_name(key), each.player, each.segment)
    ]


def _may_be(wanted: Callable[..., bool], key: bytes, session: _Session) -> bool:
    """A later message may yet name the segment."""
    return session.segment is None or wanted(_name(key), session.player, session.segment)


def _name(key: bytes) -> str:
    return key.decode(errors="backslashreplace")


def _tail(connection: Connection, messages: int) -> Iterator[_Input]:
    topic = connection.input_topic
    partitions = count_partitions(connection, topic)
    with explained(f"read {topic}"):
        for number in range(partitions):
            for each in read_partition(connection, topic, number, max(1, messages // partitions)):
                yield _Input(each.key(), each.value())
