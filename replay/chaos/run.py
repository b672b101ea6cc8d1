"""Three workers under load, a seeded series of faults, then the audit."""

import random
import secrets
import threading
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from detector.errors import RefusedError, TapwatchError
from detector.points import HUMAN, Recording
from replay.chaos import traffic
from replay.chaos.audit import Tally, audit
from replay.chaos.faults import PARTITIONS, Faults
from replay.chaos.unprotected import remove_protection
from replay.harness.broker import LocalKafka
from replay.harness.fleet import Fleet
from replay.harness.preloaded import preloaded_scorer
from streams.kafka.reading import bounds
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer, Heads
from streams.patterns.publisher import Publisher
from streams.settings import Settings
from streams.worker.runner import alongside

WORKERS = ("first", "second", "third")
MESSAGES_A_SECOND = 400
_ATTEMPTS, _EXAMPLES, _HUMANS = 10, 5, 60


def run_chaos(
    broker: LocalKafka | str,
    folder: Path,
    faults: int,
    seed: int,
    protected: bool = True,
    lane: Lane = Lane.TOUCHES,
) -> Tally:
    """Print each fault as it is over. A broker given by its address is never restarted."""
    kafka = None if isinstance(broker, str) else broker
    settings = Settings(
        broker=broker if isinstance(broker, str) else broker.address,
        prefix=f"chaos-{secrets.token_hex(4)}",
        group_timeout_seconds=3 if kafka else 6,  # Brokers allow no less by default.
        snapshot_seconds=3,
        max_sessions=traffic.LIVE_SESSIONS // 3,  # So that some sessions are always cold.
        budget=0.1,
    ).for_lane(lane)
    prepare_topics(settings, PARTITIONS)
    scorer, rng, stop = preloaded_scorer(lane), random.Random(seed), threading.Event()
    with (
        Fleet(settings, folder, partial(_load, lane, protected)) as fleet,
        Publisher(settings, scorer) as publisher,
    ):
        updates = _Updates(publisher, lane, seed)
        for name in WORKERS:
            fleet.start(name)
        fleet.await_sharing(PARTITIONS)
        source = traffic.messages(lane, seed)
        with alongside(lambda: traffic.send(settings, source, MESSAGES_A_SECOND, stop), stop):
            _inject(Faults(fleet, kafka, updates.publish, rng), faults)
        fleet.await_offsets(
            [bounds(settings, settings.input_topic, n)[1] for n in range(PARTITIONS)]
        )
        for name in WORKERS:
            fleet.stop(name)
    return audit(settings, PARTITIONS, scorer, updates.find)


def _load(lane: Lane, protected: bool) -> AnyScorer:
    if not protected:
        remove_protection()
    return preloaded_scorer(lane)


def _inject(faults: Faults, count: int) -> None:
    _await_work(faults)
    for number, (kind, inject) in enumerate(faults.schedule(count), 1):
        began, victim = time.monotonic(), faults.rng.choice(WORKERS)
        inject(victim)
        _await_work(faults)
        print(
            f"{number:3} {kind}: at work again after {time.monotonic() - began:.1f} s", flush=True
        )


def _await_work(faults: Faults) -> None:
    """Wait until every worker scores new input, and a random moment more."""
    fleet = faults.fleet
    fleet.await_sharing(PARTITIONS)
    before = {worker: worker.points for worker in fleet.workers.values()}
    fleet.wait_until(
        lambda: all(each.points > before.get(each, 0) for each in fleet.workers.values()),
        "every worker to score",
    )
    fleet.await_sharing(PARTITIONS)
    time.sleep(faults.rng.uniform(0.2, 1))


class _Updates:
    """Publishes new versions of patterns, and remembers every set of heads that was in force."""

    def __init__(self, publisher: Publisher, lane: Lane, seed: int) -> None:
        self._publisher, self._lane, self._rng = publisher, lane, np.random.default_rng([seed, 1])
        if lane is Lane.POSITIONS:
            publisher.publish_reference(
                Recording(name, name, HUMAN, traffic.play(lane, HUMAN, self._rng))
                for name in map(str, range(_HUMANS))
            )
        self._history = [publisher.in_force()]
        self.publish()

    def publish(self) -> None:
        for _ in range(_ATTEMPTS):
            label = str(self._rng.choice(traffic.CHEATS[self._lane]))
            examples = [traffic.play(self._lane, label, self._rng) for _ in range(_EXAMPLES)]
            try:
                self._publisher.publish_pattern(label, examples)
            except RefusedError:
                continue
            return self._history.append(self._publisher.in_force())
        raise TapwatchError(f"{_ATTEMPTS} sets of simulated examples were refused")

    def find(self, versions: Mapping[str, int]) -> Heads:
        """Input for which no worker recorded heads is expected to have met the last ones."""
        return next(
            (each for each in self._history if each.versions == versions), self._history[-1]
        )
