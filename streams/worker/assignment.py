"""The partitions that this worker has been given: restoring them, and letting them go."""

import threading
import time
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from confluent_kafka import KafkaException

from detector.interface import Sessions
from streams.base.logs import log
from streams.kafka.fetches import Cursor
from streams.kafka.topics import TopicMetadata
from streams.settings import Settings
from streams.state.changelog import Changelog
from streams.state.folder import prune, store_path
from streams.state.store import StoreError, wipe
from streams.worker.partition import Partition

_RESTORES_AT_ONCE = 6


class Assignment:
    """Restores run on other threads, so that they hold up neither scoring nor a rebalance."""

    def __init__(self, settings: Settings, metadata: TopicMetadata) -> None:
        self.ready: dict[int, Partition] = {}
        self.cursors: dict[int, Cursor] = {}
        self.restoring: dict[int, Future[Changelog]] = {}
        self.restore_moved_at = 0.0
        self._settings, self._metadata = settings, metadata
        self._cancel, self._topic = threading.Event(), settings.changelog_topic
        self._log = log.bind(lane=settings.lane)

    def take(self, numbers: set[int]) -> None:
        prune(self._settings, numbers, self._metadata.tombstone_seconds[self._topic])
        self._cancel.clear()
        self.restore_moved_at = time.monotonic()
        pool = ThreadPoolExecutor(_RESTORES_AT_ONCE, "tapwatch-restore")
        self.restoring = {number: pool.submit(self._restore, number) for number in sorted(numbers)}
        pool.shutdown(wait=False)

    def adopt(self, slots: Sessions) -> None:
        """Start on the partitions that are restored. Raises whatever a restore died of."""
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

    def drop(self) -> None:
        """Let go of everything, and of whatever has not been committed."""
        self._cancel.set()
        self.cursors.clear()
        restored = [future.result() for future in self.restoring.values() if not future.exception()]
        changelogs = [*restored, *(partition.changelog for partition in self.ready.values())]
        self.restoring, self.ready = {}, {}
        with ThreadPoolExecutor(_RESTORES_AT_ONCE) as pool:
            pool.map(Changelog.close, changelogs)

    def _restore(self, number: int) -> Changelog:
        """Try again for as long as the broker is away, and once more if the store is damaged."""
        wiped = False
        while True:
            try:
                self._on_progress()
                return Changelog(self._settings, self._metadata, number, self._on_progress)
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

    def _on_progress(self) -> None:
        if self._cancel.is_set():
            raise CancelledError
        self.restore_moved_at = time.monotonic()
