"""The records that retract an alert, and those that undo a retraction.

Each has its alert's id and key, so a consumer meets them in order, and the last one counts.
"""

import msgspec
from msgspec.structs import replace

from streams.kafka.transactions import Record
from streams.messages import Alert, alert_id
from streams.settings import Topics


def record_of(topics: Topics, alert: Alert, key: bytes | None = None) -> Record:
    """On the topic that its routing chose. By default its key is the session's name."""
    topic = topics.shadow if alert.shadow else topics.alerts
    return Record(topic, key or alert.session.encode(), msgspec.json.encode(alert))


def retraction(alert: Alert, author: str, reason: str, time: int, cleared: bool) -> Alert:
    """It is `cleared` if a reviewer found the session honest, and not after a rollback."""
    evidence = {"reasons": [reason[:2000]] if reason else [], "author": author, "cleared": cleared}
    return replace(alert, kind="retraction", evidence=evidence, time=time)


def reinstatement(alert: Alert, time: int) -> Alert:
    """The alert once more. `reinstated` grows each time, even if reviewers' clocks disagree."""
    return replace(alert, reinstated=max(time, alert.reinstated + 1))


def raised_id(held: Alert) -> str:
    """The id that a held-back alert gets when a reviewer raises it."""
    return alert_id(held.lane, held.id.encode(), 0, held.pattern)
