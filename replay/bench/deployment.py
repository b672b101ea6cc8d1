"""A deployment for one measurement: its reference and patterns, its input, and its alerts."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import numpy as np
from confluent_kafka import ConsumerGroupTopicPartitions, Producer
from numpy.typing import NDArray

from detector.errors import TapwatchError
from detector.interface import Looks, Uploads
from detector.points import HUMAN, Points, Recording
from replay.bench.workloads import Workload, record
from replay.chaos.comparing import ROUNDING
from replay.data.arena import BOTS
from replay.data.simulator import NOVEL
from streams.kafka.clients import COMPRESSED, new_admin, new_producer
from streams.kafka.reading import read_partition
from streams.kafka.topics import PARTITIONS, prepare_topics
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.settings import Settings

HUMANS = {Lane.TOUCHES: 1000, Lane.POSITIONS: 100}
PATTERNS = {Lane.TOUCHES: NOVEL, Lane.POSITIONS: BOTS}
_EXAMPLES, _SCORED_AT_ONCE = 5, 400
_BATCHING = COMPRESSED | {"linger.ms": 10, "queue.buffering.max.messages": 500_000}

Pair = tuple[int, str]
"""A session and a pattern."""


class Deployment:
    """Session `n` has the key `session-n`, and goes to partition `n % PARTITIONS`."""

    def __init__(self, broker: str, workload: Workload) -> None:
        prefix = f"bench-{secrets.token_hex(4)}"
        self.settings = Settings(broker=broker, prefix=prefix).for_lane(workload.lane)
        self.scorer, self._fine = _scorer(workload.lane), workload.name == "C"
        self._admin = new_admin(self.settings, lambda _: None)
        prepare_topics(self.settings)
        with Publisher(self.settings, self.scorer) as publisher:
            publisher.publish_reference(_humans(workload.lane, self._fine))
            for label in PATTERNS[workload.lane]:
                publisher.publish_pattern(label, self.examples(label, 0))
            self.heads = publisher.in_force()

    def close(self) -> None:
        topics = self._admin.list_topics(timeout=30).topics
        own = [name for name in topics if self.settings.prefix in name]
        for deletion in self._admin.delete_topics(own).values():
            deletion.result()

    def examples(self, label: str, seed: int) -> list[Points]:
        rng = np.random.default_rng([3, seed])
        return [record(self.settings.lane, label, rng, self._fine) for _ in range(_EXAMPLES)]

    @contextmanager
    def producer(self) -> Iterator[Producer]:
        with closing(new_producer(self.settings, _BATCHING)) as producer:
            yield producer
            if unsent := producer.flush(120):
                raise TapwatchError(f"{unsent:,} messages could not be sent")

    def send(self, producer: Producer, messages: Iterable[tuple[int, bytes]]) -> None:
        produce, topic = producer.produce, self.settings.input_topic
        for session, value in messages:
            while True:
                try:
                    produce(topic, value, b"session-%d" % session, session % PARTITIONS)
                    break
                except BufferError:
                    producer.poll(0.05)
        producer.poll(0)

    def fill(self, workload: Workload) -> None:
        with self.producer() as producer:
            self.send(producer, workload.messages())

    def committed(self, group: str) -> int:
        """How many input messages a group has checkpointed."""
        request = [ConsumerGroupTopicPartitions(group)]
        offsets = self._admin.list_consumer_group_offsets(request)[group].result().topic_partitions
        return sum(max(0, o.offset) for o in offsets if o.topic == self.settings.input_topic)

    def read(self, topic: str, partitions: int = 1) -> Iterator[Any]:
        for partition in range(partitions):
            yield from read_partition(self.settings, topic, partition)

    def check(self, workload: Workload, alerts: list[dict[str, Any]]) -> None:
        """Raise unless these are the alerts of scoring each session whole, but for rounding."""
        certain, possible = expect(workload, self.scorer, self.heads.heads, self.settings.budget)
        found = [
            (int(each["session"].removeprefix("session-")), each["pattern"]) for each in alerts
        ]
        faults = len(certain - set(found)), len(found) - len(set(found)), len({*found} - possible)
        if any(faults) or not found:
            counts = "{} lost, {} duplicated, {} wrong".format(*faults)
            raise TapwatchError(f"workload {workload.name}: {len(found)} alerts, {counts}")


def expect(
    workload: Workload, scorer: AnyScorer, heads: Any, budget: float
) -> tuple[set[Pair], set[Pair]]:
    """The alerts that must be raised, and those that may be."""
    certain: set[Pair] = set()
    possible: set[Pair] = set()
    for start in range(0, len(workload.sessions), _SCORED_AT_ONCE):
        numbers, sessions = workload.sessions[start:][:_SCORED_AT_ONCE], scorer.new_sessions()
        scripts = list(map(workload.script, numbers))
        slots, ends = [sessions.open() for _ in scripts], [script.ends for script in scripts]
        uploads = Uploads.of([script.points for script in scripts], slots, ends)
        looks = scorer.step(sessions, uploads, heads, budget)
        alerted: dict[int, list[str]] = defaultdict(list)
        for row, matches in looks.matches():
            earlier = alerted[numbers[looks.uploads[row]]]
            if (column := looks.new_alert(row, matches, earlier)) is not None:
                earlier.append(looks.patterns[column])
        unsure = {numbers[upload] for upload in looks.uploads[_too_close(looks)]}
        certain |= {(n, name) for n in alerted.keys() - unsure for name in alerted[n]}
        possible |= {(n, name) for n in unsure for name in looks.patterns}
    return certain, certain | possible


def _too_close(looks: Looks) -> NDArray[np.bool_]:
    """The looks at which rounding may decide whether there is an alert, or under which name."""
    levels = (looks.scores, looks.recent, 2 * looks.recent)
    near = np.isclose(levels, looks.limits, rtol=ROUNDING).any((0, 2))
    for rank in set(looks.ranks):  # Scores decide only between heads of one rank.
        rivals = np.where(looks.passed, looks.scores, np.nan)[:, np.equal(looks.ranks, rank)]
        passing = np.sort(rivals, axis=1)
        near |= np.isclose(passing[:, 1:], passing[:, :-1], rtol=ROUNDING).any(1)
    return np.asarray(near)


@cache
def _scorer(lane: Lane) -> AnyScorer:
    return load_scorer(Settings().for_lane(lane))


@cache
def _humans(lane: Lane, fine: bool) -> list[Recording]:
    rng = np.random.default_rng(2)
    names = map(str, range(HUMANS[lane]))
    return [Recording(name, name, HUMAN, record(lane, HUMAN, rng, fine)) for name in names]
