"""Points per CPU-second: each contender drains a backlog, up to its last checkpoint."""

import shutil
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

from detector.errors import TapwatchError
from detector.touch.features.windows import session_windows
from detector.touch.scorer import TouchScorer
from replay.bench.deployment import Deployment
from replay.bench.peers.shared import MEASURED, Arguments
from replay.bench.sending import Batches
from replay.bench.worker import Worker
from replay.bench.workloads import Workload
from replay.harness.process import Process
from streams.kafka.topics import PARTITIONS

PEERS, KAFKA_STREAMS = Path("build/peers/bin/python"), Path("build/kafka-streams")
SKIPPED = 0.2
"""Every contender warms up on this share of the points, which is left out of its figure."""
JVM_WARM_SECONDS = 20
"""Before that, Kafka Streams drains the topic until its JVM has used this much CPU time."""
_ENCODER_SECONDS = 2


def tapwatch(game: Deployment, workload: Workload, folder: Path) -> float:
    """Have a new worker drain the input topic."""
    game.reset()
    with Worker(game.settings, state := Path(mkdtemp(dir=folder))) as worker:
        first = worker.reach("points_total", SKIPPED * workload.points, every=0.1)
        worker.reach("points_total", workload.points, every=0.5)  # Scrapes cost it CPU too.
        cpu = worker.stop() - first["process_cpu_seconds_total"]
    shutil.rmtree(state)
    return (workload.points - first["points_total"]) / cpu


def shared_by(count: int, game: Deployment, batches: Batches, folder: Path) -> tuple[float, float]:
    """Measure workers that already share the partitions when the input arrives, on all of it.

    Returns their rate, and the first one's peak memory in MB.
    """
    game.reset(keep_input=False)
    points = batches.workload.points
    with ExitStack() as stack:
        folders = [Path(mkdtemp(dir=folder)) for _ in range(count)]
        workers = [stack.enter_context(Worker(game.settings, each)) for each in folders]
        workers[0].wait_for(
            lambda: all(each.metrics()["partitions"] == PARTITIONS // count for each in workers)
        )
        before = sum(worker.cpu_seconds() for worker in workers)
        batches.send_at_once(game.settings)
        workers[0].wait_for(
            lambda: sum(each.metrics()["points_total"] for each in workers) >= points, 0.5
        )
        for worker in workers:
            worker.terminate()
        cpu = sum(worker.await_stopped() for worker in workers) - before
    return points / cpu, workers[0].peak_mb()


def kafka_streams(game: Deployment, workload: Workload, folder: Path, runs: int) -> list[float]:
    """Measure every run in one JVM, on the worker's own input topic."""
    java = ["java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp"]
    command = [*java, f"{_built(KAFKA_STREAMS)}:{KAFKA_STREAMS}/*", "NoModel"]
    given = _arguments(game, game.settings.input_topic, workload, folder)
    return _rates([*command, *given, runs, JVM_WARM_SECONDS], given)


def quix(name: str, game: Deployment, workload: Workload, folder: Path, runs: int) -> list[float]:
    """Measure a module of `peers` on a topic of its own, which holds only `workload`."""
    game.reset()
    game.fill(workload, topic := game.new_topic(name))
    rates = []
    for _ in range(runs):
        given = _arguments(game, topic, workload, folder)
        game.new_topic(f"{Path(given.folder).name}.alerts")
        game.new_topic(f"{Path(given.folder).name}.changelog", **{"cleanup.policy": "compact"})
        rates += _rates([_built(PEERS), "-m", f"replay.bench.peers.{name}", *given], given)
        if name == "quix_same_model":
            game.check(workload, game.alerts(f"{given.group}.alerts"))
    return rates


def encoder_limit(workload: Workload) -> float:
    """Measure the encoder alone, on the workload's windows in one batch."""
    sessions = [workload.script(number).points for number in workload.sessions]
    network, windows = TouchScorer.load().network, session_windows(sessions)[0]
    network.encode(windows)
    began, rounds = time.process_time(), 0
    while (cpu := time.process_time() - began) < _ENCODER_SECONDS:
        network.encode(windows)
        rounds += 1
    return rounds * workload.points / cpu


def _arguments(game: Deployment, topic: str, workload: Workload, folder: Path) -> Arguments:
    settings, own, points = game.settings, Path(mkdtemp(dir=folder)), workload.points
    group, skipped = f"{settings.prefix}.{own.name}", int(SKIPPED * points)
    return Arguments(
        settings.broker, topic, group, str(own), points, skipped, settings.snapshot_seconds
    )


def _rates(command: Sequence[object], given: Arguments) -> list[float]:
    with Process(list(map(str, command)), log := Path(f"{given.folder}.log")) as peer:
        peer.wait_for(lambda: peer.exit_code == 0)
    shutil.rmtree(given.folder)
    return [float(rate) for rate in MEASURED.findall(log.read_text())]


def _built(path: Path) -> Path:
    if not path.exists():
        raise TapwatchError(f"{path} is missing; run `make bench`")
    return path
