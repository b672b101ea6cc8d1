"""Faust's aiokafka driver, changed to hand an agent whole fetches and to leave offsets to it.

Every private name of Faust and aiokafka that Tapwatch uses is in this file or in `batches.py`.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage, Message

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.kafka.batches import BatchConsumer
from streams.kafka.clients import aiokafka_options, fetch_wait_ms
from streams.kafka.columns import Piece, Records
from streams.kafka.fetches import Cursor, Fetch, Run
from streams.settings import Settings

_IDLE_MS, _TOP_UP_MS = 100, 10
_PACE_SECONDS = 0.02
"""A worker that keeps up fetches no more often, as every batch has a fixed cost."""
_MOST_BYTES = 4 * 2**20
"""This bounds a fetch once it is unpacked."""
_METADATA_MS = 5000
"""The group's leader shares out new partitions once it has seen them."""


class Transport(driver.Transport):
    def __init__(self, app: Any, settings: Settings, cursors: Mapping[int, Cursor]) -> None:
        super().__init__(app.conf.broker_consumer, app)
        self.settings, self.cursors = settings, cursors

    def create_consumer(self, callback: Any, **options: Any) -> "Consumer":
        return Consumer(self, callback=callback, loop=self.loop, **options)


class Consumer(driver.Consumer):
    _thread: "_Thread"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.wanted = asyncio.Event()
        """The agent sets it when it is done with a fetch. An earlier fetch would go stale."""

    def _new_consumer_thread(self) -> "_Thread":
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        """Yield one message whose value is a `Fetch`, also when nothing has arrived."""
        if not self.flow_active:
            await self.wait(self.can_resume_flow)  # type: ignore[arg-type]
        with suppress(TimeoutError):  # Faust may have dropped the last one.
            await asyncio.wait_for(self.wanted.wait(), _IDLE_MS / 1000)
        self.wanted.clear()
        fetch = await self._thread.call_thread(self._thread.fetch)
        if self.flow_active and (tp := next(iter(self.assignment()), None)):
            generation = self.app.consumer_generation_id
            fields = (*tp, 0, 0, 0, None, None, fetch, None, 1, 1)
            yield tp, ConsumerMessage(*fields, tp=tp, generation_id=generation)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """The group's offsets are only for lag monitors. Cursors say where to read."""
        return {}

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's watchdog expects acks. `Health` watches progress instead."""

    def report(self, offsets: Mapping[int, int]) -> Future[None]:
        """Commit the group's offsets in the background."""
        thread = self._thread
        return asyncio.run_coroutine_threadsafe(thread.report(offsets), thread.thread_loop)

    def rejoin(self) -> None:
        """Ask the group anew which partitions are this worker's."""
        coordinator = self._thread._ensure_consumer()._coordinator
        self._thread.thread_loop.call_soon_threadsafe(coordinator.request_rejoin)


class _Thread(driver.AIOKafkaConsumerThread):
    transport: Transport
    _due = 0.0

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        settings = self.transport.settings
        timeout_ms = int(settings.group_timeout_seconds * 1000)
        # It keeps the last assignment on its class, so each lane needs a class of its own.
        assignor = type("Assignor", (StickyPartitionAssignor,), {})
        return BatchConsumer(
            **aiokafka_options(settings),
            client_id="tapwatch",
            group_id=settings.group,
            partition_assignment_strategy=[assignor],
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            metadata_max_age_ms=_METADATA_MS,
            fetch_max_wait_ms=fetch_wait_ms(settings),
            fetch_max_bytes=_MOST_BYTES,
            session_timeout_ms=timeout_ms,
            heartbeat_interval_ms=min(1000, timeout_ms // 4),
            rebalance_timeout_ms=2 * timeout_ms,
            request_timeout_ms=max(40_000, 3 * timeout_ms),
        )

    async def report(self, offsets: Mapping[int, int]) -> None:
        topic = self.transport.settings.input_topic
        try:
            named = {TopicPartition(topic, number): offset for number, offset in offsets.items()}
            await self._ensure_consumer().commit(named)
        except errors.KafkaError as error:
            log.debug("group offsets not committed", cause=repr(error))

    async def fetch(self) -> Fetch:
        await asyncio.sleep(self._due - time.monotonic())
        consumer = self._ensure_consumer()
        subscription = consumer._subscription.subscription
        if not (assignment := subscription and subscription.assignment):
            await asyncio.sleep(_IDLE_MS / 1000)
            return Fetch({})
        runs = self._steer(assignment)
        aged_out = await self._drain(runs)
        if not assignment.active:  # A rebalance came between, and these may be from any offset.
            return Fetch({})
        for tp, run in runs.items():
            _measure(run, assignment.state_value(tp))
            if aged_out.get(tp) == run.start:
                with suppress(errors.KafkaError):  # The next fetch will ask again.
                    await self._locate(tp, run)
            run.cursor.offset = run.end
        if any(run.records for run in runs.values()) and not any(r.lag for r in runs.values()):
            self._due = time.monotonic() + _PACE_SECONDS
        return Fetch({tp.partition: run for tp, run in runs.items()})

    def _steer(self, assignment: Any) -> dict[TopicPartition, Run]:
        """Put each partition at its cursor, and pause those that have none."""
        consumer, runs = self._ensure_consumer(), {}
        for tp in assignment.tps:
            state, cursor = assignment.state_value(tp), self.transport.cursors.get(tp.partition)
            offset = cursor.offset if cursor else 0
            if not state.has_valid_position or state.position != offset:
                consumer.seek(tp, offset)
            if cursor:
                runs[tp] = Run(cursor, offset, offset)
            (state.resume if cursor else state.pause)()
        return runs

    async def _drain(self, runs: Mapping[TopicPartition, Run]) -> dict[TopicPartition, int]:
        """Fill the runs from what has been fetched. Returns any offsets that are out of range.

        What aiokafka holds is as old as the last drain, so one more answer is waited for.
        """
        consumer, size = self._ensure_consumer(), 0
        pieces: dict[TopicPartition, list[Piece]] = defaultdict(list)
        wait, topped_up = _IDLE_MS, False
        try:
            while size < _MOST_BYTES:
                if chunk := await consumer.getmany(timeout_ms=wait, max_records=1):
                    wait = 0
                elif wait or topped_up:
                    break
                else:
                    wait, topped_up = _TOP_UP_MS, True
                for tp, (first,) in chunk.items():
                    more = [first, *consumer.more(tp, _MOST_BYTES - size - first.weight)]
                    pieces[tp] += more
                    size += sum(piece.weight for piece in more)
        except errors.OffsetOutOfRangeError as error:
            return dict(error.args[0])
        except errors.KafkaError as error:
            if not error.retriable and not isinstance(error, errors.NoOffsetForPartitionError):
                topic = self.transport.settings.input_topic
                raise TapwatchError(f"cannot read {topic}: {error}") from error
        finally:
            for tp in pieces.keys() & runs.keys():
                runs[tp].records = Records.join(pieces[tp], runs[tp].start)
        return {}

    async def _locate(self, tp: TopicPartition, run: Run) -> None:
        """Find out on which side of the partition a run's start lies."""
        consumer = self._ensure_consumer()
        first = (await consumer.beginning_offsets([tp]))[tp]
        if first > run.start:
            run.end, run.aged_out = first, True
        elif (end := (await consumer.end_offsets([tp]))[tp]) < run.start:
            run.ends_at = end


def _measure(run: Run, state: Any) -> None:
    run.end = state.position
    if state.lso is not None:
        run.lag = max(0, state.lso - run.end)
        run.undecided = max(0, state.highwater - max(state.lso, run.end))
        run.idle_at = state.timestamp if run.end >= state.highwater else 0
