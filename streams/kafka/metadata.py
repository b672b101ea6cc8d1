"""What the cluster says of a deployment's topics, and following that while a worker runs."""

import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclOperation,
    AdminClient,
    ConfigResource,
    OffsetSpec,
)

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.kafka import mock_cluster
from streams.kafka.clients import new_admin
from streams.kafka.lookup import connect
from streams.settings import Connection

_PATIENCE_SECONDS = 5
"""A cluster that has not answered for this long is away."""
_EVERY_SECONDS = 1


@dataclass(frozen=True)
class Topic:
    id: str
    """The cluster's id, a slash, and an id that changes when the topic is made anew."""
    partitions: int
    replicas: int = field(default=1, compare=False)
    has_leaders: bool = field(default=True, compare=False)
    writable: bool = field(default=True, compare=False)
    """False if the user's rights were asked for, and do not let it write."""


def describe(
    admin: AdminClient,
    cluster_id: str,
    names: Collection[str],
    seconds: float,
    rights: bool = False,
) -> dict[str, Topic]:
    """Describe those of the topics that exist. Raises KafkaException."""
    if cluster_id.startswith(mock_cluster.CLUSTER_ID):  # It has no ids, and deletes nothing.
        listed = admin.list_topics(timeout=seconds).topics
        return {n: Topic(cluster_id, len(listed[n].partitions)) for n in names if n in listed}
    found = {}
    answers = admin.describe_topics(
        TopicCollection(list(names)), request_timeout=seconds, include_authorized_operations=rights
    )
    for name, answer in answers.items():
        try:
            topic = answer.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
        else:
            allowed = topic.authorized_operations
            found[name] = Topic(
                f"{cluster_id}/{topic.topic_id}",
                len(topic.partitions),
                replicas=min(len(each.replicas) for each in topic.partitions),
                has_leaders=all(each.leader is not None for each in topic.partitions),
                writable=allowed is None or AclOperation.WRITE in allowed,
            )
    return found


def read_configs(admin: AdminClient, names: Collection[str]) -> dict[str, dict[str, str]]:
    """The settings of each topic. A managed service may leave some out. Raises KafkaException."""
    answers = admin.describe_configs([ConfigResource("topic", name) for name in names])
    return {
        resource.name: {k: e.value for k, e in answer.result().items() if e.value is not None}
        for resource, answer in answers.items()
    }


class Watch:
    """Notices outages, and topics that are deleted, made anew or given more partitions.

    Neither Kafka library reports these to a consumer, which goes on at its old offset.
    """

    def __init__(self, connection: Connection, names: Collection[str]) -> None:
        self._admin, self._cluster_id, _ = connect(connection)
        self._connection, self._names, self._lock = connection, names, threading.Lock()
        self._answered_at, self._troubled_at = time.monotonic(), 0.0
        self.topics: Mapping[str, Topic] = self._describe()
        """The topics that existed at the last answer."""

    def follow(self, stopping: threading.Event) -> None:
        last = None
        while not stopping.wait(_EVERY_SECONDS):
            self.confirm(_EVERY_SECONDS)
            if trouble := self.trouble:
                self._troubled_at = time.monotonic()
            if trouble != last:
                last = trouble
                log.warning(
                    f"waiting for {trouble}" if trouble else "the cluster is in order again"
                )

    def confirm(self, seconds: float) -> bool:
        """Ask again unless `topics` is at most `seconds` old, and say whether it now is."""
        if (asked := time.monotonic()) - self._answered_at <= seconds:
            return True
        try:
            topics = self._describe()
        except KafkaException:
            return False
        with self._lock:
            if asked > self._answered_at:
                self.topics, self._answered_at = topics, asked
        return True

    @property
    def reachable(self) -> bool:
        return time.monotonic() - self._answered_at < _PATIENCE_SECONDS + _EVERY_SECONDS

    @property
    def trouble(self) -> str | None:
        """What a worker must wait for, and what restarting it would not mend."""
        if not self.reachable:
            return "the broker"
        for name in self._names:
            if (topic := self.topics.get(name)) is None:
                return f"the topic {name}, which `tapwatch topics create` makes"
            if not topic.has_leaders:
                return f"a leader for every partition of {name}"
        return None

    @property
    def troubled_at(self) -> float:
        """The last monotonic time at which there was trouble."""
        return time.monotonic() if self.trouble else self._troubled_at

    def was_written_to(self, name: str) -> bool:
        """It reads only offsets, since librdkafka would unpack records without any bound."""
        if topic := self.topics.get(name):
            latest = OffsetSpec.latest()  # type: ignore[no-untyped-call]
            ends = {TopicPartition(name, n): latest for n in range(topic.partitions)}
            admin = self._admin  # Another thread may replace it, and it must outlive its answers.
            answers = admin.list_offsets(ends, request_timeout=_PATIENCE_SECONDS)
            with suppress(KafkaException):
                return any(answer.result().offset > 0 for answer in answers.values())
        return False

    def _describe(self) -> dict[str, Topic]:
        """A client that fails is replaced, so that the loss of one broker is no outage.

        librdkafka puts these questions to the one broker that it last heard named as controller.
        If that one dies, it goes on calling it, and asks no other who has taken its place.
        """
        admin = self._admin
        admin.poll(0)  # The client's errors would otherwise queue up.
        try:
            return describe(admin, self._cluster_id, self._names, _PATIENCE_SECONDS)
        except KafkaException:
            if admin is self._admin:
                with suppress(TapwatchError):  # Without a token, the next failure tries again.
                    self._admin = new_admin(self._connection, lambda _: None)
            raise
