"""What the peers have in common: their arguments, and how they time themselves."""

import re
import sys
import time
from typing import NamedTuple, Self

MEASURED = re.compile(r"measured (\d+) points per CPU-second")


class Arguments(NamedTuple):
    broker: str
    topic: str
    group: str
    folder: str
    points: int
    skipped: int
    """How many of the points are the warm-up."""
    commit_seconds: float

    @classmethod
    def given(cls) -> Self:
        broker, topic, group, folder, points, skipped, seconds = sys.argv[1:]
        return cls(broker, topic, group, folder, int(points), int(skipped), float(seconds))


class Meter:
    def __init__(self, given: Arguments) -> None:
        self._given, self._seen, self._seen_at_start, self._cpu_at_start = given, 0, 0, 0.0

    def count(self, points: int) -> bool:
        """Returns whether these were the last."""
        self._seen += points
        if not self._seen_at_start and self._seen >= self._given.skipped:
            self._seen_at_start, self._cpu_at_start = self._seen, time.process_time()
        return self._seen >= self._given.points

    def report(self) -> None:
        rate = (self._seen - self._seen_at_start) / (time.process_time() - self._cpu_at_start)
        print(f"measured {rate:.0f} points per CPU-second")
