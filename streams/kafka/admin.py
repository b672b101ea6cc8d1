"""Creating topics and adding partitions, on clusters that may refuse some of what is asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ConfigSource,
)
from confluent_kafka.cimpl import NewPartitions, NewTopic

from streams.base.logs import log
from streams.kafka.clients import explained

REPLICAS, IN_SYNC = 3, 2
"""With these, a topic loses nothing and stays writable when any one broker is lost."""
_TIMEOUT = 30
_REFUSED = (KafkaError.INVALID_CONFIG, KafkaError.POLICY_VIOLATION, KafkaError.INVALID_REQUEST)


@dataclass(frozen=True)
class Plan:
    """One topic. `required` is checked at every start; `advised` is only set at creation."""

    partitions: int
    required: Mapping[str, str]
    advised: Mapping[str, int] = field(default_factory=dict)
    any_partitions: bool = False
    optional: bool = False
    """Workers can do without it, so an upgrade needs no new rights on the broker."""


def create_topic(admin: AdminClient, name: str, plan: Plan, replicas: int | None) -> None:
    """By default it gets three replicas, or one on each broker of a smaller cluster."""
    with explained(f"create the topic {name}"):
        for count in [replicas] if replicas else range(REPLICAS, 0, -1):
            try:
                return _create(admin, name, plan, count)
            except KafkaException as error:
                too_many = error.args[0].code() == KafkaError.INVALID_REPLICATION_FACTOR
                if not too_many or replicas or count == 1:
                    raise
    return None


def add_partitions(admin: AdminClient, name: str, total: int) -> None:
    with explained(f"add partitions to {name}"):
        request = [NewPartitions(name, total)]
        admin.create_partitions(request, request_timeout=_TIMEOUT)[name].result()
    log.info("partitions added", topic=name, partitions=total)


def shorten_segments(admin: AdminClient, name: str, plan: Plan) -> None:
    """Give an existing topic the advised `segment.ms`, unless someone has chosen another.

    Kafka deletes and compacts only closed segments, and by default closes one a week.
    """
    if (advised := plan.advised.get(key := "segment.ms")) is None:
        return
    entry = ConfigEntry(key, str(advised), incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", name, incremental_configs=[entry])
    try:
        found = admin.describe_configs([resource])[resource].result().get(key)
        if found and ConfigSource(found.source) is not ConfigSource.DYNAMIC_TOPIC_CONFIG:
            admin.incremental_alter_configs([resource])[resource].result()
    except KafkaException as error:
        log.warning("settings refused", topic=name, settings=[key], cause=error.args[0].str())


def _create(admin: AdminClient, name: str, plan: Plan, replicas: int) -> None:
    """Managed services fix or limit many settings, so leave out the advice that is refused."""

    def refusal(advice: Mapping[str, int], dry_run: bool) -> KafkaError | None:
        config = {key: str(value) for key, value in {**plan.required, **advice}.items()}
        topics = [NewTopic(name, plan.partitions, replicas, config=config)]
        answers = admin.create_topics(topics, request_timeout=_TIMEOUT, validate_only=dry_run)
        try:
            answers[name].result()
        except KafkaException as error:
            cause: KafkaError = error.args[0]
            if cause.code() in _REFUSED:
                return cause
            if cause.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise
        return None

    advised = {**plan.advised, **({"min.insync.replicas": IN_SYNC} if replicas > IN_SYNC else {})}
    if refusal(advised, dry_run=False):
        kept = {k: v for k, v in advised.items() if not refusal({k: v}, dry_run=True)}
        if refusal(kept, dry_run=False) and (cause := refusal(kept := {}, dry_run=False)):
            raise KafkaException(cause)
        log.warning("settings refused", topic=name, settings=sorted(advised.keys() - kept.keys()))
    log.info("topic created", topic=name, partitions=plan.partitions, replicas=replicas)
