"""A deployment's topics: how each must be set up, creating them, and checking them."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclOperation,
    AdminClient,
    ConfigResource,
)
from confluent_kafka.cimpl import NewTopic

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.kafka import mock_cluster
from streams.kafka.clients import explained
from streams.kafka.lookup import connect
from streams.settings import Connection, Topics

PARTITIONS = 12
DAY_MS = 86_400_000
_TIMEOUT = 30
_LARGEST_BATCH = 1_000_000


@dataclass(frozen=True)
class Plan:
    """One topic. `required` is checked at every start; `advised` is only set at creation."""

    partitions: int
    required: Mapping[str, str]
    advised: Mapping[str, int] = field(default_factory=dict)
    any_partitions: bool = False
    optional: bool = False
    """Workers can do without it, so an upgrade needs no new rights on the broker."""


@dataclass(frozen=True)
class TopicMetadata:
    """What a worker must know of the cluster to trust a local store, by topic."""

    ids: Mapping[str, str]
    """An id differs between clusters, and changes when its topic is made anew."""
    tombstone_seconds: Mapping[str, float]
    created: tuple[str, ...] = ()
    unusable: Mapping[str, str] = field(default_factory=dict)
    """The optional topics that this user cannot write to, each with the cause."""


def plan_topics(topics: Topics, touches: int, positions: int) -> dict[str, Plan]:
    compact, delete = {"cleanup.policy": "compact"}, {"cleanup.policy": "delete"}
    stamped = delete | {"message.timestamp.type": "LogAppendTime"}
    prompt = {
        "delete.retention.ms": DAY_MS,
        "segment.ms": DAY_MS // 24,
        "segment.bytes": 64 * 2**20,
        "max.compaction.lag.ms": DAY_MS,
    }
    return {
        topics.touches: Plan(touches, stamped, {"retention.ms": 3 * DAY_MS}),
        topics.touches_changelog: Plan(touches, compact, prompt),
        topics.positions: Plan(positions, stamped, {"retention.ms": 3 * DAY_MS}),
        topics.positions_changelog: Plan(positions, compact, prompt),
        topics.patterns: Plan(1, compact, {"max.compaction.lag.ms": DAY_MS}),
        topics.alerts: Plan(1, delete, {"retention.ms": 90 * DAY_MS}, any_partitions=True),
        topics.rejects: Plan(1, delete, {"retention.ms": 7 * DAY_MS}, any_partitions=True),
        topics.shadow: Plan(1, delete, {"retention.ms": 14 * DAY_MS}, any_partitions=True),
        topics.segments: Plan(1, compact, prompt | {"segment.bytes": 4 * 2**20}),
        topics.sessions: Plan(
            touches, delete, {"retention.ms": 7 * DAY_MS}, any_partitions=True, optional=True
        ),
        topics.cases: Plan(1, delete, {"retention.ms": 90 * DAY_MS}, optional=True),
    }


def prepare_topics(
    connection: Connection, partitions: int | None = None, replicas: int | None = None
) -> TopicMetadata:
    """Create the topics that are missing, and check them all. Raises TapwatchError.

    `partitions` is for the input topics: by default what they have, or `PARTITIONS`.
    """
    topics = connection.topics
    admin, cluster_id, found = connect(connection)
    touches = partitions or found.get(topics.touches, PARTITIONS)
    plans = plan_topics(topics, touches, partitions or found.get(topics.positions, touches))
    changelogs = (topics.touches_changelog, topics.positions_changelog)
    if cluster_id.startswith(mock_cluster.CLUSTER_ID):  # It has no topic settings.
        for name in plans:
            admin.list_topics(name, _TIMEOUT)
        return TopicMetadata(dict.fromkeys(plans, cluster_id), dict.fromkeys(plans, DAY_MS / 1000))
    described, unusable = {}, {}
    for name, plan in plans.items():
        try:
            if name not in found:
                _create(admin, name, plan, replicas)
            with explained(f"describe the topic {name}"):
                described[name] = _describe(admin, name)
        except TapwatchError as error:
            if not plan.optional:
                raise
            unusable[name] = str(error)
        else:
            if plan.optional and not described[name]["writable"]:
                unusable[name] = f"this user may not write to {name}"
    if faults := [f for name, each in described.items() for f in _faults(name, plans[name], each)]:
        raise TapwatchError("; ".join(faults))
    ids = {name: f"{cluster_id}/{each['id']}" for name, each in described.items()}
    seconds = {name: int(described[name]["delete.retention.ms"]) / 1000 for name in changelogs}
    return TopicMetadata(ids, seconds, tuple(n for n in described if n not in found), unusable)


def _create(admin: AdminClient, name: str, plan: Plan, replicas: int | None) -> None:
    config = {key: str(value) for key, value in {**plan.required, **plan.advised}.items()}
    topic = NewTopic(name, plan.partitions, replicas or -1, config=config)
    with explained(f"create the topic {name}"):
        try:
            admin.create_topics([topic], request_timeout=_TIMEOUT)[name].result()
            log.info("topic created", topic=name, partitions=plan.partitions)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise


def _describe(admin: AdminClient, name: str) -> dict[str, str]:
    """A topic's settings, `id`, `partitions` and `writable`. A new one is slow to reach brokers."""
    resource = ConfigResource("topic", name)
    deadline = time.monotonic() + _TIMEOUT
    while True:
        try:
            asked = admin.describe_topics(
                TopicCollection([name]), include_authorized_operations=True
            )
            topic = asked[name].result()
            entries = admin.describe_configs([resource])[resource].result()
        except KafkaException as error:
            unknown = error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART
            if not unknown or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
        else:
            config = {key: entry.value for key, entry in entries.items()}
            rights = topic.authorized_operations
            config["writable"] = "yes" if rights is None or AclOperation.WRITE in rights else ""
            return config | {"id": str(topic.topic_id), "partitions": str(len(topic.partitions))}


def _faults(name: str, plan: Plan, found: Mapping[str, str]) -> Iterator[str]:
    if not plan.any_partitions and int(found["partitions"]) != plan.partitions:
        yield f"{name} has {found['partitions']} partitions, but needs {plan.partitions}"
    for key, value in plan.required.items():
        if found[key] != value:
            yield f"{name} has {key}={found[key]}, but needs {value} (set it with kafka-configs)"
    if int(limit := found["max.message.bytes"]) < _LARGEST_BATCH:
        yield f"{name} has max.message.bytes={limit}, but needs {_LARGEST_BATCH} or more"
