"""Checking every topic and the database against what was sent and published."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec
from confluent_kafka import Message

from replay.chaos.comparing import Tally
from replay.chaos.expecting import Expectation
from replay.chaos.timeline import Arrival, Event, Session, arrivals, events
from replay.chaos.updates import Update, heads_at
from replay.playback.traffic import Sent
from streams.history.findings import find, whole_alerts
from streams.history.summary import SessionFacts, decode_summary
from streams.indexer.access import open_history
from streams.kafka.consumer import read_partition
from streams.kafka.lookup import count_partitions
from streams.messages import decode_alert
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.state import records
from streams.state.records import InForce


def audit(
    settings: Settings, scorer: AnyScorer, sent: Sequence[Sent], updates: list[Update]
) -> Tally:
    topics, tally = settings.topics, Tally()
    arrived = arrivals(settings, count_partitions(settings, settings.input_topic), sent)
    written = [*_read(settings, topics.alerts), *_read(settings, topics.shadow)]
    expected = Expectation(settings, scorer, [decode_alert(m.value() or b"") for m in written])
    sessions: list[Session] = []
    for partition, placed in enumerate(arrived):
        happened = list(events(partition, placed, settings.session_seconds))
        sessions += [event.session for event in happened if event.end]
        for heads, stretch in _stretches(settings, partition, happened, updates):
            expected.advance(stretch, heads)
    alerts = {
        name: fields | {"topic": topics.shadow if fields["shadow"] else topics.alerts}
        for name, fields in expected.alerts.items()
    }
    alerts = {name: fields | {"key": fields["session"].encode()} for name, fields in alerts.items()}
    tally.compare("alert", alerts, map(_alert, written))
    rejects = _read(settings, topics.rejects)
    tally.compare("reject", _rejects(settings, arrived), map(_reject, rejects))
    _check_history(tally, settings, sessions, expected.alerts)
    tally.checked["expiry"] = sum(session.expired for session in sessions)
    tally.checked["alert in shadow"] = sum(bool(fields["shadow"]) for fields in alerts.values())
    return tally


def _check_history(
    tally: Tally, settings: Settings, sessions: list[Session], alerts: dict[str, Any]
) -> None:
    expected = {
        (each.key, each.first): [each.partition, each.last, each.player, each.segment, each.points]
        for each in sessions
    }
    summaries = [
        decode_summary(m.value() or b"") for m in _read(settings, settings.topics.sessions)
    ]
    tally.compare("summary", expected, (_facts(each) for each in summaries if each.ended))
    with open_history(settings) as history:
        tally.compare("stored session", expected, map(_facts, history.sessions()))
        with history.database.read() as db:
            stored = list(whole_alerts(db, find(db)))
        fields = ((alert.id, json.loads(msgspec.json.encode(alert))) for alert in stored)
        tally.compare("stored alert", alerts, fields)


def _stretches(
    settings: Settings, partition: int, happened: list[Event], updates: list[Update]
) -> Iterator[tuple[Heads, list[Event]]]:
    """Cut a partition's events wherever other heads take force."""
    claims = [
        records.decode(message.value() or b"", InForce)
        for message in read_partition(settings, settings.changelog_topic, partition)
        if message.key() == records.HEADS
    ]

    def heads_of(event: Event) -> Heads:
        if event.points is None:
            earlier = (claim for claim in reversed(claims) if claim.clock < event.time)
        else:
            earlier = (claim for claim in reversed(claims) if claim.offset <= event.offset)
        return heads_at(updates, event.time, next(earlier, None))

    for _, group in groupby(happened, lambda event: id(heads_of(event))):
        stretch = list(group)
        yield heads_of(stretch[0]), stretch


def _read(settings: Settings, topic: str) -> list[Message]:
    partitions = range(count_partitions(settings, topic))
    return [message for each in partitions for message in read_partition(settings, topic, each)]


def _alert(message: Message) -> tuple[str, dict[str, Any]]:
    fields = json.loads(message.value() or b"")
    return fields["id"], fields | {"topic": message.topic(), "key": message.key()}


def _rejects(settings: Settings, arrived: list[list[Arrival]]) -> dict[tuple[int, int], Any]:
    topic = settings.input_topic.encode()
    return {
        (partition, offset): [sent.key, sent.value, b"not_json", b"%d" % len(sent.value), topic]
        for partition, placed in enumerate(arrived)
        for sent, offset, _ in placed
        if sent.points is None
    }


def _reject(message: Message) -> tuple[tuple[int, int], list[Any]]:
    headers = dict(message.headers() or ())
    source = int(headers["partition"] or -1), int(headers["offset"] or -1)
    return source, [
        message.key(),
        message.value(),
        *map(headers.get, ("reason", "length", "topic")),
    ]


def _facts(each: SessionFacts) -> tuple[tuple[bytes, int], list[Any]]:
    points = each.points if each.ended else None
    return (each.key, each.first), [each.partition, each.last, each.player, each.segment, points]
