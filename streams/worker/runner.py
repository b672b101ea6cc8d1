"""One lane of a worker: wait for input if asked to, load the patterns, run the agent."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import cast

from streams.base.logs import log
from streams.kafka.metadata import Watch
from streams.kafka.topics import TopicMetadata
from streams.observer import Observer
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.worker.agent import Agent
from streams.worker.assignment import Assignment
from streams.worker.health import Health
from streams.worker.metrics import Metrics
from streams.worker.pipeline import Pipeline
from streams.worker.reloader import Reloader
from streams.worker.summaries import Summariser
from streams.worker.warmup import warm_up


@dataclass(frozen=True)
class LaneRunner:
    settings: Settings
    health: Health
    metrics: Metrics
    observer: Observer | None
    stopping: threading.Event
    movable: bool = False
    """Whether it changes to the packaged model that the game's reference belongs to."""

    def run(self, metadata: TopicMetadata, watch: Watch, scorer: AnyScorer) -> None:
        """Score until `stopping` is set."""
        successor: AnyScorer | None = scorer
        while successor and not self.stopping.is_set():
            with _or_sooner(self.stopping) as stopping:
                successor = self._run_with(metadata, watch, successor, stopping)

    def _run_with(
        self, metadata: TopicMetadata, watch: Watch, scorer: AnyScorer, stopping: threading.Event
    ) -> AnyScorer | None:
        """Return the model to go on with, if it stopped because the game has moved to another."""
        self.health.waiting_for = "the model"
        reloader = Reloader(
            self.settings, scorer, self.metrics, self.observer or Observer(), self.movable
        )
        with alongside(lambda: reloader.follow(stopping), stopping):
            warm_up(self.settings.lane, scorer)
            if not self._await_heads(reloader, stopping):
                return reloader.successor
            tombstones = metadata.tombstone_seconds[self.settings.changelog_topic]
            assignment = Assignment(self.settings, watch, tombstones, self.health, stopping)
            watchers = (self.health, self.metrics, self.observer)
            parts = (*watchers, Summariser(self.settings, metadata, scorer))
            with closing(Pipeline(self.settings, assignment, watch, scorer, *parts)) as pipeline:
                pipeline.drop()
                agent = Agent(
                    self.settings, pipeline, lambda: cast(Heads, reloader.heads), stopping
                )
                asyncio.run(agent.run())
        return reloader.successor

    def run_when_used(
        self, metadata: TopicMetadata, watch: Watch, load: Callable[[], AnyScorer]
    ) -> None:
        """Until its topic has had a message, the lane has no model, stores or group."""
        self.health.waiting_for = None
        self.metrics.silent("no_input")
        while not watch.was_written_to(self.settings.input_topic):
            if self.stopping.wait(1):
                return
        log.info("lane in use", lane=self.settings.lane)
        self.health.waiting_for = "the model"
        self.run(metadata, watch, load())

    def _await_heads(self, reloader: Reloader, stopping: threading.Event) -> bool:
        """A worker that cannot judge must not join the group, or it would hold partitions idle."""
        while reloader.heads is None:
            self.health.waiting_for = reloader.waiting_for
            if stopping.wait(0.02):
                return False
        return True


@contextmanager
def _or_sooner(outer: threading.Event) -> Iterator[threading.Event]:
    """An event that is set when `outer` is, and that can be set without setting `outer`."""

    def relay() -> None:
        while not (inner.is_set() or outer.wait(0.02)):
            pass

    with alongside(relay, inner := threading.Event()):
        yield inner


@contextmanager
def alongside(task: Callable[[], None], stopping: threading.Event) -> Iterator[None]:
    """Run `task` beside the block. Whichever ends first sets `stopping`, and either may raise."""
    with ThreadPoolExecutor(1, "tapwatch") as pool:
        running = pool.submit(task)
        running.add_done_callback(lambda _: stopping.set())
        try:
            yield
        finally:
            stopping.set()
        running.result()
