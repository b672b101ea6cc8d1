"""The faults. Each starts with all workers at work, and returns once they can recover."""

import random
import shutil
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path

from replay.harness.broker import LocalKafka
from replay.harness.fleet import Fleet
from replay.harness.workers import STEPS, WorkerProcess
from streams.observer import Step

PARTITIONS = 6


@dataclass
class Faults:
    fleet: Fleet
    kafka: LocalKafka | None
    """None for a broker that is not ours to restart."""
    update_pattern: Callable[[], None]
    rng: random.Random

    def schedule(self, faults: int) -> list[tuple[str, Callable[[str], None]]]:
        """Every kind comes once before any comes again. Each takes its victim's name."""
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
            **({"broker restart": self._restart_broker} if self.kafka else {}),
        }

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
        self.update_pattern()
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

    def _restart_broker(self, _: str) -> None:
        if self.kafka:
            self.kafka.restart()
