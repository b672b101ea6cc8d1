"""The record that takes an alert back."""

import time

import msgspec
from msgspec.structs import replace

from streams.kafka.transactions import Record
from streams.messages import Alert
from streams.settings import Connection


def retraction(
    connection: Connection, alert: Alert, author: str, reason: str, cleared: bool = True
) -> Record:
    """It has its alert's key, so that it comes after it.

    `cleared` says that a reviewer found the session honest. Otherwise a version was withdrawn.
    """
    evidence = {"reasons": [reason[:2000]] if reason else [], "author": author, "cleared": cleared}
    value = replace(alert, kind="retraction", evidence=evidence, time=int(1000 * time.time()))
    topic = connection.topics.shadow if alert.shadow else connection.topics.alerts
    return Record(topic, alert.session.encode(), msgspec.json.encode(value))
