"""librdkafka's mock cluster: a broker on loopback, for the demo and quick tests.

It makes topics on first mention, with 4 partitions. It keeps about 5 MiB a partition and drops
the rest silently, serves one batch a partition per fetch, and neither isolates nor fences.
"""

import ctypes
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ctypes import c_char_p, c_size_t, c_void_p

from confluent_kafka import cimpl

from detector.errors import TapwatchError

CLUSTER_ID = "mockCluster"
"""How its cluster id starts."""
FETCH_WAIT_MS = 10
"""It holds an empty fetch for the whole wait, whatever arrives, and all requests behind it."""
RUNNING: set[str] = set()
"""The addresses of those in this process."""


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Run a broker until the block ends, and yield its HOST:PORT. It speaks plaintext only.

    Only librdkafka's C interface can spare a new group its wait of 3 s.
    """
    kafka = ctypes.CDLL(cimpl.__file__)  # A look-up here also finds what it is linked to.
    for function in (kafka.rd_kafka_conf_new, kafka.rd_kafka_new, kafka.rd_kafka_mock_cluster_new):
        function.restype = c_void_p
    kafka.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
    options, no_text = c_void_p(kafka.rd_kafka_conf_new()), (None, c_size_t(0))
    kafka.rd_kafka_conf_set(options, b"log_level", b"3", *no_text)
    with ExitStack() as stack:
        owner = _made(kafka.rd_kafka_new(0, options, *no_text))
        stack.callback(kafka.rd_kafka_destroy, owner)
        cluster = _made(kafka.rd_kafka_mock_cluster_new(owner, 1))
        stack.callback(kafka.rd_kafka_mock_cluster_destroy, cluster)
        kafka.rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 1)
        RUNNING.add(address := kafka.rd_kafka_mock_cluster_bootstraps(cluster).decode())
        stack.callback(RUNNING.discard, address)
        yield address


def _made(handle: int | None) -> c_void_p:
    if not handle:
        raise TapwatchError("cannot start the embedded broker; name one with --broker")
    return c_void_p(handle)
