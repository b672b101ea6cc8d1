"""What the indexer reports of its work on recordings."""

from prometheus_client import Counter, Gauge

BEHIND = Gauge(
    "tapwatch_recordings_behind_seconds",
    "The age of the oldest summary that has yet to be searched for recordings.",
    registry=None,
)
OUTCOMES = Counter(
    "tapwatch_recordings",
    "Summaries that were searched for recordings: unique, shared, resent or unreadable.",
    ["outcome"],
    registry=None,
)
