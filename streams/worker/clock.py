"""Partition time, which decides when sessions expire."""

from collections.abc import Iterator, Sequence

from streams.kafka.fetches import Fetched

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

    def cut(self, *parts: Sequence[Fetched]) -> Iterator[tuple[int, Sequence[Fetched]]]:
        """Split each part into stretches that have one partition time, and yield both.

        The time at which a session expires then depends on the topic, not on how it was fetched.
        """
        now = self.now
        for part in filter(None, parts):
            times, start = [record.timestamp for record in part], 0
            if max(times) >= now + self._tick:
                for index, stamp in enumerate(times):
                    if stamp >= now + self._tick:
                        if index > start:
                            yield now, part[start:index]
                        now, start = self._floor(stamp), index
            yield now, part[start:]

    def when_idle(self, until: int) -> int:
        """Partition time, given that nothing has arrived `until` then. It trails by one step."""
        return max(self.now, self._floor(until) - self._tick)

    def _floor(self, stamp: int) -> int:
        return stamp - stamp % self._tick
