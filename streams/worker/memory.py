"""Process-wide settings that keep a worker from paying for the same memory again at every batch."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC = {_M_TRIM_THRESHOLD: 64 * 2**20, _M_MMAP_THRESHOLD: 16 * 2**20, _M_ARENA_MAX: 1}
"""A batch's arrays come from one heap, which keeps its pages. Each fresh page costs a fault."""
_YOUNG_OBJECTS = 200_000
"""This is more than a batch makes, so they are freed before the collector visits them."""


def tune_memory() -> None:
    """Call it once the imports are done, and before threads start."""
    gc.freeze()  # Full collections would otherwise walk every module, in the middle of a batch.
    gc.set_threshold(_YOUNG_OBJECTS, 2, 2)
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC.items():
            ctypes.CDLL(None).mallopt(option, value)
