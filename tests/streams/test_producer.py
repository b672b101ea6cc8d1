import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from detector.errors import TapwatchError
from streams.kafka.mock_cluster import embedded_broker
from streams.messages import MAX_MESSAGE_BYTES, ActionName, Point, Position
from streams.producer import MESSAGE_POINTS, PositionProducer, TouchProducer
from streams.settings import Connection
from tests.streams.rig import eventually


def tap(t):
    return {"t": t, "x": 1.5, "y": 2, "action": "down"}


def sent(rig, topic=None):
    messages = rig.read(topic or rig.topics.touches)
    return [(each.key().decode(), json.loads(each.value())) for each in messages]


def test_single_points_leave_as_one_message_under_the_sessions_key(any_rig):
    with TouchProducer(any_rig.settings, linger=60) as producer:
        producer.send("007", [Point(0, np.float32(1.5), 2, action=ActionName.DOWN)], player="p7")
        producer.send("007", [tap(1) | {"action": "DOWN", "pressure": 1}], segment=412)
        producer.end("007")
    expected = {"player": "p7", "segment": 412, "end": True, "points": [tap(0), tap(1)]}
    assert sent(any_rig) == [("007", expected)]


def test_points_leave_unprompted_after_the_linger(any_rig):
    with TouchProducer(any_rig.settings, linger=0.01) as producer:
        producer.send("a", [tap(0)])
        assert eventually(lambda: sent(any_rig)) == [("a", {"points": [tap(0)]})]


def test_sessions_from_many_threads_keep_their_order_and_javas_partitions(any_rig):
    # murmur2 of these keys, from the tests of Apache Kafka's own client.
    hashes = {"21": -973932308, "foobar": -790332482, "abc": 479470107}

    def play(session):
        for t in range(600):
            producer.send(session, [tap(t)], end=t == 599)

    with TouchProducer(any_rig.settings, linger=0.01) as producer, ThreadPoolExecutor() as pool:
        list(pool.map(play, hashes))
    messages, partitions = any_rig.read(any_rig.topics.touches), len(any_rig.ends())
    for session, hashed in hashes.items():
        own = [each for each in messages if each.key() == session.encode()]
        assert {each.partition() for each in own} == {(hashed & 0x7FFFFFFF) % partitions}
        values = [json.loads(each.value()) for each in own]
        assert [point["t"] for value in values for point in value["points"]] == list(range(600))
        assert [value.get("end") for value in values] == [*[None] * (len(values) - 1), True]


def test_the_largest_positions_are_split_under_the_size_limit(any_rig):
    huge = -1.2345678901234567e-300
    points = [Position(huge, huge, huge, huge, "\0" * 256)] * (MESSAGE_POINTS + 1)
    with PositionProducer(any_rig.settings) as producer:
        producer.send("a", points, player="\0" * 256, end=True)
    first, second = (each.value() for each in any_rig.read(any_rig.topics.positions))
    assert len(first) <= MAX_MESSAGE_BYTES
    assert ("end" in json.loads(first), json.loads(second)["end"]) == (False, True)


def test_what_a_worker_would_reject_is_refused_at_the_call(any_rig):
    faults = {
        r"session 'a': .*hover.*points\[1\]": ("a", [tap(0), tap(1) | {"action": "hover"}], None),
        "missing required field `y`": ("a", [{"t": 1, "x": 2}], None),
        "length <= 256": ("a", [tap(0)], "p" * 257),
        "1 to 512 bytes": ("", [tap(0)], None),
        "PositionProducer": ("a", [Position(1, 2, 3, 4)], None),
    }
    with TouchProducer(any_rig.settings) as producer:
        for message, (session, points, player) in faults.items():
            with pytest.raises(TapwatchError, match=message):
                producer.send(session, points, player=player)
    assert sent(any_rig) == []
    with pytest.raises(TapwatchError, match="closed"):
        producer.end("a")


def test_a_lost_message_is_reported():
    with embedded_broker() as broker:
        producer = TouchProducer(Connection(broker=broker), timeout=1)
    producer.send("a", [tap(0)])
    with pytest.raises(TapwatchError, match=r"1 messages did not reach tapwatch\.touches"):
        producer.close()


def test_a_backend_and_a_reader_load_no_heavy_library():
    code = (
        "import sys, detector, streams.producer, streams.reader, streams.rejects;"
        "sys.exit(sorted({'torch', 'numba', 'faust', 'pyarrow'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
