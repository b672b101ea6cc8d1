"""Input at a set pace: alert latency, reload time, and what the changelog writes in real time."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from threading import Event

import msgspec
import numpy as np

from detector.errors import TapwatchError
from replay.bench.deployment import LINGER_MS, PATTERNS, Deployment
from replay.bench.sending import Batches
from replay.bench.worker import Worker
from replay.bench.workloads import Workload
from streams.kafka.consumer import Reader
from streams.kafka.topics import PARTITIONS
from streams.patterns import versions
from streams.patterns.publisher import Publisher

LATENCY_SECONDS = 20
"""The measurement lasts long enough to include a snapshot of every partition."""
REAL_SECONDS = 29
"""Just short of two snapshot intervals. Stopping the worker takes the second snapshot."""
_RELOADS = 3
_CONNECTING_SECONDS = 0.5

Timed = list[tuple[float, int, bytes]]
"""For each message: when it is due, its session and its value."""


class _Place(msgspec.Struct):
    """Where an alert's deciding message lies."""

    partition: int
    offset: int


def latency(
    game: Deployment, opening: Batches | None, batches: Batches, folder: Path, run: int
) -> dict[str, float]:
    """Each alert is timed from when its deciding message was due to be handed to a producer.

    The `opening` is scored beforehand, and is not timed.
    """
    game.reset(keep_input=False)
    gc.freeze()  # Collecting among millions of messages would hold up the sender and the reader.
    stop, settings = Event(), game.settings
    with (
        Worker(settings, Path(mkdtemp(dir=folder))) as worker,
        closing(Reader(settings, settings.topics.alerts, {0: 0})) as reader,
        Publisher(settings, game.scorer) as publisher,
        ThreadPoolExecutor(1) as pool,
    ):
        worker.reach("partitions", PARTITIONS)
        before = opening.sizes if opening else [0] * PARTITIONS
        if opening:
            opening.send_at_once(settings)
            worker.reach("messages_total", sum(before))
        began, delays = time.monotonic() + _CONNECTING_SECONDS, []
        sending = pool.submit(batches.send, settings, began, stop)
        try:
            while time.monotonic() < began + LATENCY_SECONDS and not sending.done():
                messages, now = reader.read(0.05), time.monotonic() - began
                places = (msgspec.json.decode(m.value() or b"", type=_Place) for m in messages)
                later = ((each.partition, each.offset - before[each.partition]) for each in places)
                delays += [now - batches.due(*each) for each in later if each[1] >= 0]
            seeds = range(1 + run * _RELOADS, 1 + (run + 1) * _RELOADS)
            reloads = [_reload(game, publisher, worker, seed) for seed in seeds]
        finally:
            stop.set()
        late = [seconds for due, seconds in sending.result() if due < LATENCY_SECONDS]
        worker.stop()  # Its group would wait for a worker that was killed.
    if not delays:
        raise TapwatchError(f"workload {batches.workload.name} drew no alert to time")
    p50, p99 = (1000 * np.quantile(delays, [0.5, 0.99])).tolist()
    found = {"p50_ms": p50, "p99_ms": p99, "alerts": len(delays), "reload_ms": 1000 * max(reloads)}
    return found | {"sender_late_ms": 1000 * float(np.quantile(late, 0.99))}


def changelog_share(game: Deployment, workload: Workload, folder: Path) -> float:
    """Bytes of changelog for a byte of input, in real time, for sessions that are half over."""
    game.reset(keep_input=False)
    settings, sizes, state = game.settings, [], Path(mkdtemp(dir=folder))
    for timed in _halves(workload):
        with Worker(settings, state) as worker:
            worker.reach("partitions", PARTITIONS)
            _send(game, timed)
            worker.reach("messages_total", len(timed))
            worker.stop()
        sizes.append([_bytes(game, t) for t in (settings.changelog_topic, settings.input_topic)])
    written, read = np.diff(sizes, axis=0)[0]
    return float(written / read)


def _halves(workload: Workload) -> tuple[Timed, Timed]:
    """The first half of every session at once, and then `REAL_SECONDS` more as they were played."""
    early: Timed = []
    late: Timed = []
    for session in workload.sessions:
        script, phase = workload.script(session), session / len(workload.sessions)
        half, uploads = len(script.values) // 2, script.uploads
        early += [(0, session, value) for value in script.values[:half]]
        for upload, value in zip(uploads[half:], script.values[half:], strict=True):
            second = upload["t"][0] // 1000 - uploads[half]["t"][0] // 1000
            late += [(second + phase, session, value)] if second < REAL_SECONDS else []
    return early, sorted(late)


def _send(game: Deployment, timed: Timed) -> None:
    due, sent = time.monotonic() + np.array([message[0] for message in timed]), 0
    with game.producer() as producer:
        while sent < len(due):
            time.sleep(LINGER_MS / 1000)
            ripe = int(due.searchsorted(time.monotonic()))
            game.send(producer, (message[1:] for message in timed[sent:ripe]))
            sent = ripe


def _reload(game: Deployment, publisher: Publisher, worker: Worker, seed: int) -> float:
    """Seconds from when the publisher, having fitted a new version, begins to write it."""
    label = PATTERNS[game.settings.lane][0]
    draft = publisher.draft(label, game.examples(label, seed))
    before = worker.metrics()["pattern_version"]
    publisher.commit(lambda edit: versions.publish(edit, draft))
    worker.reach("pattern_version", before + 1, every=0.02)
    return time.time() - max(pointer.time for pointer in publisher.catalog.pointers.values())


def _bytes(game: Deployment, topic: str) -> int:
    return sum(len(m.key() or b"") + len(m.value() or b"") for m in game.read(topic, PARTITIONS))
