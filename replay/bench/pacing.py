"""Input at a set pace: alert latency, reload time, and what the changelog writes in real time."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from threading import Event

import numpy as np
from numpy.typing import NDArray

from detector.errors import TapwatchError
from replay.bench.deployment import PATTERNS, Deployment
from replay.bench.worker import Worker
from replay.bench.workloads import Workload
from streams.kafka.reading import Reader
from streams.kafka.topics import PARTITIONS
from streams.messages import decode_alert
from streams.patterns.publisher import Publisher

LATENCY_SECONDS = 22
"""The measurement lasts long enough to include a snapshot of every partition."""
REAL_SECONDS = 29
"""Just short of two snapshot intervals. Stopping the worker takes the second snapshot."""
_TICK_SECONDS = 0.005
_RELOADS = 3
_INPUT_SECONDS = 45
"""Input that lasts this long covers the reloads too."""


def latency(broker: str, workload: Workload, rate: float, folder: Path) -> dict[str, float]:
    """Send `rate` points a second. Each message is timed from when it was due to leave."""
    if (wanted := rate * _INPUT_SECONDS) > workload.points:
        workload = workload.of(range(int(len(workload.sessions) * wanted / workload.points)))
    sessions, stop = workload.order[0], Event()
    due = np.linspace(0, workload.points / rate, len(sessions))
    by_partition = [due[sessions % PARTITIONS == number] for number in range(PARTITIONS)]
    with (
        closing(Deployment(broker, workload)) as game,
        Worker(game.settings, folder / game.settings.prefix) as worker,
        closing(Reader(game.settings, game.settings.topics.alerts, {0: 0})) as reader,
        Publisher(game.settings, game.scorer) as publisher,
        ThreadPoolExecutor(1) as pool,
    ):
        worker.reach("partitions", PARTITIONS)
        began, delays = time.monotonic(), []
        sending = pool.submit(_send, game, workload.messages(), began + due, stop)
        try:
            while time.monotonic() < began + LATENCY_SECONDS:
                messages, now = reader.read(0.05), time.monotonic() - began
                alerts = (decode_alert(message.value() or b"") for message in messages)
                delays += [now - by_partition[alert.partition][alert.offset] for alert in alerts]
            reloads = [_reload(game, publisher, worker, seed + 1) for seed in range(_RELOADS)]
            if sending.done():
                sending.result()
                raise TapwatchError("the input ran out before the last reload")
        finally:
            stop.set()
    p50, p99 = (1000 * np.quantile(delays, [0.5, 0.99])).tolist()
    return {"p50_ms": p50, "p99_ms": p99, "alerts": len(delays), "reload_ms": 1000 * max(reloads)}


def changelog_share(broker: str, workload: Workload, folder: Path) -> float:
    """Bytes of changelog for a byte of input, in real time, for sessions that are half over."""
    early, late = [], []
    for session in workload.sessions:
        script, phase = workload.script(session), session / len(workload.sessions)
        half, uploads = len(script.values) // 2, script.uploads
        early += [(session, value) for value in script.values[:half]]
        for upload, value in zip(uploads[half:], script.values[half:], strict=True):
            second = upload["t"][0] // 1000 - uploads[half]["t"][0] // 1000
            late += [(second + phase, session, value)] if second < REAL_SECONDS else []
    late.sort()
    with closing(Deployment(broker, workload)) as game:
        settings, sizes = game.settings, []
        for timed in ([(0.0, *message) for message in early], late):
            with Worker(settings, folder / settings.prefix) as worker:
                worker.reach("partitions", PARTITIONS)
                due = time.monotonic() + np.array([message[0] for message in timed])
                _send(game, (message[1:] for message in timed), due, Event())
                worker.reach("messages_total", len(timed))
                worker.terminate()
                worker.await_stopped()
            sizes.append(
                [_bytes(game, t) for t in (settings.changelog_topic, settings.input_topic)]
            )
    written, read = np.diff(sizes, axis=0)[0]
    return float(written / read)


def _send(
    game: Deployment, messages: Iterator[tuple[int, bytes]], due: NDArray[np.float64], stop: Event
) -> None:
    with game.producer() as producer:
        sent = 0
        while sent < len(due) and not stop.wait(_TICK_SECONDS):
            ripe = int(due.searchsorted(time.monotonic()))
            game.send(producer, islice(messages, ripe - sent))
            sent = ripe


def _reload(game: Deployment, publisher: Publisher, worker: Worker, seed: int) -> float:
    """Seconds from when the publisher, having fitted a new version, begins to write it."""
    label = PATTERNS[game.settings.lane][0]
    versions = worker.metrics()["pattern_version"]
    publisher.publish_pattern(label, game.examples(label, seed))
    worker.reach("pattern_version", versions + 1, every=0.02)
    return time.time() - max(pointer.time for pointer in publisher.catalog.pointers.values())


def _bytes(game: Deployment, topic: str) -> int:
    return sum(len(m.key() or b"") + len(m.value() or b"") for m in game.read(topic, PARTITIONS))
