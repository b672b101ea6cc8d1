"""One partition's durable state: taking it over, and committing to it."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice

from msgspec.structs import replace

from streams.base.logs import log
from streams.kafka.consumer import bounds
from streams.kafka.transactions import Record, Waiting, Writer
from streams.observer import Step
from streams.settings import Settings
from streams.state import records, repairs
from streams.state.records import Changes, Offsets, Stamp
from streams.state.recovery import LaneTopics, Restore, saved_offsets
from streams.state.store import Entries

_ASK_SECONDS = 5
_CHANGES_AT_ONCE = 2000


@dataclass(frozen=True)
class Checkpoint:
    """What one transaction writes."""

    outputs: Iterable[Record]
    changes: Changes
    """Both can be read many times."""
    offsets: Offsets
    expired_to: int


class Changelog:
    """Making one fences the partition's last owner and restores the store.

    `waiting` is called while it restores or waits for the broker, and `verify` before the store is
    touched. Either may raise to give up; `verify` must if `topics` no longer holds.
    """

    def __init__(
        self,
        settings: Settings,
        topics: LaneTopics,
        partition: int,
        waiting: Waiting,
        verify: Callable[[], None],
    ) -> None:
        self.partition, self._topic, self._waiting = partition, settings.changelog_topic, waiting
        self._log = log.bind(lane=settings.lane, partition=partition)
        name = f"{settings.input_topic}-{partition}"
        timeout = min(60, 4 * settings.group_timeout_seconds)
        with ExitStack() as undo:
            self._writer = undo.enter_context(closing(Writer(settings, name, waiting, timeout)))
            # Fence first: after that nobody else can add to the changelog, so its end is final.
            self._writer.fence()
            start, end = bounds(settings, self._topic, partition, _ASK_SECONDS)
            inputs = bounds(settings, settings.input_topic, partition, _ASK_SECONDS)
            verify()
            restore = Restore(settings, topics, partition, start, end, lambda: waiting(0))
            self.store = undo.enter_context(closing(restore.run()))
            self.moved = 0
            """How many open sessions have just lost their keys to new partitions."""
            self._take_over(topics, *inputs)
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
        changes = chain(checkpoint.changes, [(records.OFFSETS, offsets)])
        stamp = Stamp(self.offsets.changelog_id, offset + 1, time.time())
        self.store.apply(changes, stamp, checkpoint.expired_to)  # 4
        passed(self.partition, "stored")

    def rewind(self, offset: int) -> None:
        """Go on from an earlier offset, because the input has lost what came after it."""
        self._save(repairs.rewound(self.offsets, offset))

    def close(self) -> None:
        self._resources.close()

    def _take_over(self, topics: LaneTopics, first: int, end: int) -> None:
        """Fit the saved state to what has happened to the topics. The input is `first` to `end`."""
        ids = (topics.input.id, topics.changelog.id, topics.input.partitions)
        if (saved := saved_offsets(self.store)) is None:
            self.offsets = Offsets(first, first, 0, *ids)
            return
        if (stamp := self.store.stamp()) and stamp.changelog_id != topics.changelog.id:
            self._log.warning("the changelog was made anew, and is filled from the store")
            self._save_all(saved, self.store.entries())
        offsets = Offsets(saved.snapshot, saved.emitted, saved.clock, *ids, saved.base)
        if repairs.is_other_topic(saved, topics.input.id, end):
            self._log.error("the input topic was made anew, and is read from its start")
            offsets = repairs.rewound(offsets, first)
        elif saved.partitions < offsets.partitions and saved.partitions:
            self.moved = repairs.count_moved(self.store, saved.partitions, offsets.partitions)
            self._log.warning("the input has more partitions", moved_sessions=self.moved)
        if saved.clock > (now := int(time.time() * 1000)) + repairs.SKEW_MS:
            self._log.warning("partition time was in the future, and is set back")
            self._save_all(offsets, repairs.set_back(self.store, now))
            offsets = replace(offsets, clock=now)
        self.offsets = offsets
        if offsets != saved:
            self._save(offsets)

    def _save(self, offsets: Offsets, changes: Changes | None = None) -> None:
        self.commit(Checkpoint([], changes or [], offsets, 0), lambda *_: self._waiting(0))

    def _save_all(self, offsets: Offsets, changes: Entries) -> None:
        """Commit any number of changes, in transactions of a bounded size."""
        with closing(changes):  # A scan that stayed open would keep the store locked.
            while some := list(islice(changes, _CHANGES_AT_ONCE)):
                self._save(offsets, [*some])

    def _record(self, key: bytes, value: bytes | None) -> Record:
        return Record(self._topic, key, value, self.partition)
