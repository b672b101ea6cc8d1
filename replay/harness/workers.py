"""A real worker in a process of its own, which can be signalled at any step of a checkpoint."""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, get_args

from replay.harness.process import FORKS, Process
from streams.commands.worker import run_worker
from streams.observer import Observer, Progress, Step
from streams.patterns.heads import AnyScorer
from streams.settings import Settings

STEPS: tuple[Step, ...] = get_args(Step)
MOST_PARTITIONS = 64
_DELIVERY_SECONDS = 0.5
"""What a step has sent must reach the broker before the signal, or nothing is left to abort."""


class _Status(ctypes.Structure):
    """Memory shared with the worker. It has no lock, which a killed process would keep."""

    _fields_ = (
        ("partitions", ctypes.c_int),
        ("points", ctypes.c_int64),
        ("offsets", ctypes.c_int64 * MOST_PARTITIONS),
        ("versions", ctypes.c_int64),
        ("step", ctypes.c_int),
        ("signal", ctypes.c_int),
        ("signalled_in", ctypes.c_int),
    )


class _Reporter(Observer):
    def __init__(self, status: _Status) -> None:
        self._status, self._signalling = status, threading.Lock()

    def progress(self, progress: Progress) -> None:
        self._status.partitions, self._status.points = len(progress.offsets), progress.points
        for partition, offset in progress.offsets.items():
            self._status.offsets[partition] = offset

    def patterns(self, versions: Mapping[str, int], reference: int) -> None:
        self._status.versions = sum(versions.values())

    def checkpoint(self, partition: int, step: Step) -> None:
        with self._signalling:
            if (number := self._status.signal) and STEPS[self._status.step] == step:
                time.sleep(_DELIVERY_SECONDS)
                self._status.signalled_in, self._status.signal = partition, 0
                os.kill(os.getpid(), number)


class WorkerProcess(Process):
    """`load` makes the scorer, in the new process."""

    def __init__(self, settings: Settings, log: Path, load: Callable[[], AnyScorer]) -> None:
        self.settings = settings
        self._status: Any = FORKS.RawValue(_Status)
        super().__init__(partial(_work, settings, load, self._status), log)

    @property
    def partitions(self) -> int:
        """How many partitions it has restored and is scoring."""
        return 0 if self.exit_code is not None else int(self._status.partitions)

    @property
    def points(self) -> int:
        return int(self._status.points)

    @property
    def armed(self) -> bool:
        return bool(self._status.signal)

    @property
    def signalled_in(self) -> int:
        """The partition in whose checkpoint it last signalled itself."""
        return int(self._status.signalled_in)

    def has(self, versions: Mapping[str, int]) -> bool:
        """Whether it has these pattern versions in force, given that versions only go up."""
        return bool(self._status.versions >= sum(versions.values()))

    def offset(self, partition: int) -> int:
        """The offset up to which it has committed the partition's alerts and rejects."""
        return int(self._status.offsets[partition])

    def arm(self, step: Step, number: signal.Signals) -> None:
        """Have it send itself a signal when its next checkpoint has passed `step`."""
        self._status.step = STEPS.index(step)
        self._status.signal = number


def _work(settings: Settings, load: Callable[[], AnyScorer], status: _Status) -> None:
    run_worker(settings, _Reporter(status), load())
