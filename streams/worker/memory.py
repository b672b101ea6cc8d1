"""Tuning the process's heap, so that a worker does not pay for the same memory at every batch."""

import atexit
import ctypes
import gc
import mmap
import platform
import time
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC = {_M_TRIM_THRESHOLD: 64 * 2**20, _M_MMAP_THRESHOLD: 16 * 2**20, _M_ARENA_MAX: 1}
"""A batch's arrays come from one heap, which keeps its pages. Each fresh page costs a fault."""
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_GROWTH_BYTES, _CHECK_SECONDS = 32 * 2**20, 0.25
"""The heap is trimmed each time that the process's peak has risen by this much."""
_YOUNG_OBJECTS = 200_000
"""This is more than a batch makes, so they are freed before the collector visits them."""


def tune_memory() -> None:
    """Call it once the imports are done, and before threads start."""
    gc.freeze()  # Full collections would otherwise walk every module, in the middle of a batch.
    atexit.register(gc.unfreeze)  # What torch imports prints pages of leaks if it is never freed.
    gc.set_threshold(_YOUNG_OBJECTS, 2, 2)
    if _GLIBC:
        for option, value in _MALLOC.items():
            _GLIBC.mallopt(option, value)


class Trimmer:
    """Hands the heap's holes back to the system while the worker grows, and then leaves it be."""

    def __init__(self) -> None:
        self._peak, self._due = 0, 0.0

    def trim(self) -> None:
        if not _GLIBC or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _CHECK_SECONDS
        if (size := _resident_bytes()) > self._peak + _GROWTH_BYTES:
            self._peak = size
            _GLIBC.malloc_trim(0)


def _resident_bytes() -> int:
    """The peak that `getrusage` gives would not do: a process inherits its parent's."""
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
