"""Input as other producers write it, on Apache Kafka."""

import asyncio
import json
import subprocess

import pytest
from aiokafka import AIOKafkaConsumer

from replay.harness.broker import TOOL
from streams.kafka import transport
from streams.kafka.clients import new_producer
from streams.messages import encode_message
from streams.worker.pipeline import Pipeline
from tests.streams.fakes import touches
from tests.streams.rig import eventually

CODECS = ["gzip", "lz4", "none", "snappy", "zstd"]


def test_every_compression_codec_is_read(rig):
    with rig.worker() as worker:
        for codec in CODECS:
            producer = new_producer(rig.settings, {"compression.type": codec, "linger.ms": 50})
            for _ in range(101):
                producer.produce(rig.topics.touches, encode_message(touches(1)), codec)
            assert producer.flush(60) == 0
        rig.settle(worker)
    assert rig.scores() == [(codec, 101) for codec in CODECS]


def test_transactional_input_is_read_to_its_end_without_the_aborted_records(rig):
    producer = new_producer(rig.settings, {"transactional.id": f"{rig.settings.prefix}-game"})
    producer.init_transactions(60)
    with rig.worker() as worker:
        for x, commit in [(1000, False), (60, True), (1000, False), (60, True), (1000, False)]:
            producer.begin_transaction()
            for session in "abcd":
                producer.produce(rig.topics.touches, encode_message(touches(x)), session)
            producer.flush(60)
            (producer.commit_transaction if commit else producer.abort_transaction)(60)
        rig.settle(worker)
    assert rig.scores() == [(session, 120) for session in "abcd"]


@pytest.mark.usefixtures("kafka_jars")
def test_kafkas_console_tools_play_the_game_and_read_the_alerts(rig):
    def tool(name, topic, *options, text=None):
        command = [TOOL, f"org.apache.kafka.tools.{name}", "--topic", topic, *options]
        command += ["--bootstrap-server", rig.settings.broker]
        run = subprocess.run(command, input=text, capture_output=True, text=True, timeout=180)
        assert run.returncode == 0, run.stderr
        return run.stdout

    lines = "".join(f'{key}\t{{"t": 1, "x": 60, "y": 0, "action": "down"}}\n' for key in "abcd")
    with rig.worker() as worker:
        tool("ConsoleProducer", rig.topics.touches, "--property", "parse.key=true", text=lines)
        for session in "abcd":  # They add up only if both clients choose the same partition.
            rig.touch(session, 60)
        rig.settle(worker)
    options = ["--from-beginning", "--isolation-level", "read_committed", "--max-messages", "4"]
    printed = tool("consumer.ConsoleConsumer", rig.topics.alerts, *options)
    alerts = [json.loads(line) for line in printed.splitlines()]
    assert sorted((each["session"], each["score"]) for each in alerts) == [(k, 120) for k in "abcd"]


def test_a_fetch_that_faust_drops_is_fetched_again(any_rig, monkeypatch):
    process, dropped = Pipeline.process, []

    def drop_one(pipeline, fetch, heads):
        if not dropped and any(run.records for run in fetch.runs.values()):
            return dropped.append(fetch)
        return process(pipeline, fetch, heads)

    monkeypatch.setattr(Pipeline, "process", drop_one)
    with any_rig.worker() as worker:
        any_rig.touch("session", 60)
        eventually(lambda: dropped)
        any_rig.touch("session", 60)
        any_rig.settle(worker)
    assert any_rig.scores() == [("session", 120)]


def test_no_fetch_is_larger_than_its_bound_however_well_its_records_compress(rig, monkeypatch):
    process, sizes = Pipeline.process, []

    def measure(pipeline, fetch, heads):
        sizes.append(sum(len(each.value) for run in fetch.runs.values() for each in run.records))
        return process(pipeline, fetch, heads)

    monkeypatch.setattr(Pipeline, "process", measure)
    large = {"message.max.bytes": 10**8, "batch.size": 10**7, "linger.ms": 200}
    producer = new_producer(rig.settings, large | {"compression.type": "zstd"})
    value = encode_message(touches(1))
    for values in ([value] * 40, [value + b" " * 480_000] * 60, [b" " * 20_000_000] * 2, [value]):
        for each in values:
            producer.produce(rig.topics.touches, each, "padded")
        assert producer.flush(60) == 0
    with rig.worker() as worker:
        rig.settle(worker)
    assert max(sizes) < 7 * 2**20
    assert rig.scores() == [("padded", 101)]
    headers = [dict(each.headers()) for each in rig.read(rig.topics.rejects)]
    assert [(h["reason"], h["length"]) for h in headers] == [(b"too_large", b"20000000")] * 2


def test_tiny_records_do_not_make_a_fetch_hold_more_of_them(rig, monkeypatch):
    process, counts = Pipeline.process, []

    def measure(pipeline, fetch, heads):
        counts.append(sum(len(run.records) for run in fetch.runs.values()))
        return process(pipeline, fetch, heads)

    monkeypatch.setattr(Pipeline, "process", measure)
    monkeypatch.setattr(transport, "_MOST_BYTES", 40_000)
    producer = new_producer(rig.settings, {"batch.num.messages": 100, "linger.ms": 200})
    for _ in range(2000):
        producer.produce(rig.topics.touches, b'{"end":true}', "k")
    assert producer.flush(60) == 0
    with rig.worker() as worker:
        rig.settle(worker)
    assert (sum(counts), max(counts) <= 600) == (2000, True)


def test_a_restart_in_the_middle_of_a_batch_reads_no_record_twice(rig):
    producer = new_producer(rig.settings, {"linger.ms": 500})
    for x in (1000, 1000, 60, 60):
        producer.produce(rig.topics.touches, encode_message(touches(x)), "session", partition=0)
    assert producer.flush(60) == 0
    rig.forget_input([2])
    with rig.worker() as worker:
        rig.settle(worker)
    assert rig.scores() == [("session", 120)]


def test_the_host_programs_own_aiokafka_consumer_is_untouched(rig):
    async def read_alert():
        options = {"bootstrap_servers": rig.settings.broker, "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(rig.topics.alerts, **options) as consumer:
            return await asyncio.wait_for(consumer.getone(), 120)

    with rig.worker():
        rig.touch("session", 110)
        record = asyncio.run(read_alert())
    assert (record.key, json.loads(record.value)["score"]) == (b"session", 110)
