"""Partition time, which decides when sessions expire."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streams.kafka.columns import Records
from streams.state.repairs import SKEW_MS

_TICKS = 60
"""Partition time moves in steps of this share of a session's timeout, and of a second at least."""


class Clock:
    """`now` is in milliseconds. It follows the timestamps of the input, so a replay repeats it."""

    def __init__(self, session_seconds: float, now: int) -> None:
        self.now = now
        self._timeout = int(session_seconds * 1000)
        self._tick = max(1000, self._timeout // _TICKS)

    @property
    def expired_before(self) -> int:
        """A session that was last seen before this time has ended."""
        return self.now - self._timeout - self._tick + 1

    def cut(self, *parts: Records) -> Iterator[tuple[int, Records]]:
        """Split each part into stretches that have one partition time, and yield both.

        The time at which a session expires then depends on the topic, not on how it was fetched.
        """
        now = self.now
        for part in filter(None, parts):
            if part.table["timestamp"].max() > (wall := int(time.time() * 1000)) + SKEW_MS:
                part = _restamped(part, now or wall, wall + SKEW_MS)
            latest, start = np.maximum.accumulate(part.table["timestamp"]), 0
            while (index := int(latest.searchsorted(now + self._tick))) < len(part):
                if index > start:
                    yield now, part[start:index]
                now, start = self._floor(int(latest[index])), index
            yield now, part[start:]

    def when_idle(self, until: int) -> int:
        """Partition time, given that nothing has arrived `until` then. It trails by one step."""
        return max(self.now, self._floor(until) - self._tick)

    def _floor(self, stamp: int) -> int:
        return stamp - stamp % self._tick


def _restamped(records: Records, last: int, limit: int) -> Records:
    """A record stamped past `limit` takes the time of the one before it.

    Believing it would end every open session, and then stop expiry until that time had come.
    """
    table = records.table.copy()
    times = np.append(last, table["timestamp"])
    believed = np.maximum.accumulate(np.arange(len(times)) * (times <= limit))
    table["timestamp"] = times[believed[1:]]
    return replace(records, table=table)
