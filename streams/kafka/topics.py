"""A deployment's topics: how each must be set up, creating them, and checking them."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from detector.errors import TapwatchError
from streams.kafka import mock_cluster
from streams.kafka.admin import (
    IN_SYNC,
    REPLICAS,
    Plan,
    add_partitions,
    create_topic,
    shorten_segments,
)
from streams.kafka.clients import explained
from streams.kafka.lookup import connect
from streams.kafka.metadata import Topic, describe, read_configs
from streams.lanes import Lane
from streams.settings import Connection, Topics

PARTITIONS = 12
HOUR_MS, DAY_MS = 3_600_000, 86_400_000
_TIMEOUT = 30
_LARGEST_BATCH = 1_000_000


@dataclass(frozen=True)
class TopicMetadata:
    """What `prepare_topics` found and did. The mappings are by topic."""

    ids: Mapping[str, str]
    tombstone_seconds: Mapping[str, float]
    """How long a deletion stays readable. A store that is older may have missed some."""
    weaknesses: Mapping[str, str]
    """How a topic could lose what it has acknowledged, if a broker were lost."""
    departures: Mapping[str, list[str]] = field(default_factory=dict)
    """The settings that are not as advised, by the user's choice or the cluster's refusal."""
    created: tuple[str, ...] = ()
    grown: tuple[str, ...] = ()
    unusable: Mapping[str, str] = field(default_factory=dict)
    """The optional topics that this user cannot write to, each with the cause."""


def plan_topics(topics: Topics, touches: int, positions: int) -> dict[str, Plan]:
    """A record lasts for its topic's retention, and then until its segment is closed."""
    compact, delete = {"cleanup.policy": "compact"}, {"cleanup.policy": "delete"}
    stamped = delete | {"message.timestamp.type": "LogAppendTime"}
    prompt = {
        "delete.retention.ms": DAY_MS,
        "segment.ms": HOUR_MS,
        "segment.bytes": 64 * 2**20,
        "max.compaction.lag.ms": DAY_MS,
    }
    # Any write closes the segment before it, so that what `forget` deletes can be compacted.
    erasable = {"delete.retention.ms": DAY_MS, "segment.ms": 1000, "max.compaction.lag.ms": HOUR_MS}

    def days(count: int, segment_ms: int = DAY_MS) -> dict[str, int]:
        return {"retention.ms": count * DAY_MS, "segment.ms": segment_ms}

    return {
        topics.touches: Plan(touches, stamped, days(3, HOUR_MS)),
        topics.touches_changelog: Plan(touches, compact, prompt),
        topics.positions: Plan(positions, stamped, days(3, HOUR_MS)),
        topics.positions_changelog: Plan(positions, compact, prompt),
        topics.patterns: Plan(1, compact, erasable),
        topics.alerts: Plan(1, delete, days(90), any_partitions=True),
        topics.rejects: Plan(1, delete, days(7), any_partitions=True),
        topics.shadow: Plan(1, delete, days(14), any_partitions=True),
        topics.segments: Plan(1, compact, prompt | {"segment.bytes": 4 * 2**20}),
        topics.sessions: Plan(
            touches, delete, days(7, HOUR_MS), any_partitions=True, optional=True
        ),
        topics.cases: Plan(1, delete, days(90), optional=True),
        # A receipt must outlast its change, or a rebuilt database would deliver that again.
        topics.deliveries: Plan(1, delete, days(92), optional=True),
    }


def prepare_topics(
    connection: Connection,
    partitions: int | None = None,
    replicas: int | None = None,
    mend: bool = False,
) -> TopicMetadata:
    """Create the topics that are missing, and check them all. Raises TapwatchError.

    An input topic and its changelog need the same number of partitions: `partitions`, or the most
    that either has, or `PARTITIONS`. With `mend`, one that has fewer is given more, and the
    topics of earlier releases get shorter segments.
    """
    admin, cluster_id, found = connect(connection)
    lanes = [connection.for_lane(lane) for lane in Lane]
    pairs = [(lane.input_topic, lane.changelog_topic) for lane in lanes]
    touches, positions = (partitions or max(found.get(n, 0) for n in pair) for pair in pairs)
    plans = plan_topics(
        connection.topics, touches or PARTITIONS, positions or touches or PARTITIONS
    )
    if cluster_id.startswith(mock_cluster.CLUSTER_ID):  # It has no topic settings.
        for name in plans:
            admin.list_topics(name, _TIMEOUT)
        return TopicMetadata(dict.fromkeys(plans, cluster_id), dict.fromkeys(plans, math.inf), {})
    unusable = _create({n: plan for n, plan in plans.items() if n not in found}, admin, replicas)
    plans = {name: plan for name, plan in plans.items() if name not in unusable}
    short = tuple(n for pair in pairs for n in pair if 0 < found.get(n, 0) < plans[n].partitions)
    grown = short if mend else ()
    for name in grown:
        add_partitions(admin, name, plans[name].partitions)
    for name in plans.keys() & found.keys() if mend else ():
        shorten_segments(admin, name, plans[name])
    with explained("describe the topics"):
        least = dict.fromkeys(plans, 1) | {name: plans[name].partitions for name in grown}
        topics, configs = _settled(admin, cluster_id, least)
    faults = [
        fault
        for name, plan in plans.items()
        for fault in _faults(name, plan, None if name in short else topics[name], configs[name])
    ]
    if faults:
        raise TapwatchError("; ".join(faults))
    weaknesses = {name: ", ".join(_weaknesses(topics[name], configs[name])) for name in plans}
    barred = [name for name in plans if plans[name].optional and not topics[name].writable]
    return TopicMetadata(
        {name: topic.id for name, topic in topics.items()},
        {name: _tombstone_seconds(config) for name, config in configs.items()},
        {name: weakness for name, weakness in weaknesses.items() if weakness},
        {n: [k for k, v in plans[n].advised.items() if configs[n].get(k) != str(v)] for n in plans},
        tuple(name for name in plans if name not in found),
        grown,
        unusable | {name: f"this user may not write to {name}" for name in barred},
    )


def _create(plans: Mapping[str, Plan], admin: AdminClient, replicas: int | None) -> dict[str, str]:
    """Return the optional topics that could not be created, each with the cause."""
    failed = {}
    for name, plan in plans.items():
        try:
            create_topic(admin, name, plan, replicas)
        except TapwatchError as error:
            if not plan.optional:
                raise
            failed[name] = str(error)
    return failed


def _settled(
    admin: AdminClient, cluster_id: str, least: Mapping[str, int]
) -> tuple[dict[str, Topic], dict[str, dict[str, str]]]:
    """Describe the topics once each has its `least` partitions. Brokers hear of a change late."""
    deadline = time.monotonic() + _TIMEOUT
    while True:
        topics = describe(admin, cluster_id, least, _TIMEOUT, rights=True)
        late = [n for n in least if n not in topics or topics[n].partitions < least[n]]
        try:
            if not late:
                return topics, read_configs(admin, least)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise
        if time.monotonic() > deadline:
            raise TapwatchError(f"the brokers do not list {', '.join(late or least)} as created")
        time.sleep(0.1)


def _faults(name: str, plan: Plan, topic: Topic | None, config: Mapping[str, str]) -> Iterator[str]:
    """Without `topic`, the number of partitions is not checked."""
    if topic and not plan.any_partitions and topic.partitions != plan.partitions:
        yield f"{name} has {topic.partitions} partitions, but needs {plan.partitions}"
    for key, value in plan.required.items():
        if config.get(key, value) != value:
            yield f"{name} has {key}={config[key]}, but needs {value} (set it with kafka-configs)"
    if int(limit := config.get("max.message.bytes", _LARGEST_BATCH)) < _LARGEST_BATCH:
        yield f"{name} has max.message.bytes={limit}, but needs {_LARGEST_BATCH} or more"


def _weaknesses(topic: Topic, config: Mapping[str, str]) -> Iterator[str]:
    if topic.replicas < REPLICAS:
        yield f"{topic.replicas} replica{'s' * (topic.replicas > 1)}"
    elif int(in_sync := config.get("min.insync.replicas", IN_SYNC)) < IN_SYNC:
        yield f"min.insync.replicas={in_sync}"
    if config.get("unclean.leader.election.enable") == "true":
        yield "unclean.leader.election.enable=true"


def _tombstone_seconds(config: Mapping[str, str]) -> float:
    """Some services take -1 for keeping deletions for good. Kafka's own default is a day."""
    ms = int(config.get("delete.retention.ms", DAY_MS))
    return math.inf if ms < 0 else ms / 1000
