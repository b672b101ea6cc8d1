"""What a partition will write in its next transaction."""

import math
import time

import msgspec

from streams.alerts.clearing import record_of
from streams.kafka.transactions import Record
from streams.messages import Alert
from streams.settings import Settings
from streams.state import records
from streams.state.records import Change
from streams.worker.input.decoder import Reject
from streams.worker.spool import Spool

REJECT_BYTES = 64 * 1024
_SUMMARY_SECONDS = 1
"""A commit holds up scoring, so summaries wait this long to share one with other records."""


class WriteBuffer:
    """`outputs` go to the topics that others read, and `changes` go to the changelog."""

    def __init__(self, settings: Settings, partition: int) -> None:
        self.outputs = Spool[Record](settings.state_dir)
        self.changes = Spool[Change](settings.state_dir)
        self._topics, self._settings, self._partition = settings.topics, settings, partition
        self._summaries, self._summaries_due = 0, math.inf

    @property
    def due(self) -> bool:
        return len(self.outputs) > self._summaries or time.monotonic() >= self._summaries_due

    def save(self, key: bytes, value: msgspec.Struct | None) -> None:
        """None deletes the key."""
        self.changes.append(Change(key, None if value is None else records.encode(value)))

    def alert(self, key: bytes, alert: Alert) -> None:
        self.outputs.append(record_of(self._topics, alert, key))

    def summary(self, key: bytes, value: bytes) -> None:
        self.outputs.append(Record(self._topics.sessions, key, value))
        self._summaries += 1
        self._summaries_due = min(self._summaries_due, time.monotonic() + _SUMMARY_SECONDS)

    def report_segments(self, report: bytes) -> None:
        key = f"{self._settings.lane}/{self._partition}".encode()
        self.outputs.append(Record(self._topics.segments, key, report, 0))

    def reject(self, reject: Reject) -> None:
        (key, value, offset, _), length, reason, detail = reject
        headers = {
            "reason": reason,
            "detail": detail.encode(errors="replace"),
            "length": str(length),
            "topic": self._settings.input_topic,
            "partition": str(self._partition),
            "offset": str(offset),
        }
        key, value = key and key[:REJECT_BYTES], value and value[:REJECT_BYTES]
        self.outputs.append(Record(self._topics.rejects, key, value, headers=headers))

    def take(self) -> tuple[Spool[Record], Spool[Change]]:
        taken = self.outputs, self.changes
        folder = self._settings.state_dir
        self.outputs, self.changes = Spool(folder), Spool(folder)
        self._summaries, self._summaries_due = 0, math.inf
        return taken
