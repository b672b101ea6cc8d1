"""Points per CPU-second: each contender drains a backlog, up to its last checkpoint."""

import json
import time
from contextlib import ExitStack, closing
from pathlib import Path

from detector.errors import TapwatchError
from detector.points import HUMAN
from detector.touch.features.windows import session_windows
from detector.touch.scorer import TouchScorer
from replay.bench.deployment import Deployment
from replay.bench.peers.shared import STARTED
from replay.bench.worker import Worker
from replay.bench.workloads import Workload
from replay.harness.process import Process
from streams.kafka.topics import PARTITIONS

PEERS = Path("build/peers/bin/python")
_ENCODER_SECONDS = 2


def tapwatch(game: Deployment, workload: Workload, folder: Path) -> float:
    """Measure one worker on input that is already in the topic."""
    with Worker(game.settings, folder / game.settings.prefix) as worker:
        first = worker.reach("points_total", 1, every=0.1)
        worker.reach("points_total", workload.points, every=0.5)  # Scrapes cost it CPU too.
        cpu = _stop([worker]) - first["process_cpu_seconds_total"]
    game.check(workload, _alerts(game))
    return (workload.points - first["points_total"]) / cpu


def shared_by(count: int, broker: str, workload: Workload, folder: Path) -> float:
    """Measure workers that already share the partitions when the input arrives."""
    with closing(Deployment(broker, workload)) as game, ExitStack() as stack:
        folders = [folder / f"{game.settings.prefix}-{number}" for number in range(count)]
        workers = [stack.enter_context(Worker(game.settings, each)) for each in folders]
        workers[0].wait_for(
            lambda: all(each.metrics()["partitions"] == PARTITIONS // count for each in workers)
        )
        before = sum(worker.cpu_seconds() for worker in workers)
        game.fill(workload)
        workers[0].wait_for(
            lambda: sum(each.metrics()["points_total"] for each in workers) >= workload.points
        )
        cpu = _stop(workers) - before
        game.check(workload, _alerts(game))
    return workload.points / cpu


def peer(name: str, game: Deployment, workload: Workload, folder: Path) -> float:
    """Measure a module of `peers`, from its first message until it has committed the last."""
    if not PEERS.exists():
        raise TapwatchError(f"{PEERS} is missing; run `make bench`")
    settings, ends = game.settings, len(workload.order[0])
    group = f"{settings.prefix}.{name}"
    command = [str(PEERS), "-m", f"replay.bench.peers.{name}", settings.broker, settings.prefix]
    with Process([*command, group, folder / group], folder / f"{group}.log") as process:
        started = process.wait_for(lambda: STARTED.search(process.log.read_text()))
        process.wait_for(lambda: game.committed(group) >= ends)
        cpu = process.cpu_seconds() - float(started[1])
    alerts = _alerts(game)
    if name == "quix_same_model":
        game.check(workload, alerts)
    elif name == "plain_faust":  # It looks at every event and pools nothing, so its alerts differ.
        flagged = {int(alert["session"].removeprefix("session-")) for alert in alerts}
        if all(workload.script(session).label == HUMAN for session in flagged):
            raise TapwatchError(f"{name} caught no cheat")
    return workload.points / cpu


def encoder_limit(workload: Workload) -> float:
    """Measure the encoder alone, on the workload's windows in one batch."""
    sessions = [script.points for script in workload.scripts.values()]
    network, windows = TouchScorer.load().network, session_windows(sessions)[0]
    network.encode(windows)
    began, rounds = time.process_time(), 0
    while (cpu := time.process_time() - began) < _ENCODER_SECONDS:
        network.encode(windows)
        rounds += 1
    return rounds * sum(map(len, sessions)) / cpu


def _stop(workers: list[Worker]) -> float:
    """Have them save every session, and return their CPU time by then."""
    for worker in workers:
        worker.terminate()
    return sum(worker.await_stopped() for worker in workers)


def _alerts(game: Deployment) -> list[dict[str, str]]:
    return [json.loads(message.value()) for message in game.read(game.settings.topics.alerts)]
