"""Several workers of one deployment. It is an error for one of them to exit unasked."""

import signal
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from detector.errors import TapwatchError
from replay.harness.workers import WorkerProcess
from streams.patterns.heads import AnyScorer
from streams.settings import Settings

PATIENCE_SECONDS = 180


class Fleet:
    """Use it in a `with` block. Worker `name` keeps its state and its log under `folder`."""

    def __init__(self, settings: Settings, folder: Path, load: Callable[[], AnyScorer]) -> None:
        self.workers: dict[str, WorkerProcess] = {}
        self._settings, self._folder, self._load = settings, folder, load
        self._started: list[WorkerProcess] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._started:
            worker.kill()

    def start(self, name: str, **changes: Any) -> WorkerProcess:
        own = {"state_dir": self._folder / name, "http_port": 0}
        settings = self._settings.model_copy(update=own | changes)
        worker = WorkerProcess(settings, self._folder / f"{name}.log", self._load)
        self.workers[name] = worker
        self._started.append(worker)
        return worker

    def kill(self, name: str) -> WorkerProcess:
        (worker := self.workers.pop(name)).kill()
        return worker

    def stop(self, name: str) -> WorkerProcess:
        """Send SIGTERM, and wait for the exit."""
        (worker := self.workers.pop(name)).send(signal.SIGTERM)
        self.wait_until(lambda: worker.exit_code is not None, f"{name} to stop")
        return worker

    def await_sharing(self, partitions: int) -> None:
        """Wait until every worker has some of the partitions, and together they have all."""

        def shared() -> bool:
            counts = [worker.partitions for worker in self.workers.values()]
            return all(counts) and sum(counts) == partitions

        self.wait_until(shared, "the workers to share the partitions")

    def await_offsets(self, ends: Sequence[int]) -> None:
        def reached() -> bool:
            return all(
                any(worker.offset(partition) >= end for worker in self._started)
                for partition, end in enumerate(ends)
            )

        self.wait_until(reached, "the workers to read all input")

    def wait_until(self, condition: Callable[[], object], what: str, every: float = 0.02) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            self._check()
            if time.monotonic() > deadline:
                raise TapwatchError(f"waited {PATIENCE_SECONDS} s for {what}; see {self._folder}")
            time.sleep(every)

    def _check(self) -> None:
        for name, worker in self.workers.items():
            if worker.exit_code is not None:
                last = worker.log.read_text().strip().rpartition("\n")[2]
                raise TapwatchError(f"worker {name} died: {last[-3000:]}")
