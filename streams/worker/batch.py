"""The messages that one step of the detector takes, with the sessions that they belong to."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from detector.interface import Uploads
from detector.points import OPAQUE_POINT, POINT
from streams.state.records import Session
from streams.state.table import Admitted
from streams.worker.input.decoder import Decoded
from streams.worker.partition import Partition


class Stretch(NamedTuple):
    """Messages of one partition that have one partition time."""

    partition: Partition
    decoded: Decoded
    admitted: Admitted


class Arrival(NamedTuple):
    """An upload's session, with the offset and the time of its message."""

    partition: Partition
    key: bytes
    session: Session
    slot: int
    offset: int
    time: int

    @property
    def name(self) -> str:
        return self.key.decode(errors="backslashreplace")


@dataclass(frozen=True)
class Batch:
    """Uploads from any number of partitions. Few of them ever need to be an `Arrival`."""

    uploads: Uploads
    entered: Sequence[int]
    """The uploads that began a visit."""
    _arrival: Callable[[int], Arrival]

    @classmethod
    def of(cls, stretches: Sequence[Stretch]) -> Self:
        starts = [0, *accumulate(len(each.decoded.records) for each in stretches)]
        points = np.concatenate([each.decoded.points.view(OPAQUE_POINT) for each in stretches])
        uploads = Uploads(
            np.concatenate([each.admitted.slots for each in stretches]),
            np.concatenate([each.decoded.counts for each in stretches]),
            np.concatenate([each.decoded.ends for each in stretches]),
            points.view(POINT),
        )

        def arrival(upload: int) -> Arrival:
            which = bisect_right(starts, upload) - 1
            (partition, decoded, admitted), i = stretches[which], upload - starts[which]
            key, session = partition.table.visitor(admitted.numbers.item(i))
            offset, time = decoded.records.table.item(i)[:2]
            return Arrival(partition, key, session, admitted.slots.item(i), offset, time)

        pairs = zip(starts, stretches, strict=False)
        entered = [start + i for start, each in pairs for i in each.admitted.entered]
        return cls(uploads, entered, arrival)

    @classmethod
    def of_expired(
        cls, partition: Partition, expired: Sequence[tuple[bytes, Session]], now: int
    ) -> Self:
        """An empty upload stands for the message that would have ended each open session."""
        arrivals = [
            Arrival(partition, key, session, session.state, session.last, now)
            for key, session in expired
            if isinstance(session.state, int)
        ]
        slots = np.array([each.slot for each in arrivals], np.int64)
        uploads = Uploads(slots, 0 * slots, np.ones(len(slots), np.bool_), np.empty(0, POINT))
        return cls(uploads, (), arrivals.__getitem__)

    def arrivals(self, uploads: Sequence[int] | NDArray[np.int64]) -> list[Arrival]:
        return list(map(self._arrival, np.asarray(uploads).tolist()))
