"""Endless simulated play, mostly cheats so that alerts are many, with some broken messages."""

import threading
import time
from collections.abc import Iterator
from itertools import count

import numpy as np

from detector.errors import TapwatchError
from detector.points import HUMAN, Points
from replay.data import arena, simulator
from streams.kafka.clients import new_producer
from streams.lanes import Lane
from streams.messages import encode_message
from streams.settings import Connection

LIVE_SESSIONS = 150
CHEATS = {Lane.TOUCHES: (*simulator.KNOWN, *simulator.NOVEL), Lane.POSITIONS: arena.BOTS}
_BROKEN_SHARE = 0.01
_MESSAGES_A_TURN = 20


def play(lane: Lane, label: str, rng: np.random.Generator) -> Points:
    """A short session. A touch cheat may start late."""
    if lane is Lane.POSITIONS:
        return arena.play(label, rng.uniform(50, 180), rng, tick_ms=100)
    honest = 0 if label == HUMAN else int(rng.choice([0, 0, 30]))
    return simulator.play(label, int(rng.integers(40, 100)), rng, honest).points(typed=True)


def messages(lane: Lane, seed: int, human_share: float = 0.15) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values. Sessions overlap, and each is sent as a few dozen uploads."""
    rng, numbers = np.random.default_rng(seed), count()
    segment = "simulated" if human_share > 0.5 else None  # One of mostly cheats looks like drift.

    def session() -> Iterator[tuple[bytes, bytes]]:
        name = f"sim-{seed}-{next(numbers)}"
        label = HUMAN if rng.random() < human_share else str(rng.choice(CHEATS[lane]))
        points = play(lane, label, rng)
        largest = max(12, len(points) // 20)
        while len(points):
            upload, points = np.split(points, [rng.integers(largest) + 1])
            value = encode_message(upload, player=name, segment=segment, end=not len(points))
            yield name.encode(), value
            if rng.random() < _BROKEN_SHARE:
                yield name.encode(), value[:-1]

    live = [session() for _ in range(LIVE_SESSIONS)]
    while True:
        turn = int(rng.integers(LIVE_SESSIONS))
        if message := next(live[turn], None):
            yield message
        else:
            live[turn] = session()


def send(
    connection: Connection, source: Iterator[tuple[bytes, bytes]], rate: int, stop: threading.Event
) -> None:
    """Send about `rate` messages a second until `stop`, and return once all have arrived."""
    producer = new_producer(connection, {"queue.buffering.max.messages": 0})
    while not stop.wait(_MESSAGES_A_TURN / rate):
        for _ in range(_MESSAGES_A_TURN):
            key, value = next(source)
            producer.produce(connection.input_topic, value, key)
        producer.poll(0)
    if unsent := producer.flush(120):
        raise TapwatchError(f"{unsent:,} messages could not be sent")
    producer.close()


def main() -> None:
    """The traffic source of the Compose file: ordinary play with a few cheats, until stopped."""
    send(
        Connection(),
        messages(Lane.TOUCHES, int(time.time()), human_share=0.9),
        200,
        threading.Event(),
    )


if __name__ == "__main__":
    main()
