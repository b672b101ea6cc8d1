"""The partitions that this worker has been given: restoring them, and letting them go."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from confluent_kafka import KafkaError, KafkaException

from detector.interface import Sessions
from streams.base.logs import log
from streams.kafka.fetches import Cursor
from streams.kafka.metadata import Watch
from streams.kafka.transactions import WriterError
from streams.settings import Settings
from streams.state.changelog import Changelog
from streams.state.folder import prune, store_path
from streams.state.recovery import LaneTopics
from streams.state.store import StoreError, wipe
from streams.worker.health import Health
from streams.worker.partition import Partition

_RESTORES_AT_ONCE = 6
_SLOW_SECONDS = 5
"""A commit that has waited this long makes the worker unready, and no longer holds up a stop."""


class Assignment:
    """Restores run on other threads, so that they hold up neither scoring nor a rebalance."""

    def __init__(
        self,
        settings: Settings,
        watch: Watch,
        tombstone_seconds: float,
        health: Health,
        stopping: threading.Event,
    ) -> None:
        self.owned: set[int] = set()
        self.ready: dict[int, Partition] = {}
        self.cursors: dict[int, Cursor] = {}
        self.restoring: dict[int, Future[Changelog]] = {}
        self.restore_moved_at, self._pruned_at = 0.0, time.monotonic()
        self.topics: LaneTopics | None = None
        """As they were when the partitions were taken; None if either was missing."""
        self._settings, self._watch, self._tombstone_seconds = settings, watch, tombstone_seconds
        self._health, self._stopping, self._cancel = health, stopping, threading.Event()
        self._log = log.bind(lane=settings.lane)

    @property
    def unserved(self) -> set[int]:
        """The partitions that must wait until the input and the changelog both have them."""
        return self.owned - self.ready.keys() - self.restoring.keys()

    @property
    def topics_changed(self) -> bool:
        return self._current() != self.topics

    @property
    def changelog_gone(self) -> bool:
        now = self._watch.topics.get(self._settings.changelog_topic)
        return not (now and self.topics and now.id == self.topics.changelog.id)

    def take(self, numbers: set[int]) -> None:
        self._cancel.clear()
        self.owned, self.topics, self.restore_moved_at = numbers, self._current(), time.monotonic()
        self.prune(0)
        if topics := self.topics:
            both = min(topics.input.partitions, topics.changelog.partitions)
            served = [number for number in sorted(numbers) if number < both]
            pool = ThreadPoolExecutor(_RESTORES_AT_ONCE, "tapwatch-restore")
            self.restoring = {n: pool.submit(self._restore, topics, n) for n in served}
            pool.shutdown(wait=False)
            if topics.input.partitions != topics.changelog.partitions:
                self._log.error(
                    "the numbers of partitions differ; run `tapwatch topics create`",
                    input=topics.input.partitions,
                    changelog=topics.changelog.partitions,
                )

    def prune(self, seconds: float) -> None:
        """Delete the old stores of partitions that have moved away, at most once in `seconds`."""
        if (now := time.monotonic()) - self._pruned_at >= seconds:
            self._pruned_at = now
            prune(self._settings, self.owned, self._tombstone_seconds)

    def adopt(self, slots: Sessions) -> Iterator[Partition]:
        """Start on the partitions that are restored, and yield them. Raises what a restore did."""
        for number in [number for number, future in self.restoring.items() if future.done()]:
            changelog = self.restoring.pop(number).result()
            try:
                self.ready[number] = Partition(self._settings, changelog, slots)
            except BaseException:
                changelog.close()
                raise
            self.cursors[number] = Cursor(changelog.offsets.snapshot)
            saved = changelog.offsets
            self._log.info(
                "restored", partition=number, snapshot=saved.snapshot, emitted=saved.emitted
            )
            yield self.ready[number]

    def drop(self) -> None:
        """Let go of everything, and of whatever has not been committed."""
        self._cancel.set()
        self.cursors.clear()
        restored = [future.result() for future in self.restoring.values() if not future.exception()]
        changelogs = [*restored, *(partition.changelog for partition in self.ready.values())]
        self.owned, self.restoring, self.ready = set(), {}, {}
        with ThreadPoolExecutor(_RESTORES_AT_ONCE) as pool:
            pool.map(Changelog.close, changelogs)

    def _current(self) -> LaneTopics | None:
        names = (self._settings.input_topic, self._settings.changelog_topic)
        source, changelog = map(self._watch.topics.get, names)
        if source is None or changelog is None:
            return None
        return LaneTopics(source, changelog, self._tombstone_seconds)

    def _restore(self, topics: LaneTopics, number: int) -> Changelog:
        """Try again for as long as the broker is away, and once more if the store is damaged."""
        wiped = False
        while True:
            try:
                self._waiting(0)
                return Changelog(self._settings, topics, number, self._waiting, self._verify)
            except StoreError as error:
                if wiped:
                    raise
                self._log.warning("rebuilding the store", partition=number, cause=str(error))
                wipe(store_path(self._settings, number))
                wiped = True
            except KafkaException as error:
                cause = error.args[0]
                if cause.fatal() or "AUTHORIZATION" in cause.name():
                    raise
                self._log.warning(
                    "restore failed, trying again", partition=number, cause=cause.str()
                )
                self._cancel.wait(1)

    def _verify(self) -> None:
        """Offsets that were read from a new topic would make a good store look damaged."""
        if not self._watch.confirm(0) or self.topics_changed:
            raise KafkaException(KafkaError(KafkaError._OUTDATED, "the topics may have changed"))

    def _waiting(self, seconds: float) -> None:
        """Restores and commits call this, from their own threads."""
        slow = seconds >= _SLOW_SECONDS
        if self._cancel.is_set() or (slow and self._stopping.is_set()):
            raise WriterError("the partition was let go")
        if seconds and self.changelog_gone:
            raise WriterError("the changelog was deleted")
        self.restore_moved_at = time.monotonic()
        if slow:
            self._health.commit_waits()
