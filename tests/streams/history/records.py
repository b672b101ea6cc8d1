"""Summaries and alerts with ordinary values, and storing them with no broker."""

import math
import time

from streams.erasure.patterns import order_erasure
from streams.history.findings import find, whole_alerts
from streams.history.store import store
from streams.history.summary import SessionSummary
from streams.lanes import Lane
from streams.messages import Alert, alert_id
from streams.patterns.publisher import Publisher
from tests.streams.fakes import AddingScorer

NOW = int(1000 * time.time())
DAY = 86_400_000


def summary(session="session", **fields):
    at = fields.get("time", NOW)
    usual = {
        "lane": Lane.TOUCHES,
        "key": session.encode(),
        "partition": 0,
        "first": 0,
        "opened": fields.get("first", 0),
        "last": fields.get("first", 0) + 10,
        "started": at - 60_000,
        "time": at,
        "player": f"player-{session}",
        "segment": None,
        "device": None,
        "ended": True,
        "points": 200,
        "events": 50,
        "unjudged": None,
        "model": "adder",
        "reference_version": 0,
        "pattern": "heavy",
        "pattern_version": 0,
        "score": 1.0,
        "threshold": 8.0,
        "surprise": 1.0 - 8.0 - math.log(0.001),
        "alerted": (),
        "embedding": b"1",
        "excerpt": b"",
    }
    return SessionSummary(**usual | fields)


def alert(session="session", pattern="heavy", **fields):
    usual = {
        "id": alert_id(Lane.TOUCHES, session.encode(), 0, pattern),
        "session": session,
        "player": f"player-{session}",
        "segment": None,
        "pattern": pattern,
        "score": 12.0,
        "threshold": 8.0,
        "t": 0.0,
        "events": 50,
        "model": "adder",
        "pattern_version": 0,
        "reference_version": 0,
        "evidence": {"reasons": ["it is heavy"]},
        "partition": 0,
        "offset": 5,
        "time": NOW,
    }
    return Alert(**usual | fields)


def index(database, *records, stages=()):
    """Store the records in one transaction, as an indexer would, and return the batch."""
    summaries = [each for each in records if isinstance(each, SessionSummary)]
    with database.write() as db:
        return store(db, summaries, [each for each in records if isinstance(each, Alert)], stages)


def stored_alerts(database):
    with database.read() as db:
        return list(whole_alerts(db, find(db)))


def forget(settings, player):
    """Publish the order, and leave the database to whoever reads it."""
    with Publisher(settings, AddingScorer()) as publisher:
        publisher.commit(lambda edit: order_erasure(edit, player), "asked")
