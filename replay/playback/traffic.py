"""Endless simulated play, with the sender's own record of what each message held.

Most sessions are cheats, so that alerts are many. Some messages are broken, some sessions are
abandoned and must expire, some keys are used again, and one segment has drifted.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from confluent_kafka import KafkaError, KafkaException

from detector.errors import TapwatchError
from detector.points import HUMAN, Points
from replay.data import arena, simulator
from streams.kafka.clients import COMPRESSED, new_producer
from streams.lanes import Lane
from streams.messages import encode_message
from streams.settings import Connection

LIVE_SESSIONS = 150
CHEATS = {Lane.TOUCHES: (*simulator.KNOWN, *simulator.NOVEL), Lane.POSITIONS: arena.BOTS}
DRIFTED = "drifted"
"""The segment in which everyone plays like `DRIFT_LABEL`, as after a change to the game."""
DRIFT_LABEL = {Lane.TOUCHES: simulator.NOVEL[0], Lane.POSITIONS: arena.BOTS[0]}
_BROKEN_SHARE, _ABANDONED_SHARE, _REUSED_SHARE, _DRIFTED_SHARE = 0.01, 0.2, 0.2, 0.2
_MESSAGES_A_TURN = 20


class Sent(NamedTuple):
    """A message. One without `points` is broken."""

    key: bytes
    value: bytes
    points: Points | None = None
    player: str | None = None
    segment: str | None = None
    end: bool = False
    partition: int = -1
    """By default, the key decides."""


def play(lane: Lane, label: str, rng: np.random.Generator) -> Points:
    """A short session. A touch cheat may start late."""
    if lane is Lane.POSITIONS:
        return arena.play(label, rng.uniform(50, 180), rng, tick_ms=100)
    honest = 0 if label == HUMAN else int(rng.choice([0, 0, 30]))
    return simulator.play(label, int(rng.integers(40, 100)), rng, honest).points(typed=True)


def messages(lane: Lane, seed: int, hostile: bool = True) -> Iterator[Sent]:
    """Sessions overlap, and each is a few dozen uploads. Unless `hostile`, most are human."""
    rng, numbers, ended = np.random.default_rng(seed), count(), list[bytes]()

    def session() -> Iterator[Sent]:
        name = f"{seed}-{next(numbers)}"
        reused = ended and rng.random() < _REUSED_SHARE
        key, player = ended.pop() if reused else f"sim-{name}".encode(), f"sim-player-{name}"
        human = rng.random() < (0.15 if hostile else 0.9)
        label = HUMAN if human else str(rng.choice(CHEATS[lane]))
        segment = None if hostile else "simulated"  # The drift guard never mutes play without one.
        if hostile and rng.random() < _DRIFTED_SHARE:
            label, segment = DRIFT_LABEL[lane], DRIFTED
        points, ends = play(lane, label, rng), rng.random() > _ABANDONED_SHARE
        largest = max(12, len(points) // 20)
        while len(points):
            upload, points = np.split(points, [rng.integers(largest) + 1])
            end = ends and not len(points)
            value = encode_message(upload, player=player, segment=segment, end=end)
            yield Sent(key, value, upload, player, segment, end)
            if rng.random() < _BROKEN_SHARE:
                yield Sent(key, value[:-1])
        if ends:
            ended[:] = [key]

    live = [session() for _ in range(LIVE_SESSIONS)]
    while True:
        for turn in rng.permutation(LIVE_SESSIONS):  # No live session falls silent for long.
            if message := next(live[turn], None):
                yield message
            else:
                live[turn] = session()


def paced(source: Iterator[Sent], rate: int, stop: threading.Event) -> Iterator[Sent]:
    """Yield about `rate` messages a second, until `stop`."""
    while not stop.wait(_MESSAGES_A_TURN / rate):
        yield from (next(source) for _ in range(_MESSAGES_A_TURN))


def send(connection: Connection, source: Iterable[Sent], sent: list[Sent] | None = None) -> None:
    """Return once every message has arrived, having appended each to `sent`."""

    def check(error: KafkaError | None, _: object) -> None:
        if error:
            raise KafkaException(error)

    options = {"queue.buffering.max.messages": 0, "on_delivery": check}
    producer = new_producer(connection, COMPRESSED | options)
    for message in source:
        producer.produce(connection.input_topic, message.value, message.key, message.partition)
        producer.poll(0)
        if sent is not None:
            sent.append(message)
    if unsent := producer.flush(120):
        raise TapwatchError(f"{unsent:,} messages could not be sent")
    producer.close()


def main() -> None:
    """The traffic source of the Compose file: ordinary play with a few cheats, until stopped."""
    source = messages(Lane.TOUCHES, int(time.time()), hostile=False)
    send(Connection(), paced(source, 200, threading.Event()))


if __name__ == "__main__":
    main()
