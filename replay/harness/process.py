"""A child process with a log file, which can be signalled, awaited and measured."""

import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Self, TypeVar

from detector.errors import TapwatchError

TAPWATCH = (sys.executable, "-c", "from streams.cli import main; main()")
T = TypeVar("T")

# Functions run in forks of a process that has done the slow imports, so that they start at once.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["replay.harness.workers", "replay.harness.preloaded"])


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = (socket.create_server(("127.0.0.1", 0)) for _ in range(count))
        return [stack.enter_context(server).getsockname()[1] for server in servers]


class Process:
    """Runs a command or a function at once, and appends its output to `log`.

    It is killed when its `with` block ends. CPU time and memory are measured on Linux only.
    """

    def __init__(self, job: Sequence[str | Path] | Callable[[], None], log: Path) -> None:
        self.log, self.started = log, time.monotonic()
        self._cpu_seconds = self._peak_mb = 0.0
        self._child: subprocess.Popen[bytes] | BaseProcess
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            if callable(job):
                self._child = FORKS.Process(target=_run_logged, args=(job, log), daemon=True)
                self._child.start()
            else:
                self._child = subprocess.Popen(job, stdout=file, stderr=file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def exit_code(self) -> int | None:
        """None while it runs or is frozen."""
        child = self._child
        return child.exitcode if isinstance(child, BaseProcess) else child.poll()

    def send(self, number: signal.Signals) -> None:
        if self.exit_code is None and self._child.pid:
            os.kill(self._child.pid, number)

    def kill(self) -> None:
        child = self._child
        child.kill()
        child.join() if isinstance(child, BaseProcess) else child.wait()

    def wait_for(
        self, condition: Callable[[], T | None], every: float = 0.2, seconds: float = 900
    ) -> T:
        """Return the condition's first true value. Raises if the process exits before that."""
        deadline = time.monotonic() + seconds
        while True:
            self._measure()
            exited = self.exit_code is not None
            if found := condition():
                return found
            if exited or time.monotonic() > deadline:
                last = self.log.read_text()[-1000:]
                raise TapwatchError(f"a process died or stalled; {self.log} ends with: {last}")
            time.sleep(every)

    def cpu_seconds(self) -> float:
        """User and system time over all threads. After an exit, the last value that was read."""
        self._measure()
        return self._cpu_seconds

    def peak_mb(self) -> float:
        """The most resident memory that it has held. After an exit, the last value read."""
        self._measure()
        return self._peak_mb

    def _measure(self) -> None:
        folder = Path(f"/proc/{self._child.pid}")
        with suppress(FileNotFoundError, ProcessLookupError):
            user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
            self._cpu_seconds = (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
            if found := re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text()):
                self._peak_mb = int(found[1]) * 1024 / 1e6


def _run_logged(job: Callable[[], None], log: Path) -> None:
    with log.open("ab") as file:
        os.dup2(file.fileno(), 2)
    try:
        job()
    except TapwatchError as error:
        sys.exit(f"tapwatch: {error}")
