"""A worker's life: claim the state folder, check the topics, run its lanes."""

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from streams.base.logs import log
from streams.kafka.clients import explained
from streams.kafka.metadata import Watch
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.observer import Observer
from streams.patterns.heads import AnyScorer
from streams.settings import Settings
from streams.state.folder import claim
from streams.worker.health import Health, Probes, serve
from streams.worker.metrics import Metrics, Registry
from streams.worker.runner import LaneRunner, alongside


class Worker:
    """Runs `scorer` on `settings.lane`, and tells `observer` of that lane.

    Each lane of `on_demand` loads its scorer and starts, on its own thread, once it has input.
    A `movable` worker changes to the packaged model that the game's reference belongs to.
    """

    def __init__(
        self,
        settings: Settings,
        scorer: AnyScorer,
        observer: Observer | None = None,
        on_demand: Mapping[Lane, Callable[[], AnyScorer]] | None = None,
        movable: bool = False,
    ) -> None:
        self.health, self.registry = Probes(), Registry()
        self.port = 0
        """The port of /metrics, /ready and /live, once they are served."""
        self._settings, self._scorer, self._stopping = settings, scorer, threading.Event()
        self._main = replace(self._runner(settings.lane, observer), movable=movable)
        self._others = [(self._runner(lane), load) for lane, load in (on_demand or {}).items()]

    def run(self) -> None:
        """Work until `stop`. Raises TapwatchError for what an operator can mend."""
        settings = self._settings
        listener = serve(settings.http_host, settings.http_port, self.health, self.registry)
        with claim(settings.state_dir), listener as self.port, explained("go on working"):
            log.info("starting", model=self._scorer.model, broker=settings.broker, port=self.port)
            metadata = prepare_topics(settings)
            if metadata.weaknesses:
                log.warning("losing a broker can lose records", topics=metadata.weaknesses)
            watch = Watch(
                settings, [name for name in metadata.ids if name not in metadata.unusable]
            )
            for health in self.health.lanes.values():
                health.watch = watch
            with ExitStack() as lanes:
                lanes.enter_context(alongside(lambda: watch.follow(self._stopping), self._stopping))
                for runner, load in self._others:
                    task = partial(runner.run_when_used, metadata, watch, load)
                    lanes.enter_context(alongside(task, self._stopping))
                self._main.run(metadata, watch, self._scorer)
        log.info("stopped")

    def stop(self) -> None:
        """Ask `run` to save its sessions and return. Any thread may call this."""
        self._stopping.set()

    def _runner(self, lane: Lane, observer: Observer | None = None) -> LaneRunner:
        health = self.health.lanes[lane] = Health(self._settings.stall_seconds)
        metrics = Metrics(self.registry, lane, health)
        return LaneRunner(self._settings.for_lane(lane), health, metrics, observer, self._stopping)
