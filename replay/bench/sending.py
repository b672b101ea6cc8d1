"""A sender that can hold a high rate on a shared core: it encodes its record batches beforehand."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, cycle, islice, repeat
from threading import Event

import numpy as np
from aiokafka.client import AIOKafkaClient
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from aiokafka.structs import TopicPartition

from detector.errors import TapwatchError
from replay.bench.deployment import KEY, LINGER_MS
from replay.bench.workloads import Workload
from streams.kafka.clients import aiokafka_options
from streams.kafka.topics import PARTITIONS
from streams.settings import Connection

_LARGEST_BATCH, _TIMEOUT_MS = 2**30, 30_000
Tick = list[tuple[int, bytes]]
"""What a producer would send after lingering once: a batch for each partition that has one."""


class Batches:
    """A workload at `rate` points a second. The broker stamps each message as it arrives."""

    def __init__(self, workload: Workload, rate: float) -> None:
        self.workload, sessions = workload, workload.order[0]
        self._each = max(1, round(rate * LINGER_MS / 1000 * len(sessions) / workload.points))
        self._ticks = list(self._encode())
        self._tick_seconds = workload.points / rate / len(self._ticks)
        self._places = [np.flatnonzero(sessions % PARTITIONS == n) for n in range(PARTITIONS)]
        self.sizes = [len(each) for each in self._places]
        """The messages for each partition."""

    def due(self, partition: int, offset: int) -> float:
        """When a message was handed to the producer, in seconds from the start of `send`."""
        rounds, place = divmod(offset, len(places := self._places[partition]))
        return float(rounds * len(self._ticks) + places[place] / self._each) * self._tick_seconds

    def send(self, connection: Connection, began: float, stop: Event) -> list[tuple[float, float]]:
        """Send the workload again and again, until `stop`.

        Returns when each request was due, in seconds from `began`, and by how much it left late.
        """
        times = (began + number * self._tick_seconds for number in count(1))
        sent = asyncio.run(_send(connection, zip(times, cycle(self._ticks)), stop))
        return [(due - began, late) for due, late in sent]

    def send_at_once(self, connection: Connection) -> None:
        asyncio.run(_send(connection, zip(repeat(0), self._ticks), Event()))

    def _encode(self) -> Iterator[Tick]:
        messages, now = self.workload.messages(), int(1000 * time.time())
        while some := list(islice(messages, self._each)):
            parts = defaultdict(list)
            for message in some:
                parts[message[0] % PARTITIONS].append(message)
            yield [(partition, _batch(part, now)) for partition, part in parts.items()]


def _batch(messages: list[tuple[int, bytes]], now: int) -> bytes:
    builder = DefaultRecordBatchBuilder(
        2, DefaultRecordBatch.CODEC_LZ4, False, -1, -1, -1, _LARGEST_BATCH
    )
    for offset, (session, value) in enumerate(messages):
        builder.append(offset, now, KEY % session, value, [])
    return bytes(builder.build())


async def _send(
    connection: Connection, schedule: Iterable[tuple[float, Tick]], stop: Event
) -> list[tuple[float, float]]:
    client, topic, sent = AIOKafkaClient(**aiokafka_options(connection)), connection.input_topic, []
    try:
        await client.bootstrap()
        await client.add_topic(topic)
        leader = client.cluster.leader_for_partition
        for due, tick in schedule:
            if stop.wait(max(0, due - time.monotonic())):
                break
            sent.append((due, time.monotonic() - due))
            for node in {leader(TopicPartition(topic, number)) for number, _ in tick}:
                own = [each for each in tick if leader(TopicPartition(topic, each[0])) == node]
                request = ProduceRequest(None, 1, _TIMEOUT_MS, [(topic, own)])
                ((_, answers),) = (await client.send(node, request)).topics
                if code := max(answer[1] for answer in answers):
                    raise TapwatchError(f"the broker refused a batch, with error {code}")
    finally:
        await client.close()
    return sent
