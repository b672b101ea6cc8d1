"""A deployment under test, seen from outside: its topics, and its workers' HTTP pages."""

import secrets
import time
from http.client import HTTPConnection
from typing import ClassVar

import msgspec
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from prometheus_client.parser import text_string_to_metric_families

from streams.background import BackgroundWorker
from streams.history.summary import SessionSummary, encode_summary
from streams.kafka.clients import new_admin, new_producer
from streams.kafka.consumer import bounds, read_partition
from streams.kafka.metadata import read_configs
from streams.kafka.topics import prepare_topics
from streams.messages import decode_alert, encode_message
from streams.observer import Observer
from streams.settings import Settings
from tests.streams.fakes import AddingScorer, touches


class Watcher(Observer):
    def __init__(self):
        self.versions, self.offsets, self.summaries = {}, {}, {}

    def patterns(self, versions, reference):
        self.versions = dict(versions)

    def ended(self, session, summary):
        self.summaries[session] = summary

    def progress(self, progress):
        self.offsets = progress.offsets


class Rig:
    made: ClassVar[list[Settings]] = []
    """The deployments whose topics have yet to be deleted."""

    def __init__(self, broker, folder, partitions=2, prefix="test"):
        prefix = f"{prefix}-{secrets.token_hex(4)}"
        self.settings = Settings(
            broker=broker, prefix=prefix, state_dir=folder, http_port=0, group_timeout_seconds=6
        )
        self.topics, self.flags = self.settings.topics, ["--broker", broker, "--prefix", prefix]
        self.made.append(self.settings)
        prepare_topics(self.settings, partitions)
        self.admin = new_admin(self.settings, lambda _: None)
        self.producer = new_producer(self.settings)

    def worker(self, scorer=None, **changes):
        """A worker whose `watcher` has seen all that it did."""
        watcher, settings = Watcher(), self.settings.model_copy(update=changes)
        worker = BackgroundWorker(settings, scorer or AddingScorer(), watcher)
        worker.watcher = watcher
        return worker

    def send(self, key, value, topic=None, **options):
        self.producer.produce(topic or self.settings.input_topic, value, key, **options)

    def put(self, *records):
        """Write summaries and alerts as a worker would."""
        for each in records:
            if isinstance(each, SessionSummary):
                self.send(each.key, encode_summary(each), self.topics.sessions)
            else:
                topic = self.topics.shadow if each.shadow else self.topics.alerts
                self.send(each.session.encode(), msgspec.json.encode(each), topic)
        assert self.producer.flush(60) == 0

    def touch(self, session, *xs, **fields):
        self.send(session, encode_message(touches(*xs), **fields))

    def ends(self, topic=None):
        assert self.producer.flush(60) == 0
        topic = topic or self.settings.input_topic
        return [bounds(self.settings, topic, number)[1] for number in self._partitions(topic)]

    def settle(self, *workers):
        """Wait until the workers have committed the outputs of all that has been sent."""
        ends = list(enumerate(self.ends()))

        def read():
            """All at one moment, as partitions may be taken anew in between."""
            offsets = [worker.watcher.offsets for worker in workers]
            return all(any(own.get(n, -1) >= end for own in offsets) for n, end in ends)

        workers[0].wait_until(read, "all input to be read")

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        eventually(lambda: topic not in self.admin.list_topics(timeout=30).topics)
        self.producer = new_producer(self.settings)

    def forget_input(self, ends):
        """Delete the input below these offsets, as retention would."""
        gone = [TopicPartition(self.topics.touches, *each) for each in enumerate(ends)]
        for deletion in self.admin.delete_records(gone).values():
            deletion.result()

    def configure(self, topic, settings):
        kind = AlterConfigOpType.SET
        entries = [ConfigEntry(*each, incremental_operation=kind) for each in settings.items()]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()
        eventually(lambda: settings.items() <= read_configs(self.admin, [topic])[topic].items())

    def read(self, topic):
        numbers = self._partitions(topic)
        return [each for number in numbers for each in read_partition(self.settings, topic, number)]

    def alerts(self):
        return [decode_alert(message.value()) for message in self.read(self.topics.alerts)]

    def scores(self):
        """(session, score) of every alert, sorted."""
        return sorted((alert.session, alert.score) for alert in self.alerts())

    def _partitions(self, topic):
        return range(len(self.admin.list_topics(topic, 30).topics[topic].partitions))


def get(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def metric(worker, name, **labels):
    """The sum of the matching series on a background worker's /metrics."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(get(worker.worker.port, "/metrics")[1])
        for sample in family.samples
        if sample.name == f"tapwatch_{name}" and labels.items() <= sample.labels.items()
    )


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return found
