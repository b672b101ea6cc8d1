"""The history of a million simulated sessions: filling it from the topic, and searching it."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import sqlalchemy as sa
from msgspec.structs import replace

from detector.errors import TapwatchError
from detector.points import HUMAN
from detector.recording.log import Log
from replay.bench.commands import run_command
from replay.bench.deployment import KEY, PATTERNS, Deployment
from replay.bench.worker import Worker
from replay.bench.workloads import Workload, uploaded
from replay.data.simulator import simulate
from replay.harness.process import TAPWATCH, Process
from streams.history import tables
from streams.history.database import Database, sqlite_url
from streams.history.summary import SessionSummary, decode_summary, encode_summary
from streams.kafka.consumer import bounds
from streams.kafka.topics import DAY_MS, PARTITIONS
from streams.lanes import Lane

SESSIONS = 1_000_000
_ORIGINALS, _CHEATS, _PLAYERS = 1000, 10, 200_000


def history(broker: str, folder: Path, size: int = SESSIONS, runs: int = 1) -> list[dict[str, Any]]:
    """Both commands run as a user's would, and their times include starting up."""
    pattern, found = PATTERNS[Lane.TOUCHES][0], []
    humans = simulate("battle", _ORIGINALS - _CHEATS, 0, [HUMAN])
    load = uploaded([*humans, *simulate("battle", _CHEATS, 1, [pattern])])
    with closing(Deployment(broker, load)) as game:
        originals, topic = summarise(game, load, folder), game.settings.topics.sessions
        with game.producer() as producer:
            for summary in _copies(originals, size - len(originals)):
                while len(producer) > 20_000:
                    producer.poll(0.05)
                producer.produce(topic, encode_summary(summary), summary.key)
        summary_bytes = float(np.mean([len(encode_summary(each)) for each in originals]))
        for _ in range(runs):
            with TemporaryDirectory(dir=folder) as own:
                url = sqlite_url(file := Path(own, "history.sqlite"))
                flags = ["--broker", broker, "--prefix", game.settings.prefix, "--database", url]
                with Database(url) as database:
                    run = _index(game, database, flags, folder, size)
                run |= _search("search", [pattern, *flags], folder)
                run |= _search("search_like", ["--like", originals[0].session, *flags], folder)
                run |= {"history_gb": file.stat().st_size / 1e9, "summary_bytes": summary_bytes}
            found.append(run | {"history_load": os.getloadavg()[1]})
    return found


def summarise(game: Deployment, load: Workload, folder: Path) -> list[SessionSummary]:
    """A real worker's last summaries of sessions that all end, in the order of the sessions."""
    game.fill(load)
    with Worker(game.settings, folder / game.settings.prefix) as worker:
        worker.reach("points_total", load.points)
        worker.stop()
    messages = game.read(game.settings.topics.sessions, PARTITIONS)
    ended = {each.key: each for m in messages if (each := decode_summary(m.value())).ended}
    return [ended[KEY % number] for number in load.sessions]


def _copies(originals: list[SessionSummary], count: int) -> Iterator[SessionSummary]:
    """A week of sessions. Each has its strokes in a new order, so that none is a recording."""
    rng, logs = np.random.default_rng(0), [Log.from_bytes(each.strokes) for each in originals]
    for number in range(count):
        original, log = originals[number % len(originals)], logs[number % len(originals)]
        at = original.time - 7 * DAY_MS * (count - number) // count
        yield replace(
            original,
            key=rng.bytes(16).hex().encode(),
            player=f"player-{rng.integers(_PLAYERS)}",
            started=at - 60_000,
            time=at,
            alerted=(),
            strokes=Log(log.strokes.take(rng.permutation(len(log)))).to_bytes(),
        )


def _index(
    game: Deployment, database: Database, flags: list[str], folder: Path, size: int
) -> dict[str, Any]:
    topic = game.settings.topics.sessions
    end = sum(bounds(game.settings, topic, number)[1] for number in range(PARTITIONS))
    read = sa.select(sa.func.sum(tables.offsets.c.next))
    read = read.where(tables.offsets.c.topic_id.startswith(topic))

    def stored(query: sa.Select[Any]) -> int:
        with database.read() as db:
            return int(db.scalar(query) or 0)

    with Process([*TAPWATCH, "indexer", *flags], folder / "indexer.log") as indexer:
        indexer.wait_for(lambda: stored(read) >= end, 0.5, 3600)
        seconds, cpu = time.monotonic() - indexer.started, indexer.cpu_seconds()
        indexer.send(signal.SIGTERM)
        indexer.wait_for(lambda: indexer.exit_code is not None)
    if (count := stored(sa.select(sa.func.count()).select_from(tables.sessions))) != size:
        raise TapwatchError(f"the history has {count:,} sessions of {size:,}")
    rates = {"indexed_per_s": size / seconds, "indexed_per_cpu_second": size / cpu}
    return rates | {"indexer_mb": indexer.peak_mb()}


def _search(name: str, arguments: list[str], folder: Path) -> dict[str, Any]:
    ran = run_command(folder, "search", *arguments)
    if not (matches := sum(each.startswith("{") for each in ran.lines)):
        raise TapwatchError(f"the search found nothing: {ran.lines[-1:]}")
    figures = {"s": ran.seconds, "cpu_s": ran.cpu_seconds, "mb": ran.peak_mb, "matches": matches}
    return {f"{name}_{key}": value for key, value in figures.items()}
