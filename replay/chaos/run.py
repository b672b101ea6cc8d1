"""Three workers and an indexer under load, a seeded series of faults, then the audit."""

import random
import secrets
import threading
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from replay.chaos.audit import audit
from replay.chaos.comparing import Tally
from replay.chaos.faults import PARTITIONS, Faults
from replay.chaos.indexing import Indexing
from replay.chaos.timeline import TICK_MS
from replay.chaos.unprotected import remove_protection
from replay.chaos.updates import Updates
from replay.harness.broker import LocalCluster
from replay.harness.fleet import Fleet
from replay.harness.preloaded import preloaded_scorer
from replay.playback import traffic
from streams.history.location import open_database
from streams.kafka.consumer import bounds
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.patterns.heads import AnyScorer
from streams.patterns.publisher import Publisher
from streams.settings import Settings
from streams.worker.runner import alongside

WORKERS = ("first", "second", "third")
MESSAGES_A_SECOND = 250
SESSION_SECONDS = 30
"""Longer than the loss of a broker holds up the input, so that only abandoned sessions expire."""


def run_chaos(
    broker: LocalCluster | str,
    folder: Path,
    faults: int | Sequence[str],
    seed: int,
    protected: bool = True,
    lane: Lane = Lane.TOUCHES,
) -> Tally:
    """Print each fault as it is over. A broker that is given by its address is never killed."""
    cluster = None if isinstance(broker, str) else broker
    scorer, stop, sent = preloaded_scorer(lane), threading.Event(), list[traffic.Sent]()
    with Indexing(folder) as indexing:
        settings = Settings(
            broker=broker if isinstance(broker, str) else broker.address,
            prefix=f"chaos-{secrets.token_hex(4)}",
            database=indexing.url,
            group_timeout_seconds=3 if cluster else 6,  # Brokers allow no less by default.
            session_seconds=SESSION_SECONDS if cluster else SESSION_SECONDS / 6,
            snapshot_seconds=3,
            max_sessions=traffic.LIVE_SESSIONS // 3,  # So that some sessions are always cold.
            budget=0.1,
        ).for_lane(lane)
        prepare_topics(settings, PARTITIONS)
        open_database(settings).close()
        with (
            Fleet(settings, folder, partial(_load, lane, protected)) as fleet,
            Publisher(settings, scorer) as publisher,
        ):
            updates = Updates(publisher, lane, seed)
            for name in WORKERS:
                fleet.start(name)
            indexing.start(settings)
            fleet.await_sharing(PARTITIONS)
            source = traffic.paced(traffic.messages(lane, seed), MESSAGES_A_SECOND, stop)
            with alongside(lambda: traffic.send(settings, source, sent), stop):
                rng = random.Random(seed)
                _inject(Faults(settings, fleet, cluster, indexing, updates, rng), faults)
            _let_expire(settings, fleet, sent)
        indexing.finish()
        return audit(settings, scorer, sent, updates.history)


def _load(lane: Lane, protected: bool) -> AnyScorer:
    if not protected:
        remove_protection()
    return preloaded_scorer(lane)


def _inject(faults: Faults, which: int | Sequence[str]) -> None:
    faults.await_work()
    for number, (kind, inject) in enumerate(faults.schedule(which), 1):
        time.sleep(faults.rng.uniform(0.2, 1))
        began = time.monotonic()
        inject(faults.rng.choice(WORKERS))
        faults.await_work()
        print(f"{number:3} {kind}: over after {time.monotonic() - began:.1f} s", flush=True)


def _let_expire(settings: Settings, fleet: Fleet, sent: list[traffic.Sent]) -> None:
    """A worker that has read a late message in each partition has ended every session."""
    time.sleep(settings.session_seconds + 2 * TICK_MS / 1000)
    numbers = range(PARTITIONS)
    traffic.send(settings, (traffic.Sent(b"last-%d" % n, b"{", partition=n) for n in numbers), sent)
    fleet.await_offsets([bounds(settings, settings.input_topic, n)[1] for n in numbers])
    for name in WORKERS:
        fleet.stop(name)
