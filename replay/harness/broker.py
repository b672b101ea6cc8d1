"""Apache Kafka on loopback, as child processes. It runs from a clone, after `make kafka-jars`."""

import secrets
import shutil
from contextlib import ExitStack, suppress
from ctypes import c_int32
from functools import reduce
from pathlib import Path
from typing import Self

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, PartitionMetadata  # type: ignore[attr-defined]

from detector.errors import TapwatchError
from replay.harness.process import Process, free_ports
from streams.kafka.clients import new_admin
from streams.settings import Connection

_ROOT = Path(__file__).parents[2]
TOOL, JARS = _ROOT / "deploy/kafka/tool", _ROOT / "build/kafka/libs"
_START_SECONDS = 180
_SMALL_HEAP = ("env", "KAFKA_JAVA_FLAGS=-Xmx320m -XX:+UseSerialGC -XX:TieredStopAtLevel=1")


def why_no_kafka() -> str | None:
    if not (JARS / ".fetched").exists():
        return "Apache Kafka has not been fetched; run `make kafka-jars` (needs Java 17+ and Maven)"
    return None if shutil.which("java") else "Apache Kafka needs Java 17+"


class LocalKafka:
    """One node, for the length of a `with` block. Lines in `extra` override its settings."""

    def __init__(self, folder: Path, number: int = 1, cluster_id: str | None = None) -> None:
        self.port, self.controller_port, self.spare_port = free_ports(3)
        self.number, self.address, self.extra = number, f"127.0.0.1:{self.port}", ""
        self._folder = folder
        serve = [str(TOOL.with_name("serve")), *map(str, (folder, self.port, self.controller_port))]
        self._command = [*_SMALL_HEAP, *serve, cluster_id] if cluster_id else serve

    def __enter__(self) -> Self:
        self.launch()
        self.await_serving()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def launch(self) -> None:
        """Start the node without waiting for it. After `kill`, it has the same data and port."""
        if cause := why_no_kafka():
            raise TapwatchError(cause)
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "extra.properties").write_text(self.extra)
        self._process = Process(self._command, self._folder / "log")

    def await_serving(self) -> None:
        admin = _admin(self.address)

        def listed() -> bool:
            with suppress(KafkaException):
                return self.number in admin.list_topics(timeout=1).brokers
            return False

        try:
            self._process.wait_for(listed, 0.1, _START_SECONDS)
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        self._process.kill()

    def restart(self) -> None:
        self.kill()
        self.__enter__()


class LocalCluster:
    """Three nodes, numbered from 1, that replicate everything and go on when one is lost."""

    def __init__(self, folder: Path) -> None:
        cluster_id = secrets.token_hex(11)[:21] + "A"
        self.nodes = {n: LocalKafka(folder / str(n), n, cluster_id) for n in (1, 2, 3)}
        self.address = ",".join(node.address for node in self.nodes.values())
        voters = (f"{n}@127.0.0.1:{node.controller_port}" for n, node in self.nodes.items())
        shared = f"""
            controller.quorum.voters={",".join(voters)}
            offsets.topic.replication.factor=3
            transaction.state.log.replication.factor=3
            transaction.state.log.min.isr=2
        """
        for number, node in self.nodes.items():
            node.extra = f"{shared}node.id={number}"

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            for node in self.nodes.values():  # None can serve until a majority has started.
                node.launch()
                undo.callback(node.kill)
            for node in self.nodes.values():
                node.await_serving()
            self._running = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def leader(self, topic: str, partition: int) -> LocalKafka:
        return self.nodes[self._partitions()[topic][partition].leader]

    def coordinator(self, name: str, of_transactions: bool = False) -> LocalKafka:
        """The node that coordinates a group or a transactional id, by Java's hash of its name."""
        topic = "__transaction_state" if of_transactions else "__consumer_offsets"
        code = c_int32(reduce(lambda code, letter: 31 * code + ord(letter), name, 0)).value
        return self.leader(topic, abs(code) % len(self._partitions()[topic]))

    def has_left(self, node: LocalKafka) -> bool:
        """Whether the others have taken over all that a node led."""
        with suppress(KafkaException):
            every = (each for topic in self._partitions().values() for each in topic.values())
            return all(each.leader not in (-1, node.number) for each in every)
        return False

    def in_sync(self) -> bool:
        """Whether every replica has caught up, so that another node may be lost."""
        with suppress(KafkaException):
            every = (each for topic in self._partitions().values() for each in topic.values())
            return all(len(each.isrs) == len(each.replicas) for each in every)
        return False

    def _partitions(self) -> dict[str, dict[int, PartitionMetadata]]:
        admin = _admin(self.address)
        return {
            name: each.partitions for name, each in admin.list_topics(timeout=30).topics.items()
        }


def _admin(address: str) -> AdminClient:
    return new_admin(Connection(broker=address, security_protocol="plaintext"), lambda _: None)
