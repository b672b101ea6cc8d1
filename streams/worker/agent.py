"""The Faust application: a lane's agent on its input topic, fed whole fetches."""

import asyncio
import threading
import time
from collections.abc import AsyncIterable, Callable
from contextlib import suppress
from typing import Any, cast

import faust
from faust.tables import TableManager

from streams.base.logs import log
from streams.kafka.fetches import Fetch
from streams.kafka.transactions import WriterError
from streams.kafka.transport import Consumer, Transport
from streams.patterns.heads import Heads
from streams.settings import Settings
from streams.state.store import StoreError, wipe
from streams.worker.pipeline import Pipeline

_STOP_SECONDS, _PRUNE_SECONDS = 10, 3600
_REBUILD_SECONDS = 60
"""A store that fails again this soon has a cause that rebuilding will not cure."""


class _ConsumeOnly(faust.App.BootStrategy):  # type: ignore[valid-type,misc]
    enable_kafka_producer = False


class _NoTables(TableManager):
    async def sleep(self, *_: Any, **__: Any) -> None:
        """Faust would wait a second at every start, for tables to be declared."""


class _App(faust.App):
    BootStrategy = _ConsumeOnly


class Agent:
    """Runs until `stopping` is set, or fails in a way that it cannot mend. Faust would go on."""

    def __init__(
        self,
        settings: Settings,
        pipeline: Pipeline,
        heads: Callable[[], Heads],
        stopping: threading.Event,
    ) -> None:
        self._settings, self._pipeline = settings, pipeline
        self._heads, self._stopping = heads, stopping
        self._failure: BaseException | None = None
        self._rebuilt_at = -float("inf")

    async def run(self) -> None:
        app = self._app = self._build()
        starting = asyncio.create_task(app.start())
        try:
            while not (self._stopping.is_set() or self._failure or app.crashed):
                await asyncio.sleep(0.05)
                self._pipeline.assignment.prune(_PRUNE_SECONDS)
                if starting.done():
                    starting.result()
            if failure := self._failure or app.crash_reason:
                raise failure
            self._stopping.set()
            if offsets := self._recovering(self._pipeline.release):
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.wrap_future(self._consumer.report(offsets)), 2)
        finally:
            self._stopping.set()
            starting.cancel()
            await asyncio.wait([asyncio.create_task(app.stop())], timeout=_STOP_SECONDS)

    async def _score(self, fetches: AsyncIterable[Fetch]) -> None:
        async for fetch in fetches:
            self._attempt(self._pipeline.process, fetch, self._heads())
            self._consumer.wanted.set()

    async def _on_assigned(self, _app: object, /, *args: Any, **_: Any) -> None:
        (assigned,) = args
        self._attempt(self._pipeline.take, {tp.partition for tp in assigned})

    async def _on_revoked(self, _app: object, /, *_args: Any, **_: Any) -> None:
        self._attempt(self._pipeline.release)

    def _attempt(self, action: Callable[..., dict[int, int] | None], *arguments: Any) -> None:
        if self._failure or self._stopping.is_set():
            return
        try:
            if offsets := self._recovering(action, *arguments):
                self._consumer.report(offsets)
        except Exception as error:
            self._failure = error

    def _recovering(
        self, action: Callable[..., dict[int, int] | None], *arguments: Any
    ) -> dict[int, int] | None:
        """After a failed commit or store, start again from what has been committed.

        A writer cannot tell a successor from an outage that timed its transaction out, so the
        group is asked who owns the partitions.
        """
        try:
            return action(*arguments)
        except StoreError as error:
            if time.monotonic() - self._rebuilt_at < _REBUILD_SECONDS:
                raise
            log.error("rebuilding the store", lane=self._settings.lane, cause=str(error))
            self._rebuilt_at = time.monotonic()
            self._pipeline.drop()
            wipe(error.path)
        except WriterError as error:
            log.warning("commit failed", lane=self._settings.lane, cause=str(error))
            self._pipeline.drop()
        self._consumer.rejoin()
        return None

    @property
    def _consumer(self) -> Consumer:
        return cast(Consumer, self._app.consumer)

    def _build(self) -> faust.App:
        settings = self._settings
        app = _App(
            settings.group,
            loop=asyncio.get_running_loop(),
            datadir=settings.state_dir / f"faust-{settings.lane}",
            TableManager=_NoTables,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_buffer_maxsize=1,
            stream_wait_empty=False,
            stream_recovery_delay=0,
        )
        app.transport = Transport(app, settings, self._pipeline.assignment.cursors)
        topic = app.topic(settings.input_topic, acks=False, value_serializer="raw")
        app.agent(topic, name=settings.lane.value)(self._score)
        # Faust keeps these in its class, where a strong reference would outlive the worker.
        app.on_partitions_assigned.connect(self._on_assigned, weak=True)
        app.on_partitions_revoked.connect(self._on_revoked, weak=True)
        return app
