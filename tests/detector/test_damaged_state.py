"""Stored sessions that are wrong though their checksum is right, as a faulty writer leaves them.

Only under `make bounds` does a kernel that is sent out of bounds fail these tests for certain.
"""

import struct
import zlib

import numpy as np
import pytest
from cramjam import lz4

from detector.errors import FormatError
from detector.interface import DEFAULT_BUDGET, Uploads
from tests.release import frozen

HEADER = 17
"""The bytes of the format and the model. The checksum follows them."""
COUNTS = {
    "touches": {
        "open_events": ["points", "dropped", "uploads", "fill", "fingers", "pointers.count"],
        "recent_events": ["events", "steps", "trail", "repeats", "looks", "unit", "measured"],
        "recent_strokes": ["count"],
    },
    "positions": {
        "trails": [
            *("points", "dropped", "uploads", "steps", "looks", "filled"),
            *("moves", "standing", "cadence", "finest"),
        ]
    },
}


def resealed(state, change):
    data = bytearray(lz4.decompress_block(state[HEADER + 4 :]))
    block = bytes(lz4.compress_block(bytes(change(data))))
    return state[:HEADER] + struct.pack("<I", zlib.crc32(block)) + block


def go_on(model, sessions, slot, sent, session):
    """Do all that a worker may do with a session, and end it."""
    sessions.summary(slot)
    model.scorer.sketch(sessions, [slot])
    uploads = Uploads.of([model.play[session].points[sent:]], [slot])
    model.scorer.step(sessions, uploads, {}, DEFAULT_BUDGET)
    model.scorer.sketch(sessions, [slot])
    sessions.close(slot)


@pytest.mark.parametrize(
    ("lane", "array", "field"),
    [(lane, a, f) for lane in COUNTS for a, fields in COUNTS[lane].items() for f in fields],
)
def test_a_count_that_cannot_be_is_refused_and_its_slot_is_free_again(lane, array, field):
    model = frozen.model(lane, frozen.SECOND)
    sessions = model.scorer.new_sessions()
    column = getattr(sessions, array)
    slot = sessions.load(model.states[1]["state"])
    for name in field.split("."):
        column = column[name]
    limits = np.iinfo(column.dtype)
    for wrong in (limits.min or limits.max // 2, limits.max):
        column[slot] = wrong
        other = model.scorer.new_sessions()
        blank = other.dump(first := other.open())
        other.close(first)
        with pytest.raises(FormatError, match="its counts do not agree"):
            other.load(sessions.dump(slot))
        assert (other.open(), other.dump(first)) == (first, blank)


@pytest.mark.parametrize(
    ("lane", "array", "field", "wrong"),
    [("touches", "recent_events", "origin", np.nan), ("positions", "trails", "due", 0)],
)
def test_a_place_or_a_time_that_kernels_count_by_must_be_possible(lane, array, field, wrong):
    model = frozen.model(lane, frozen.SECOND)
    sessions = model.scorer.new_sessions()
    slot = sessions.load(model.states[1]["state"])
    getattr(sessions, array)[field][slot] = wrong
    with pytest.raises(FormatError, match="damaged"):
        sessions.load(sessions.dump(slot))


@pytest.mark.parametrize("release", frozen.RELEASES, ids=frozen.named)
@pytest.mark.parametrize("lane", frozen.LANES)
def test_a_session_that_is_cut_short_is_refused(lane, release):
    model = frozen.model(lane, release)
    for size in (0, 1, 5, 20, 100, 2000, -1):
        state = resealed(model.states[1]["state"], lambda data, size=size: data[:size])
        with pytest.raises(FormatError, match="damaged"):
            model.scorer.new_sessions().load(state)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # A damaged float may be NaN or infinite.
@pytest.mark.parametrize("release", frozen.RELEASES, ids=frozen.named)
@pytest.mark.parametrize("lane", frozen.LANES)
def test_a_session_with_any_bytes_changed_is_refused_or_goes_on(lane, release):
    model, rng = frozen.model(lane, release), np.random.default_rng(0)
    sessions, refused, trials = model.scorer.new_sessions(), 0, 300

    def damage(data):
        for at in rng.integers(len(data) - 2, size=rng.choice([1, 5, 20])):
            data[at : at + 2] = [rng.bytes(2), b"\0\0", b"\xff\xff", b"\xf0\x7f"][rng.integers(4)]
        return data

    for each in rng.choice(model.states, trials):
        try:
            slot = sessions.load(resealed(each["state"], damage))
        except FormatError:
            refused += 1
        else:
            go_on(model, sessions, slot, each["sent"], each["session"])
    assert 0 < refused < trials


@pytest.mark.parametrize("lane", frozen.LANES)
def test_no_input_however_odd_leaves_a_session_that_is_refused(lane):
    """Points are repeated, lost, out of order or not numbers, and come from up to 14 fingers."""
    scorer, rng = frozen.model(lane, frozen.SECOND).scorer, np.random.default_rng(0)
    played = np.concatenate([each.points for each in frozen.play(lane).values()])
    for share in (0, 0.01, 0.3, 1):
        points, sessions = played.copy(), scorer.new_sessions()
        odd = {"t": [np.nan, 0, 1e17], "x": [np.nan, 0, 1e8], "pointer": range(14)}
        if lane == "touches":
            odd |= {"action": [1, *[2] * 30, 3, 4], "type": [*[0] * 30, 1, 2, 3, 4, 5]}
        for name, values in odd.items():
            chosen = rng.random(len(points)) < (share / 10 if name in "tx" else share)
            points[name][chosen] = rng.choice(values, chosen.sum())
        slot = sessions.open()
        for part in np.array_split(points, 150):
            uploads = Uploads.of([part, part[-5:]], [slot, slot], False)
            scorer.step(sessions, uploads, {}, DEFAULT_BUDGET)
            state = sessions.dump(slot)
            sessions.close(slot)
            slot = sessions.load(state)
            assert sessions.dump(slot) == state
        assert sessions.summary(slot).points == len(points) + 5 * 150
