import subprocess
import sys

import numpy as np
import pytest
from numba.core import caching, config

from detector.core.kernels import kernel
from detector.recording.log import CHANNELS, STROKE, decode


def test_a_kernel_compiles_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])

    def double(number):
        return 2 * number

    assert kernel(double)(21) == 42


@pytest.mark.skipif(not config.BOUNDSCHECK, reason="`make bounds` runs it")
def test_with_bounds_checking_no_kernel_comes_from_the_unchecked_cache():
    with pytest.raises(IndexError):
        decode(np.zeros(2, STROKE), np.empty((CHANNELS, 2, 1), np.float32))


def test_kernels_that_are_compiled_already_load_without_the_compiler():
    code = (
        "import sys; from streams.worker import warmup as w;"
        "w.warm_up(w.Lane.TOUCHES, w.load_scorer(w.Connection())); print(*sys.modules)"
    )
    for _ in range(2):  # The first run may have to compile them.
        loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert b"detector.recording.loops" in loaded.stdout.split()
    assert b"scipy.linalg" not in loaded.stdout.split()
