"""How long a deployment's topics keep a record that is no longer wanted."""

from confluent_kafka import KafkaException
from confluent_kafka.admin import ConfigResource  # type: ignore[attr-defined]

from streams.kafka import mock_cluster
from streams.kafka.clients import new_admin
from streams.kafka.topics import DAY_MS, plan_topics
from streams.settings import Connection

_FOREVER = 2**62


def retention(connection: Connection) -> dict[str, str]:
    """In words, by topic: what the broker says or, if it will not, what the topic was made with."""
    said = {}
    plans = plan_topics(connection.topics, 1, 1)
    configs = _configs(connection, list(plans))
    for name, plan in plans.items():
        compacted = plan.required["cleanup.policy"] == "compact"
        key = "max.compaction.lag.ms" if compacted else "retention.ms"
        ms = int(configs[name][key]) if name in configs else plan.advised[key]
        span = f"{ms / DAY_MS:.3g} day{'s' * (ms != DAY_MS)}" if 0 <= ms < _FOREVER else "no limit"
        cause = ", until compaction" if compacted else ""
        said[name] = span + cause + ("" if name in configs else " (by default)")
    return said


def _configs(connection: Connection, names: list[str]) -> dict[str, dict[str, str]]:
    admin, seconds = new_admin(connection, lambda _: None), connection.connect_seconds
    try:
        if (admin.list_topics(timeout=seconds).cluster_id or "").startswith(
            mock_cluster.CLUSTER_ID
        ):
            return {}
        resources = [ConfigResource("topic", name) for name in names]
        return {
            resource.name: {key: entry.value for key, entry in future.result().items()}
            for resource, future in admin.describe_configs(resources).items()
        }
    except KafkaException:
        return {}
