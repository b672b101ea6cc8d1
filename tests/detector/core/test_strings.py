import numpy as np

from detector.core import strings as module
from detector.core.strings import Strings, keep_last, start_of


def test_strings_keep_their_items_however_they_grow_shrink_and_move(monkeypatch):
    monkeypatch.setattr(module, "_LEAST_BYTES", 64)
    rng, strings, plain = np.random.default_rng(0), Strings("u2", 30), [b""] * 30
    for _ in range(400):
        slots, counts = rng.integers(30, size=12), rng.integers(40, size=12)
        assert strings.reserve(slots, counts) == sum(len(plain[s]) for s in set(slots)) // 2
        for slot, count in zip(slots, counts, strict=True):
            span, new = strings.spans[slot], rng.integers(2**16, size=count).astype("u2")
            strings.items[start_of(span) + span["size"] :][:count] = new
            strings.spans["size"][slot] += count
            plain[slot] += new.tobytes()
        for slot, size in zip(rng.integers(30, size=6), rng.integers(1, 200, size=6), strict=True):
            keep_last(strings.spans[slot], size)
            plain[slot] = plain[slot][-2 * size :]
        strings[slots[0]] = plain[slots[0]] = rng.bytes(2 * rng.integers(3))
        assert [strings[slot] for slot in range(30)] == plain
    assert strings.items.nbytes < 6 * sum(map(len, plain))
