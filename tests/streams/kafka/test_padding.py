"""Kernels read past a fetch's last record. Here the memory after the fetch cannot be read."""

import ctypes
import mmap
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from detector.errors import TapwatchError
from streams.kafka import columns
from streams.kafka.columns import HEADER_BYTES, Piece, Record, Records
from streams.lanes import Lane
from streams.state.visits import Visits
from streams.worker.input.decoder import decode

MESSAGE = b'{"player":"p","end":true,"os":1e5,"points":[{"t":1,"x":2.5,"y":3,"action":"up"}]}'


def read_at_the_edge():
    """Return how many records were decoded. A read beyond a fetch kills the process."""
    page, frombuffer, decoded = mmap.PAGESIZE, np.frombuffer, 0
    memory = mmap.mmap(-1, 2 * page)
    beyond = ctypes.c_void_p(frombuffer(memory, np.uint8).ctypes.data + page)
    assert ctypes.CDLL(None).mprotect(beyond, ctypes.c_size_t(page), 0) == 0

    def at_the_edge(data, kind):
        memory[page - len(data) : page] = data
        return frombuffer(memoryview(memory).toreadonly()[page - len(data) : page], kind)

    columns.np = SimpleNamespace(**vars(np) | {"frombuffer": at_the_edge})
    for size in range(len(MESSAGE) + 1):
        records = Records.join([Piece.of(Record(b"k", MESSAGE[:size], 0, 0))])
        decoded += len(decode(records, Lane.TOUCHES).records)
        Visits().note(records, np.zeros(1, np.int64), np.zeros(1, np.bool_))
    # A record's size, and then numbers that never end.
    piece = Piece.of(Record(None, None, 0, 0))
    for size in range(40):
        data = piece.data[:HEADER_BYTES] + bytes([2 * size]) + b"\xff" * size
        with suppress(TapwatchError):
            Records.join([piece._replace(data=data)])
    return decoded


def test_no_kernel_reads_beyond_a_fetch_wherever_its_last_record_stops():
    code = "from tests.streams.kafka.test_padding import *; print(read_at_the_edge())"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[3], capture_output=True
    )
    assert (run.returncode, run.stdout.strip()) == (0, b"1"), run.stderr
