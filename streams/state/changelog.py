"""One partition's durable state: restoring it, and committing to it."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from streams.base.logs import log
from streams.kafka.reading import Reader, bounds
from streams.kafka.topics import TopicMetadata
from streams.kafka.transactions import Record, Writer
from streams.observer import Step
from streams.settings import Settings
from streams.state import records
from streams.state.folder import store_path
from streams.state.records import Changes, Offsets, Stamp
from streams.state.store import Store, StoreError, wipe


@dataclass(frozen=True)
class Checkpoint:
    """What one transaction writes."""

    outputs: Sequence[Record]
    changes: Changes
    offsets: Offsets
    expired_to: int


class Changelog:
    """Making one fences the partition's last owner and restores the store.

    `on_progress` is called while restoring, and may raise to give up: what has been read by then
    is kept, so the next attempt goes on from there.
    """

    def __init__(
        self,
        settings: Settings,
        metadata: TopicMetadata,
        partition: int,
        on_progress: Callable[[], None],
    ) -> None:
        self._settings, self._metadata, self.partition = settings, metadata, partition
        self._topic = settings.changelog_topic
        with ExitStack() as undo:
            name = f"{settings.input_topic}-{partition}"
            self._writer = undo.enter_context(closing(Writer(settings, name)))
            # Fence first: after that nobody else can add to the changelog, so its end is final.
            self._writer.fence()
            start, end = bounds(settings, self._topic, partition)
            self.store, stamp = self._open_store(start, end)
            undo.callback(self.store.close)
            self._read(stamp, end, on_progress)
            self.offsets = self._saved_offsets()
            self._resources = undo.pop_all()

    def commit(self, checkpoint: Checkpoint, passed: Callable[[int, Step], None]) -> None:
        """Steps 1 to 3 happen all or not at all. A crash before 4 leaves the store behind."""
        offsets = records.encode(checkpoint.offsets)

        def write() -> None:
            if checkpoint.outputs:
                self._writer.send(checkpoint.outputs)  # 1
                passed(self.partition, "outputs")
            self._writer.send(self._record(*change) for change in checkpoint.changes)  # 2
            self._writer.send([self._record(records.OFFSETS, offsets)], tracked=True)
            passed(self.partition, "changelog")

        offset = self._writer.commit(write)  # 3
        self.offsets = checkpoint.offsets
        passed(self.partition, "committed")
        changes = [*checkpoint.changes, (records.OFFSETS, offsets)]
        self.store.apply(changes, self._stamp(offset + 1), checkpoint.expired_to)  # 4
        passed(self.partition, "stored")

    def close(self) -> None:
        self._resources.close()

    def _record(self, key: bytes, value: bytes | None) -> Record:
        return Record(self._topic, key, value, self.partition)

    def _stamp(self, offset: int) -> Stamp:
        return Stamp(self._metadata.ids[self._topic], offset, time.time())

    def _open_store(self, start: int, end: int) -> tuple[Store, Stamp]:
        path = store_path(self._settings, self.partition)
        if path.exists():
            try:
                with ExitStack() as undo:
                    store = undo.enter_context(closing(Store(path)))
                    stamp = store.stamp()
                    cause = self._distrust(stamp, start, end) if stamp else "it has no stamp"
                    if stamp and not cause:
                        undo.pop_all()
                        return store, stamp
            except StoreError as error:
                cause = str(error)
            log.warning("rebuilding the store", store=path.name, cause=cause)
            wipe(path)
        store, stamp = Store(path), self._stamp(start)
        store.apply([], stamp)
        return store, stamp

    def _distrust(self, stamp: Stamp, start: int, end: int) -> str | None:
        if stamp.changelog_id != self._metadata.ids[self._topic]:
            return "it is from another cluster, or the changelog was made anew"
        if not start <= stamp.offset <= end:
            return f"it is at offset {stamp.offset}, and the changelog has {start} to {end}"
        if time.time() - stamp.time > self._metadata.tombstone_seconds[self._topic]:
            return "it is older than delete.retention.ms, so it may have missed deletions"
        return None

    def _read(self, stamp: Stamp, end: int, on_progress: Callable[[], None]) -> None:
        if stamp.offset >= end:
            return
        with closing(Reader(self._settings, self._topic, {self.partition: stamp.offset})) as reader:
            for messages in reader.read_to({self.partition: end}):
                if messages:
                    stamp.offset = reader.positions[self.partition]
                    self.store.apply([(m.key() or b"", m.value()) for m in messages], stamp)
                on_progress()

    def _saved_offsets(self) -> Offsets:
        if value := self.store.get(records.OFFSETS):
            return records.decode(value, Offsets)
        start, _ = bounds(self._settings, self._settings.input_topic, self.partition)
        return Offsets(start, start)
