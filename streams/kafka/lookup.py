"""Reaching the cluster, and finding a topic without creating it."""

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from detector.errors import TapwatchError
from streams.kafka import mock_cluster
from streams.kafka.clients import explained, new_admin
from streams.settings import Connection


def connect(connection: Connection) -> tuple[AdminClient, str, dict[str, int]]:
    """Return a client, the cluster's id and each topic's number of partitions."""
    errors: list[KafkaError] = []
    with explained("set up the Kafka client"):
        admin = new_admin(connection, errors.append)
    try:
        metadata = admin.list_topics(timeout=connection.connect_seconds)
    except KafkaException as error:
        admin.poll(0)
        causes = [cause for cause in errors if cause.code() != KafkaError._ALL_BROKERS_DOWN]
        cause = (causes or error.args)[-1].str()
        raise TapwatchError(f"cannot reach Kafka at {connection.broker}: {cause}") from error
    counts = {name: len(topic.partitions) for name, topic in metadata.topics.items()}
    return admin, metadata.cluster_id or "", counts


def count_partitions(connection: Connection, topic: str) -> int:
    """Raises TapwatchError unless the broker answers and has the topic."""
    admin, cluster_id, found = connect(connection)
    if cluster_id.startswith(mock_cluster.CLUSTER_ID):  # Its topics appear on first mention.
        return len(admin.list_topics(topic, connection.connect_seconds).topics[topic].partitions)
    if topic not in found:
        raise TapwatchError(
            f"there is no topic {topic} that this user may see;"
            " check --prefix, or run `tapwatch topics create`"
        )
    return found[topic]


def require_pattern_topic(connection: Connection) -> None:
    """Raise TapwatchError unless the broker answers and has this deployment's pattern topic."""
    count_partitions(connection, connection.topics.patterns)
