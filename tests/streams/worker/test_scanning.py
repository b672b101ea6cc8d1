"""The kernel may leave any message unread, but what it reads it must read as msgspec does."""

import json
import random

import numpy as np
import pytest

from streams.kafka.columns import Record
from streams.lanes import Lane
from streams.worker.input.decoder import decode, scan
from streams.worker.input.lexer import UNREAD
from streams.worker.input.parser import RejectError, parse, points_in, to_array
from tests.streams.fakes import fetched

TAP = {"t": 1712, "x": 311.5, "y": -802.25, "action": "down"}
DRAG = {"y": 1e-7, "type": "DOWN_CLICK_UP", "x": 0, "t": 1.7e12, "pointer": -12, "force": 0.5}
ORDINARY = [
    json.dumps(TAP).encode(),
    json.dumps(TAP | {"player": 7, "segment": None, "end": False}, indent="\t").encode() + b"\r\n",
    json.dumps(DRAG | {"player": 'é玩"\\😀', "action": None}, ensure_ascii=False).encode(),
    json.dumps({"device": "玩\n", "points": [TAP, DRAG], "os": "ios", "end": True}).encode(),
    json.dumps({"points": [TAP], "beta": True}, separators=(",", ":")).encode(),
    b'\x00\x00\x00\x00\x2a{"end":true}',
]
PIECES = [
    *(bytes([each]) for each in b'{}[]",:\\-+.eE019 \n\x00\x1f\x7f\x80\xbf\xc0\xe0\xed\xf4\xff'),
    *(b"null", b"true", b"\\u0074", b"\\ud83d", b"1e999", b"9" * 19, b"p" * 256, b"\xed\xa0\x80"),
    *(b'"t":1,', b'"end":true,', b'"points":[],', b'"player":"p",', b'"type":"drag",', b'"x":"1",'),
]


def keyed(values):
    return fetched(Record(b"key", value, offset, 0) for offset, value in enumerate(values))


def parsed(value):
    try:
        message = parse(b"key", value, Lane.TOUCHES)
    except RejectError:
        return None
    return to_array(points_in(message), Lane.TOUCHES).tolist(), bool(message.end)


def decoded(values):
    found = decode(keyed(values), Lane.TOUCHES)
    parts = np.split(found.points, found.counts.cumsum()[:-1])
    read = zip([part.tolist() for part in parts], found.ends.tolist(), strict=True)
    by_offset = dict(zip(found.records.offsets.tolist(), read, strict=True))
    return [by_offset.get(offset) for offset in range(len(values))]


def damaged(rng):
    value = rng.choice(ORDINARY)
    for _ in range(rng.choice([1, 1, 2])):
        at = rng.randrange(len(value) + 1)
        new = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES)])
        value = value[:at] + new + value[at + rng.choice([0, 0, 1, 1, 3, 1000]) :]
    return value


@pytest.mark.parametrize("value", ORDINARY)
def test_the_kernel_reads_what_json_writers_usually_write(value):
    assert scan(keyed([value]), Lane.TOUCHES).counts[0] != UNREAD
    assert decoded([value]) == [parsed(value)]


def test_damaged_messages_among_sound_ones_are_read_or_refused_as_they_would_be_alone():
    rng = random.Random(0)
    values = [damaged(rng) for _ in range(30_000)]
    counts, expected = scan(keyed(values), Lane.TOUCHES).counts, list(map(parsed, values))
    for value, found, wanted in zip(values, decoded(values), expected, strict=True):
        assert found == wanted or repr(found) == repr(wanted), value  # NaN equals nothing.
    assert 2000 < (counts != UNREAD).sum() < len(values) - expected.count(None)


def test_every_number_is_the_very_float_that_python_reads():
    rng, texts = random.Random(1), ["9007199254740993", "4503599627370497.5", "5e-324", "1E+2"]
    for _ in range(10_000):
        digits = str(rng.randrange(10 ** rng.randint(1, 21)))
        point = rng.randint(0, len(digits) - 1)
        texts += [f"{digits[:point] or 0}.{digits[point:]}", repr(rng.gauss(0, 1e3)), digits]
    values = [b'{"t":0,"x":%s,"y":0,"action":"up"}' % text.encode() for text in texts]
    assert scan(keyed(values), Lane.TOUCHES).points["x"].tolist() == list(map(float, texts))


def test_labels_differ_when_a_name_or_its_field_does():
    names = [{}, {"player": "a"}, {"segment": "a"}, {"player": "b"}, {"player": "a", "device": 1}]
    for more in ({}, {"nested": []}):
        values = [json.dumps(TAP | more | each).encode() for each in 2 * names]
        labels = decode(keyed(values), Lane.TOUCHES).labels.tolist()
        assert labels[: len(names)] == labels[len(names) :]
        assert (labels[0], len(set(labels))) == (0, len(names))
