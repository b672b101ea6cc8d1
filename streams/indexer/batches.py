"""Decoding a feed's messages, and committing their rows together with their offsets."""

from collections.abc import Sequence
from itertools import compress

from confluent_kafka import Message
from msgspec.structs import astuple

from streams.history.database import Database
from streams.history.stages import Batch, Stage
from streams.history.store import store
from streams.history.summary import SessionSummary, decode_summary
from streams.indexer.feed import Feed
from streams.messages import Alert
from streams.reader import read_alert, read_or_skip

_LONGEST_NAME = 2048
"""In bytes. PostgreSQL cannot index much more."""


def store_batch(
    database: Database, feed: Feed, messages: Sequence[Message], stages: Sequence[Stage]
) -> Batch:
    """A record of a newer format raises FormatError, as it would otherwise be lost."""
    records = [_decode(each, each.topic() == feed.topics.sessions) for each in messages]
    with database.write() as db:
        new = list(compress(records, feed.claim(db, messages)))
        summaries = [each for each in new if isinstance(each, SessionSummary)]
        return store(db, summaries, [each for each in new if isinstance(each, Alert)], stages)


def _decode(message: Message, is_summary: bool) -> SessionSummary | Alert | None:
    if is_summary:
        return read_or_skip(message, decode_summary)
    return read_or_skip(message, lambda _: _storable(read_alert(message)))


def _storable(alert: Alert) -> Alert:
    """Refuse an alert that the database would refuse, as that would stop the indexer."""
    for value in astuple(alert):
        if isinstance(value, int) and abs(value) >= 2**63:
            raise ValueError("a number is too large")
        if isinstance(value, str) and len(value.encode()) > _LONGEST_NAME:
            raise ValueError("a name is too long")
    return alert
