"""librdkafka's mock cluster: a broker on loopback, for the demo and quick tests.

It makes topics on first mention, with 4 partitions. It keeps about 5 MiB a partition and drops
the rest silently, serves one batch a partition per fetch, and neither isolates nor fences.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

CLUSTER_ID = "mockCluster"
"""How its cluster id starts."""


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run a broker until the block ends, and yield its HOST:PORT. It speaks plaintext only."""
    owner = Producer({"test.mock.num.brokers": 1, "logger": logging.getLogger("librdkafka")})
    try:
        (broker,) = owner.list_topics(timeout=30).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        owner.close()
