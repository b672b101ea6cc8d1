import zlib

import numpy as np
import pytest

from detector.errors import FormatError, RefusedError
from streams.patterns import records
from streams.patterns.names import check_name
from tests.streams.fakes import touches


def test_an_example_comes_back_unchanged():
    points = touches(1.5, -2, 3e8)
    points["z"] = 7
    assert records.unpack_example(records.pack_example(points)).tolist() == points.tolist()


def test_a_long_example_keeps_its_end():
    points = touches(*np.random.default_rng(0).random(50_000))
    blob = records.pack_example(points)
    kept = records.unpack_example(blob)
    assert 0.8 * records.MAX_EXAMPLE_BYTES < len(blob) <= records.MAX_EXAMPLE_BYTES
    assert kept.tolist() == points[-len(kept) :].tolist()


BAD = {
    "newer": b"\x03",
    "noise": b"\x01noise",
    "cut short": records.pack_example(touches(*range(100)))[:-4],
    "too long": b"\x01" + zlib.compress(bytes(10**7)),
}


@pytest.mark.parametrize("blob", BAD.values(), ids=BAD)
def test_a_bad_example_is_refused(blob):
    with pytest.raises(FormatError, match="an example"):
        records.unpack_example(blob)


def test_a_damaged_sketch_is_refused():
    with pytest.raises(FormatError, match="sketch is damaged"):
        records.unpack_example(b"\x02")


@pytest.mark.parametrize("name", ["", "Human", "a/b", "line\nbreak", "n" * 65])
def test_a_name_that_would_confuse_the_topic_is_refused(name):
    with pytest.raises(RefusedError, match="cannot name a pattern"):
        check_name(name)
