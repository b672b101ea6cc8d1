"""What the peers have in common: their arguments, the start of timing, and our detector."""

import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import ACTIONS, EVENT_TYPES, POINT

STARTED = re.compile(r"first message at ([\d.]+) CPU-seconds")


class Arguments(NamedTuple):
    broker: str
    prefix: str
    group: str
    folder: str


def arguments() -> Arguments:
    return Arguments(*sys.argv[1:])


@cache
def mark_start() -> None:
    print(f"first message at {time.process_time():.3f} CPU-seconds", flush=True)


class Detector:
    """The shipped model with the game's heads, for one session at a time."""

    def __init__(self, broker: str, prefix: str) -> None:
        from streams.patterns.publisher import Publisher
        from streams.patterns.scorers import load_scorer
        from streams.settings import Connection

        connection = Connection(broker=broker, prefix=prefix)
        self._scorer = load_scorer(connection)
        with Publisher(connection, self._scorer) as publisher:
            self._heads = publisher.in_force().heads
        self.sessions = self._scorer.new_sessions()
        list(self.judge("", self.sessions.open(), [], True, []))  # Load the kernels.

    def judge(
        self, key: str, slot: int, points: Sequence[Mapping[str, Any]], end: bool, seen: list[str]
    ) -> Iterator[dict[str, Any]]:
        """Yield the alerts for patterns that are not in `seen`, and add them to it."""
        array = np.array([_row(point) for point in points], POINT)
        uploads = Uploads.of([array], [slot], end)
        looks = self._scorer.step(self.sessions, uploads, self._heads, DEFAULT_BUDGET)
        for look, matches in looks.matches():
            if (column := looks.new_alert(look, matches, seen)) is not None:
                seen.append(pattern := looks.patterns[column])
                yield {"session": key, "pattern": pattern, "evidence": looks.evidence(look, column)}


def _row(point: Mapping[str, Any]) -> tuple[Any, ...]:
    action, kind = (
        ACTIONS.get(point.get("action", ""), 0),
        EVENT_TYPES.get(point.get("type", ""), 0),
    )
    return point["t"], point["x"], point["y"], point.get("pointer", 0), 0, action, kind
