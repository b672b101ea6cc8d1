"""A hundred thousand sessions, then a million: memory, cost and restarts."""

import shutil
import time
from pathlib import Path
from tempfile import mkdtemp

from replay.bench.deployment import Deployment
from replay.bench.worker import Worker
from replay.bench.workloads import UPLOAD, Workload, first_points
from streams.kafka.topics import PARTITIONS

ACTIVE, OPEN = 100_000, 1_000_000
_UPLOADS = 3
"""This many uploads fill a session's recent events and its first window."""
POINTS = 2 * _UPLOADS * UPLOAD


def scale(game: Deployment, uploads: Workload, opened: int, folder: Path) -> dict[str, float]:
    """`uploads` has the active sessions, and the first `POINTS` of each."""
    game.reset(keep_input=False)
    active, state, found = uploads.sessions, Path(mkdtemp(dir=folder)), {}
    with Worker(game.settings, state) as worker:
        worker.reach("partitions", PARTITIONS)
        found["rss_mb_idle"] = worker.peak_mb()
        base = _cost(game, worker, uploads.of(active, slice(_UPLOADS)), stop=True)
        found["rss_mb_100k"], found["points_per_cpu_second_100k"] = worker.peak_mb(), 1 / base

    game.fill(probe := first_points(range(opened, opened + PARTITIONS)))
    with Worker(game.settings, state) as worker:
        found["restart_s"] = _until_scoring(worker, probe)
        worker.stop()

    shutil.rmtree(state)
    game.fill(probe := first_points(range(opened + PARTITIONS, opened + 2 * PARTITIONS)))
    with Worker(game.settings, state) as worker:
        found["restart_empty_s"] = _until_scoring(worker, probe)
        _cost(game, worker, first_points(range(len(active), opened)), stop=False)
        again = uploads.of(active, slice(_UPLOADS, 2 * _UPLOADS))
        found["million_cost_ratio"] = _cost(game, worker, again, stop=True) / base
        found["rss_mb_million"] = worker.peak_mb()
    shutil.rmtree(state)
    return found


def _cost(game: Deployment, worker: Worker, load: Workload, stop: bool) -> float:
    """Return the CPU-seconds that a point costs. With `stop`, the last snapshot is included."""
    cpu, points = worker.cpu_seconds(), worker.metrics()["points_total"]
    game.fill(load)
    worker.reach("points_total", points + load.points, every=0.5)
    return ((worker.stop() if stop else worker.cpu_seconds()) - cpu) / load.points


def _until_scoring(worker: Worker, probe: Workload) -> float:
    """Seconds from the process's start until it has scored a point in every partition."""
    worker.reach("points_total", probe.points, every=0.1)
    return time.monotonic() - worker.started
