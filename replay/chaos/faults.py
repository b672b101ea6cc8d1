"""The faults. Each starts with all workers at work, and returns once they can recover."""

import random
import shutil
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path

from replay.chaos.indexing import Indexing
from replay.chaos.updates import Updates
from replay.harness.broker import LocalCluster, LocalKafka
from replay.harness.fleet import Fleet
from replay.harness.postgres import LocalPostgres
from replay.harness.workers import STEPS, WorkerProcess
from streams.observer import Step
from streams.patterns.heads import Heads
from streams.settings import Settings

PARTITIONS = 6


@dataclass
class Faults:
    settings: Settings
    fleet: Fleet
    cluster: LocalCluster | None
    """None for a broker that is not ours to kill."""
    indexing: Indexing
    updates: Updates
    rng: random.Random

    def await_work(self) -> None:
        """Wait until every worker scores new input."""
        fleet = self.fleet
        fleet.await_sharing(PARTITIONS)
        before = {worker: worker.points for worker in fleet.workers.values()}
        fleet.wait_until(
            lambda: all(each.points > before[each] for each in fleet.workers.values()),
            "every worker to score",
        )
        fleet.await_sharing(PARTITIONS)

    def schedule(self, faults: int | Sequence[str]) -> list[tuple[str, Callable[[str], None]]]:
        """The named kinds or, given a number, every kind once before any comes again.

        Each fault takes its victim's name.
        """
        kinds: dict[str, Callable[[str], None]] = {
            **{f"kill -9 after step {step}": partial(self._kill_at, step) for step in STEPS},
            "SIGSTOP in a transaction": partial(self._freeze, "changelog"),
            "pattern update during a crash": self._update_during_crash,
            "wiped state folder": partial(self._kill_and, shutil.rmtree),
            "damaged state folder": partial(self._kill_and, self._damage),
            "leave and join": self._leave_and_join,
            "kill -9": partial(self._kill_and, lambda _: None),
            "SIGSTOP": partial(self._freeze, None),
            "a fourth worker joins and leaves": self._join_and_leave,
            "kill -9 of the indexer": lambda _: self._upset_indexer(self.indexing.restart),
        }
        if postgres := self.indexing.postgres:
            kinds["database crash"] = lambda _: self._upset_indexer(partial(self._crash, postgres))
        if cluster := self.cluster:
            kinds["kill -9 of a partition's leader"] = partial(self._kill_leader, cluster)
            kinds["kill -9 of the group's coordinator"] = partial(self._kill_group, cluster)
            kinds["kill -9 of a transaction's coordinator"] = partial(self._kill_writers, cluster)
        if not isinstance(faults, int):
            return [(name, kinds[name]) for name in faults if name in kinds]

        def rounds() -> Iterator[str]:
            for done in count(0, len(kinds)):
                names = list(kinds)[: faults - done]
                yield from self.rng.sample(names, len(names))

        return [(name, kinds[name]) for name in islice(rounds(), faults)]

    def _inject(self, name: str, step: Step | None, number: signal.Signals) -> WorkerProcess:
        """Take a worker from the supervisor, and signal it at a step or at once."""
        worker = self.fleet.workers.pop(name)
        if step is None:
            worker.send(number)
        else:
            worker.arm(step, number)
            self.fleet.wait_until(lambda: not worker.armed or worker.exit_code, f"step {step}")
        return worker

    def _kill_at(self, step: Step, name: str) -> None:
        self._inject(name, step, signal.SIGKILL).kill()
        self.fleet.start(name)

    def _freeze(self, step: Step | None, name: str) -> None:
        """It wakes once the others have taken over its partitions and gone on with them."""
        worker = self._inject(name, step, signal.SIGSTOP)
        self.fleet.await_sharing(PARTITIONS)
        time.sleep(0.5)
        worker.send(signal.SIGCONT)
        self.fleet.workers[name] = worker

    def _update_during_crash(self, name: str) -> None:
        self.fleet.kill(name)
        self.updates.publish(self._await_heads)
        self.fleet.start(name)

    def _kill_and(self, harm: Callable[[Path], None], name: str) -> None:
        harm(self.fleet.kill(name).settings.state_dir)
        self.fleet.start(name)

    def _damage(self, folder: Path) -> None:
        """Overwrite a stretch of about half the files."""
        for path in sorted(folder.glob("*/*")):
            if path.is_file() and (size := path.stat().st_size) and self.rng.random() < 0.5:
                with path.open("r+b") as file:
                    file.seek(self.rng.randrange(size))
                    file.write(self.rng.randbytes(64))

    def _leave_and_join(self, name: str) -> None:
        self.fleet.stop(name)
        self.fleet.await_sharing(PARTITIONS)
        self.fleet.start(name)

    def _join_and_leave(self, _: str) -> None:
        self.fleet.start("extra")
        self.fleet.await_sharing(PARTITIONS)
        self.fleet.stop("extra")

    def _await_heads(self, heads: Heads) -> None:
        workers = self.fleet.workers.values()
        self.fleet.wait_until(lambda: all(w.has(heads.versions) for w in workers), "the update")
        time.sleep(0.5)  # A batch that began before may hold messages that were stamped since.

    def _upset_indexer(self, upset: Callable[[], None]) -> None:
        upset()
        self.fleet.wait_until(self.indexing.progress(), "the indexer to store more", every=0.5)

    def _crash(self, postgres: LocalPostgres) -> None:
        """Workers must go on while the database is away."""
        postgres.stop()
        try:
            self.await_work()
            time.sleep(1)
        finally:
            postgres.start()

    def _kill_leader(self, cluster: LocalCluster, _: str) -> None:
        topic = self.rng.choice([self.settings.input_topic, self.settings.changelog_topic])
        self._kill_node(cluster, cluster.leader(topic, self.rng.randrange(PARTITIONS)))

    def _kill_group(self, cluster: LocalCluster, _: str) -> None:
        self._kill_node(cluster, cluster.coordinator(self.settings.group))

    def _kill_writers(self, cluster: LocalCluster, name: str) -> None:
        """The node dies while a worker is frozen with a transaction open on it."""
        nodes = [
            cluster.coordinator(f"{self.settings.input_topic}-{number}", of_transactions=True)
            for number in range(PARTITIONS)
        ]
        worker = self.fleet.workers[name] = self._inject(name, "changelog", signal.SIGSTOP)
        self._kill_node(cluster, nodes[worker.signalled_in], partial(worker.send, signal.SIGCONT))

    def _kill_node(
        self, cluster: LocalCluster, node: LocalKafka, then: Callable[[], None] = lambda: None
    ) -> None:
        """Workers must be at work again before the node comes back."""
        node.kill()
        then()
        self.fleet.wait_until(lambda: cluster.has_left(node), "the node to be fenced", every=0.5)
        self.await_work()
        node.launch()
        node.await_serving()
        self.fleet.wait_until(cluster.in_sync, "the replicas to catch up", every=0.5)
