"""What should be on the alert and reject topics, worked out from the input alone, and what is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np
from confluent_kafka import Message

from detector.interface import Uploads
from streams.kafka.reading import read_partition
from streams.messages import Alert, decode_alert
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.state import records
from streams.state.records import InForce
from streams.worker.decoding import decode, to_array

ROUNDING = 1e-3
"""Relative. Batches differ between the workers and the audit, and so the last digits of scores."""
FindHeads = Callable[[Mapping[str, int]], Heads]


class Input(NamedTuple):
    key: bytes | None
    value: bytes | None
    offset: int
    timestamp: int


class Look(NamedTuple):
    place: tuple[int, int, int, int]
    """The partition, the offset, the events seen and the pattern's version."""
    score: float


@dataclass
class Expected:
    """For each session and pattern, the looks that may raise its alert: one, but for rounding."""

    looks: dict[tuple[str, str], list[Look]] = field(default_factory=lambda: defaultdict(list))
    certain: set[tuple[str, str]] = field(default_factory=set)
    rejects: dict[tuple[int, int], bytes | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Tally:
    alerts: int
    rejects: int
    lost: int
    duplicated: int
    wrong: int


def audit(settings: Settings, partitions: int, scorer: AnyScorer, find: FindHeads) -> Tally:
    expected = Expected()
    for partition in range(partitions):
        _expect(expected, settings, partition, scorer, find)
    topics = settings.topics
    alerts = [decode_alert(each.value() or b"") for each in read_partition(settings, topics.alerts)]
    rejects = [(_source(each), each.value()) for each in read_partition(settings, topics.rejects)]
    return compare(expected, alerts, rejects)


def compare(
    expected: Expected,
    alerts: Sequence[Alert],
    rejects: Sequence[tuple[tuple[int, int], bytes | None]],
) -> Tally:
    seen: Counter[Hashable] = Counter((alert.session, alert.pattern) for alert in alerts)
    seen.update(source for source, _ in rejects)
    wrong = sum(not _is_right(alert, expected) for alert in alerts)
    wrong += sum(pair not in expected.rejects.items() for pair in rejects)
    lost = len({*expected.certain, *expected.rejects} - seen.keys())
    return Tally(len(alerts), len(rejects), lost, seen.total() - len(seen), wrong)


def _is_right(alert: Alert, expected: Expected) -> bool:
    place = (alert.partition, alert.offset, alert.events, alert.pattern_version)
    return any(
        look.place == place and abs(look.score - alert.score) <= _slack(look.score)
        for look in expected.looks.get((alert.session, alert.pattern), ())
    )


def _slack(score: float) -> float:
    return ROUNDING * max(1, abs(score))


def _source(reject: Message) -> tuple[int, int]:
    headers = dict(reject.headers() or ())
    return int(headers["partition"] or -1), int(headers["offset"] or -1)


def _expect(
    expected: Expected, settings: Settings, partition: int, scorer: AnyScorer, find: FindHeads
) -> None:
    """Score a partition in one pass, with no store, snapshot or expiry."""
    sessions = scorer.new_sessions()
    slots: dict[bytes | None, int] = defaultdict(sessions.open)
    for versions, inputs in _stretches(settings, partition):
        decoded, heads = decode(inputs, settings.lane), find(versions)
        expected.rejects |= {(partition, each.offset): each.value for each, *_ in decoded.rejects}
        uploads = Uploads(
            np.array([slots[record.key] for record in decoded.records], np.int64),
            np.array(decoded.counts, np.int64),
            np.array([bool(message.end) for message in decoded.messages], np.bool_),
            to_array(decoded.points, settings.lane),
        )
        looks = scorer.step(sessions, uploads, heads.heads, settings.budget)
        for (row, column), score in np.ndenumerate(looks.scores):
            record, pattern = decoded.records[looks.uploads[row]], looks.patterns[column]
            pair = ((record.key or b"").decode(), pattern)
            margin, slack = score - looks.thresholds[row, column], _slack(float(score))
            if pair not in expected.certain and margin > -slack:
                place = (partition, record.offset, int(looks.events[row]), heads.versions[pattern])
                expected.looks[pair].append(Look(place, float(score)))
                if margin > slack:
                    expected.certain.add(pair)


def _stretches(settings: Settings, partition: int) -> Iterator[tuple[dict[str, int], list[Input]]]:
    """The input, cut at the offsets where the workers recorded that other heads took force."""
    changes = [
        records.decode(message.value() or b"", InForce)
        for message in read_partition(settings, settings.changelog_topic, partition)
        if message.key() == records.HEADS
    ]
    inputs = [
        Input(each.key(), each.value(), each.offset() or 0, 0)
        for each in read_partition(settings, settings.input_topic, partition)
    ]

    def in_force(record: Input) -> dict[str, int]:
        return next((c.versions for c in reversed(changes) if c.offset <= record.offset), {})

    return ((versions, list(stretch)) for versions, stretch in groupby(inputs, in_force))
