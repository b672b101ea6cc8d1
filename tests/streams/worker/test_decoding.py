import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.points import POINT, Action, EventType, are_positions, map_code
from streams.kafka.columns import Record
from streams.lanes import Lane
from streams.messages import MAX_MESSAGE_BYTES, encode_message
from streams.worker.input.decoder import decode
from tests.streams.fakes import fetched

TAP = b'{"t": 1712, "x": 311.5, "y": 802, "action": "down"}'


def read(value, key=b"session", lane=Lane.TOUCHES):
    value = value if isinstance(value, bytes | None) else json.dumps(value).encode()
    decoded = decode(fetched([Record(key, value, 0, 0)]), lane)
    return decoded.rejects[0].reason if decoded.rejects else decoded.points


@pytest.mark.parametrize(
    "value",
    [
        TAP,
        TAP.replace(b"down", b"DOWN"),
        TAP.replace(b"down", b"Down"),
        b"\x00\x00\x00\x00\x2a" + TAP,
        b"\xef\xbb\xbf" + TAP,
        TAP.replace(b"}", b', "pressure": {"peak": [1]}, "pointer": null}'),
        b'{"player": 7, "screen": [2400, 1080], "end": false, "points": [' + TAP + b"]}",
    ],
)
def test_every_spelling_of_a_tap_is_the_same_point(value):
    assert read(value).tolist() == [(1712, 311.5, 802, 0, 0, Action.DOWN, EventType.NONE)]


@pytest.mark.parametrize("name", ["down-click-up", "DOWN_CLICK_UP", "Down-Click-Up"])
def test_a_type_may_stand_in_for_an_action(name):
    assert read({"t": 1, "x": 2, "y": 3, "type": name})["type"] == EventType.DOWN_CLICK_UP


@pytest.mark.parametrize("missing", [b"null", b"NaN", b'"NaN"'])
def test_a_missing_coordinate_spares_the_other_points(missing):
    points = read(b'{"points": [%s, %s]}' % (TAP.replace(b"311.5", missing), TAP))
    np.testing.assert_equal(points["x"], [np.nan, 311.5])


def test_a_message_may_only_end_its_session():
    assert len(read({"end": True})) == 0


REJECTED = {
    "text": (b"tap at 3, 4", "not_json"),
    "cut short": (TAP[:-1], "not_json"),
    "not UTF-8": (b"\xff\xfe{}", "not_json"),
    "a frame alone": (b"\x00\x00\x00\x00\x2a", "not_json"),
    "tombstone": (None, "not_json"),
    "list": (b"[1, 2]", "invalid"),
    "no y": (b'{"t": 1, "x": 2}', "invalid"),
    "text for x": (TAP.replace(b"311.5", b'"left"'), "invalid"),
    "unknown action": (TAP.replace(b"down", b"hover"), "invalid"),
    "huge pointer": (TAP.replace(b"}", b', "pointer": 99999999999999999999}'), "invalid"),
    "long player": (TAP.replace(b"}", b', "player": "%s"}' % (b"p" * 257)), "invalid"),
    "too large": (TAP + b" " * MAX_MESSAGE_BYTES, "too_large"),
    "too deep": (b'{"extra": ' + b"[" * 200_000 + b"]" * 200_000 + b"}", "too_deep"),
}


@pytest.mark.parametrize(("value", "reason"), REJECTED.values(), ids=REJECTED)
def test_a_bad_value_is_rejected_with_its_reason(value, reason):
    assert read(value) == reason


@pytest.mark.parametrize(
    ("key", "reason"), [(None, "no_key"), (b"", "no_key"), (b"k" * 513, "too_large")]
)
def test_a_bad_key_is_rejected_with_its_reason(key, reason):
    assert read(TAP, key) == reason


def test_a_positions_map_is_its_own_or_its_messages():
    position = {"t": 1, "x": 2, "y": 3, "z": 4}
    value = {"map": "docks", "points": [position, position | {"map": "mill", "z": 1e300}]}
    points = read(value, lane=Lane.POSITIONS)
    assert are_positions(points)
    assert points["pointer"].tolist() == [map_code("docks"), map_code("mill")]
    assert points["z"].tolist() == [4, np.inf]


@pytest.mark.parametrize("value", [TAP, b'{"points": [%s]}' % TAP])
def test_a_touch_is_no_position(value):
    assert read(value, lane=Lane.POSITIONS) == "invalid"


@pytest.mark.parametrize("count", [1, 3000])
@pytest.mark.parametrize("lane", Lane)
def test_encoded_points_come_back_unchanged(lane, count):
    rng, points = np.random.default_rng(0), np.zeros(count, POINT)
    for name in "txyz" if lane is Lane.POSITIONS else "txy":
        points[name] = rng.normal(0, 1e3, count)
    points["pointer"] = rng.integers(2**32, size=count)
    if lane is Lane.TOUCHES:
        points["action"], points["type"] = Action.CANCEL, EventType.DOWN_CLICK_UP
    assert read(encode_message(points, player="p"), lane=lane).tolist() == points.tolist()


_FIELDS = st.sampled_from(["t", "x", "y", "z", "map", "action", "pointer", "points", "end"])
_LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
_JSON = st.recursive(
    _LEAVES, lambda inner: st.lists(inner) | st.dictionaries(_FIELDS, inner), max_leaves=6
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.binary() | st.dictionaries(_FIELDS, _JSON), st.sampled_from(Lane))
def test_any_value_gives_points_or_a_reject(value, lane):
    found = read(value, lane=lane)
    assert found in ("not_json", "invalid") if isinstance(found, str) else found.dtype == POINT


def test_a_point_with_neither_action_nor_type_is_no_touch():
    position = {"t": 1, "x": 2, "y": 3, "z": 4}
    for value in (position, {"points": [json.loads(TAP), position]}):
        assert read(value) == "invalid"
    assert len(read(position, lane=Lane.POSITIONS)) == 1
