"""The messages that one step of the detector takes, with the sessions that they belong to."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detector.interface import Uploads
from detector.points import POINT
from streams.kafka.fetches import Fetched
from streams.state.records import Session
from streams.worker.partition import Partition


class Expiry(NamedTuple):
    """Stands for the message that would have ended a session."""

    key: bytes
    offset: int
    timestamp: int
    value: None = None


@dataclass
class Batch:
    """Uploads from any number of partitions. All lists but `ends` and `points` are [uploads]."""

    partitions: list[Partition] = field(default_factory=list)
    records: list[Fetched] = field(default_factory=list)
    sessions: list[Session] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    points: list[memoryview] = field(default_factory=list)

    def uploads(self) -> Uploads:
        ends = np.zeros(len(self.slots), np.bool_)
        ends[self.ends] = True
        slots, counts = np.array(self.slots, np.int64), np.array(self.counts, np.int64)
        return Uploads(slots, counts, ends, np.frombuffer(bytearray().join(self.points), POINT))

    def name(self, upload: int) -> str:
        return (self.records[upload].key or b"").decode(errors="backslashreplace")
