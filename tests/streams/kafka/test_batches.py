from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from streams.kafka.batches import RecordBatch


def batch_of(count):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 2**20)
    for offset in range(count):
        builder.append(offset, 0, b"key", b"%d" % offset, [])
    return RecordBatch(MemoryRecords(bytes(builder.build())).next_batch())


def test_a_batch_poses_as_its_last_record():
    batch = batch_of(3)
    assert [each.offset for each in batch] == [2]
    assert [record.value for record in batch.unpack(0)] == [b"0", b"1", b"2"]


def test_a_fetch_that_begins_inside_a_batch_leaves_out_what_came_before():
    assert [record.offset for record in batch_of(5).unpack(3)] == [3, 4]
