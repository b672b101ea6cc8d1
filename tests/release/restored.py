"""A deployment on Apache Kafka whose topics hold what a release wrote."""

import secrets

import msgspec
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from streams.background import BackgroundWorker
from streams.observer import Observer
from streams.reader import AlertReader
from streams.settings import Settings
from tests.release import frozen, today
from tests.streams.rig import eventually

STAMPS = "message.timestamp.type"


class Watcher(Observer):
    def __init__(self):
        self.offset, self.summaries = -1, {}

    def ended(self, session, summary):
        self.summaries[session] = summary

    def progress(self, progress):
        self.offset = progress.offsets.get(0, -1)


def configure(admin, topics, settings):
    entries = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in settings.items()
    ]
    resources = [ConfigResource("topic", name, incremental_configs=entries) for name in topics]
    for change in admin.incremental_alter_configs(resources).values():
        change.result()

    def in_force(resource):
        found = admin.describe_configs([resource])[resource].result()
        return all(found[name].value == value for name, value in settings.items())

    eventually(lambda: all(map(in_force, resources)))  # Brokers hear of a change a moment later.


def rehomed(position, cluster, changelog):
    """Give the topics' new ids to a saved position, or a worker would read its input again."""
    saved = msgspec.msgpack.decode(position[1:])
    topics = {"input_id": changelog.removesuffix(".changelog"), "changelog_id": changelog}
    saved |= {name: cluster.ids[topic] for name, topic in topics.items() if name in saved}
    return position[:1] + msgspec.msgpack.encode(saved)


def restore(broker, folder, topics):
    """Fill new topics. Input keeps its timestamps, or every stored session would have expired."""
    prefix = f"release-{secrets.token_hex(4)}"
    settings = Settings(
        broker=broker, prefix=prefix, state_dir=folder, http_port=0, session_seconds=86_400
    )
    cluster = today.prepare_topics(settings, 1)
    admin = AdminClient({"bootstrap.servers": broker})
    inputs = [f"{prefix}.{lane}" for lane in frozen.LANES]
    timeless = {"retention.ms": "-1", "message.timestamp.after.max.ms": str(2**63 - 1)}
    configure(admin, inputs, timeless | {STAMPS: "CreateTime"})
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True})
    for name, written in topics.items():
        for key, value, timestamp, headers in written:
            if key == b"position":
                value = rehomed(value, cluster, f"{prefix}.{name}")
            stamp = {"timestamp": timestamp} if name in frozen.LANES else {}
            producer.produce(f"{prefix}.{name}", value, key, headers=dict(headers), **stamp)
    assert producer.flush(60) == 0
    configure(admin, inputs, {STAMPS: "LogAppendTime"})
    return settings, cluster


def read_alerts(settings, topic):
    with AlertReader(settings, topic=f"{settings.prefix}.{topic}") as reader:
        return list(reader.read_to_end())


def continued(sent, more):
    """An input topic's records, and then these keys and values with no time between."""
    return sent + [(key, value, sent[-1][2], []) for key, value in more]


def work(settings, scorer, messages):
    """Run a worker until it has read so many. Return the summaries of the sessions that ended."""
    with BackgroundWorker(settings, scorer, watcher := Watcher()) as worker:
        worker.wait_until(lambda: watcher.offset >= messages, "the input to be read")
    return watcher.summaries
