import tracemalloc

import pytest
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from detector.errors import TapwatchError
from streams.kafka.batches import _Batch
from streams.kafka.columns import ATTRIBUTES_AT, HEADER_BYTES, Piece, Records
from streams.kafka.decompression import Unpacker
from streams.messages import MAX_MESSAGE_BYTES

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
every_codec = pytest.mark.parametrize("codec", CODECS)


def encoded(codec, records):
    builder = DefaultRecordBatchBuilder(2, CODECS[codec], False, -1, -1, -1, 2**30)
    for offset, (key, value) in enumerate(records):
        builder.append(offset, 1000 - offset, key, value, [("header", b"unread")])
    return bytes(builder.build())


def pieces(codec, records):
    raw = encoded(codec, records)
    return Unpacker().pieces(DefaultRecordBatch(raw), raw)


def test_a_changed_bit_fails_the_checksum():
    def sound(raw):
        return _Batch(DefaultRecordBatch(raw), raw, Unpacker()).validate_crc()

    raw = encoded("none", [(b"key", b"value")])
    assert sound(raw)
    for at in (ATTRIBUTES_AT - 1, HEADER_BYTES, len(raw) - 1):
        assert not sound(raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :])


@every_codec
@pytest.mark.parametrize("size", [10, MAX_MESSAGE_BYTES], ids=["whole", "streamed"])
def test_every_record_comes_out_as_it_went_in(codec, size):
    records = [(None, None), (b"", b""), *((b"key", bytes([n]) * size) for n in range(6))]
    found = list(pieces(codec, records))
    assert (len(found) == 1) == (size == 10)
    assert [piece.offset for piece in found] == [Records.join([p]).offsets[-1] for p in found]
    assert list(Records.join(found)) == [
        (*record, offset, 1000 - offset) for offset, record in enumerate(records)
    ]


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_huge_record_is_cut_short_in_bounded_memory_and_its_neighbours_are_whole(codec):
    import pyarrow  # noqa: F401 (Its import would count as memory.)

    unread = pieces(codec, [(b"a", b"before"), (b"b", b" " * 30_000_000), (b"c", b"after")])
    tracemalloc.start()
    try:
        before, huge, after = records = Records.join(list(unread))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000
    assert (before.value, after.value) == (b"before", b"after")
    assert (huge.key, len(huge.value), records.lengths) == (b"b", MAX_MESSAGE_BYTES + 1, {1: 3e7})


def test_the_brokers_own_stamp_replaces_the_producers():
    (piece,) = pieces("lz4", [(b"a", b"1"), (b"b", b"2")])
    data = bytearray(piece.data)
    data[ATTRIBUTES_AT] |= 8
    assert [each.timestamp for each in Records.join([piece._replace(data=data)])] == [1000, 1000]


def test_a_record_that_overruns_its_batch_is_refused():
    (piece,) = pieces("none", [(b"key", b"value")])
    with pytest.raises(TapwatchError, match="damaged record"):
        Records.join([piece._replace(data=piece.data[:-1])])


def test_any_negative_size_is_null():
    (piece,) = pieces("none", [(None, None)])
    data = bytearray(piece.data)
    data[HEADER_BYTES + 4 : HEADER_BYTES + 6] = b"\x7f\x7f"  # Each is -64.
    table = Records.join([piece._replace(data=data)]).table
    assert table[["key_size", "value_size"]].tolist() == [(-1, -1)]


def test_a_stamp_at_the_end_of_time_is_read_as_it_is():
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**20)
    for offset, time in enumerate((0, 2**63 - 1)):
        builder.append(offset, time, b"key", b"value", [])
    records = Records.join([Piece(bytes(builder.build()), 2, 1)])
    assert [each.timestamp for each in records] == [0, 2**63 - 1]
