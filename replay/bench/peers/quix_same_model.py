"""Our detector on Quix Streams, in micro-batches, with its sessions saved at each checkpoint.

Quix's state serves one key at a time, so a batch of many sessions has to be a sink. A sink writes
at least once, which spares this peer the transactions and the local store that the worker pays for.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from quixstreams.sinks import BaseSink

from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import ACTIONS, EVENT_TYPES, POINT
from replay.bench.peers.quix import run
from replay.bench.peers.shared import Arguments
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.settings import Connection

MICRO_BATCH = 10_000
"""In points. It fills in about a tenth of a second."""


class Detector(BaseSink):  # type: ignore[misc]
    def __init__(self, given: Arguments, producer: Any) -> None:
        super().__init__()
        connection = Connection(broker=given.broker, prefix=given.topic.partition(".")[0])
        self._scorer, self._producer, self._group = load_scorer(connection), producer, given.group
        with Publisher(connection, self._scorer) as publisher:
            self._heads = publisher.in_force().heads
        self._sessions = self._scorer.new_sessions()
        self._slots: dict[str, int] = defaultdict(self._sessions.open)
        self._alerted: dict[str, list[str]] = defaultdict(list)
        self._changed: set[str] = set()
        self._messages: list[tuple[str, int, bool]] = []
        self._rows: list[tuple[Any, ...]] = []

    def add(self, value: dict[str, Any], key: str, **_: Any) -> None:
        points = value.get("points", [value])
        self._messages.append((key, len(points), value.get("end", False)))
        self._rows += map(_row, points)
        if len(self._rows) >= MICRO_BATCH:
            self._judge()

    def flush(self) -> None:
        self._judge()
        while self._changed:
            slot = self._slots.get(key := self._changed.pop())
            state = None if slot is None else self._sessions.dump(slot)
            self._producer.produce(f"{self._group}.changelog", state, key)
        self._producer.flush()

    def _judge(self) -> None:
        if not self._messages:
            return
        keys, counts, ends = zip(*self._messages, strict=True)
        slots, points = np.array([self._slots[key] for key in keys]), np.array(self._rows, POINT)
        uploads = Uploads(slots, np.array(counts), np.array(ends), points)
        looks = self._scorer.step(self._sessions, uploads, self._heads, DEFAULT_BUDGET)
        for look, matches in looks.matches():
            seen = self._alerted[key := keys[looks.uploads[look]]]
            if (column := looks.new_alert(look, matches, seen)) is not None:
                seen.append(name := looks.patterns[column])
                alert = {"session": key, "pattern": name, "evidence": looks.evidence(look, column)}
                self._producer.produce(f"{self._group}.alerts", json.dumps(alert), key, partition=0)
        for upload in np.flatnonzero(uploads.ends):
            self._sessions.close(self._slots.pop(keys[upload]))
            self._alerted.pop(keys[upload], None)
        self._changed.update(keys)
        self._messages, self._rows = [], []


def _row(point: Mapping[str, Any]) -> tuple[Any, ...]:
    action, kind = (
        ACTIONS.get(point.get("action", ""), 0),
        EVENT_TYPES.get(point.get("type", ""), 0),
    )
    return point["t"], point["x"], point["y"], point.get("pointer", 0), 0, action, kind


if __name__ == "__main__":
    run(lambda app, touches: touches.sink(Detector(Arguments.given(), app.get_producer())))
