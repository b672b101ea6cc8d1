"""A deployment for one measurement: its reference and patterns, its input, and its alerts."""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import numpy as np
from confluent_kafka import Producer
from numpy.typing import NDArray

from detector.errors import TapwatchError
from detector.interface import Looks, Uploads
from detector.points import HUMAN, Points, Recording
from replay.bench.workloads import Workload, record
from replay.chaos.comparing import ROUNDING
from replay.data.arena import BOTS
from replay.data.simulator import NOVEL
from streams.kafka.admin import Plan, create_topic
from streams.kafka.clients import COMPRESSED, new_admin, new_producer
from streams.kafka.consumer import read_partition
from streams.kafka.topics import PARTITIONS, prepare_topics
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.settings import Settings

HUMANS = {Lane.TOUCHES: 1000, Lane.POSITIONS: 100}
PATTERNS = {Lane.TOUCHES: NOVEL, Lane.POSITIONS: BOTS}
KEY, LINGER_MS = b"session-%d", 10
_EXAMPLES, _SCORED_AT_ONCE = 5, 400
_BATCHING = COMPRESSED | {
    "linger.ms": LINGER_MS,
    "queue.buffering.max.messages": 500_000,
    "delivery.report.only.error": True,
}

Pair = tuple[int, str]
"""A session and a pattern."""


class Deployment:
    """Session `n` has the key `session-n`, and goes to partition `n % PARTITIONS`.

    The reference is made of simulated `humans`, unless others are given.
    """

    def __init__(self, broker: str, workload: Workload, humans: Sequence[Recording] = ()) -> None:
        prefix = f"bench-{secrets.token_hex(4)}"
        self.settings = Settings(broker=broker, prefix=prefix).for_lane(workload.lane)
        self.scorer, self._fine = _scorer(workload.lane), workload.name == "C" or bool(humans)
        self._admin = new_admin(self.settings, lambda _: None)
        self._expected: dict[range, tuple[set[Pair], set[Pair]]] = {}
        prepare_topics(self.settings)
        with Publisher(self.settings, self.scorer) as publisher:
            publisher.publish_reference(humans or _humans(workload.lane, self._fine))
            for label in PATTERNS[workload.lane]:
                publisher.publish_pattern(label, self.examples(label, 0), force=True)
            self.heads = publisher.in_force()

    def close(self) -> None:
        self._delete(self._topics())

    def reset(self, keep_input: bool = True) -> None:
        """Undo all that workers have done. The reference and the patterns stay."""
        settings = self.settings
        kept = {settings.topics.patterns, *([settings.input_topic] if keep_input else [])}
        self._delete(self._topics() - kept)
        prepare_topics(settings)

    def new_topic(self, name: str, **config: str) -> str:
        """A topic for a peer, which lasts until the next `reset`."""
        topic = f"{self.settings.prefix}.{name}"
        create_topic(self._admin, topic, Plan(PARTITIONS, config, {}), None)
        return topic

    def examples(self, label: str, seed: int) -> list[Points]:
        rng = np.random.default_rng([3, seed])
        return [record(self.settings.lane, label, rng, self._fine) for _ in range(_EXAMPLES)]

    @contextmanager
    def producer(self) -> Iterator[Producer]:
        with closing(new_producer(self.settings, _BATCHING)) as producer:
            yield producer
            if unsent := producer.flush(120):
                raise TapwatchError(f"{unsent:,} messages could not be sent")

    def send(
        self, producer: Producer, messages: Iterable[tuple[int, bytes]], topic: str = ""
    ) -> None:
        produce, topic = producer.produce, topic or self.settings.input_topic
        for session, value in messages:
            while True:
                try:
                    produce(topic, value, KEY % session, session % PARTITIONS)
                    break
                except BufferError:
                    producer.poll(0.05)
        producer.poll(0)

    def fill(self, workload: Workload, topic: str = "") -> None:
        with self.producer() as producer:
            self.send(producer, workload.messages(), topic)

    def read(self, topic: str, partitions: int = 1) -> Iterator[Any]:
        for partition in range(partitions):
            yield from read_partition(self.settings, topic, partition)

    def alerts(self, *topics: str) -> list[dict[str, Any]]:
        """By default the workers', with those that the drift guard has kept in shadow."""
        topics = topics or (self.settings.topics.alerts, self.settings.topics.shadow)
        return [json.loads(each.value()) for topic in topics for each in self.read(topic)]

    def check(self, workload: Workload, alerts: list[dict[str, Any]]) -> None:
        """Raise unless these are the alerts of scoring each session whole, but for rounding."""
        if workload.sessions not in self._expected:
            scored = expect(workload, self.scorer, self.heads.heads, self.settings.budget)
            self._expected[workload.sessions] = scored
        certain, possible = self._expected[workload.sessions]
        named = [
            (int(each["session"].removeprefix("session-")), each["pattern"], each.get("shadow"))
            for each in alerts
        ]
        found = {(session, pattern) for session, pattern, _ in named}
        # Where the drift guard holds a cheat's alert back, the next head that matches raises one.
        held = {n for n, pattern, shadow in named if shadow and (n, pattern) in possible}
        wrong = [session for session, _ in found - possible if session not in held]
        faults = len(certain - found), len(named) - len(set(named)), len(wrong)
        if any(faults) or not found:
            counts = "{} lost, {} duplicated, {} wrong".format(*faults)
            raise TapwatchError(f"workload {workload.name}: {len(named)} alerts, {counts}")

    def _topics(self) -> set[str]:
        topics = self._admin.list_topics(timeout=30).topics
        return {name for name in topics if name.startswith(self.settings.prefix)}

    def _delete(self, topics: set[str]) -> None:
        for deletion in self._admin.delete_topics(list(topics)).values():
            deletion.result()
        while topics & self._topics():  # Brokers hear of it late.
            time.sleep(0.05)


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
