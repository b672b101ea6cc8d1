"""How long a deployment's topics can keep a record that is no longer wanted.

Kafka deletes and compacts whole segments, and starts a new segment only at a write that comes
`segment.ms` after the last one began. So a record outlasts `retention.ms` by up to that.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from confluent_kafka import KafkaException

from streams.kafka import mock_cluster
from streams.kafka.clients import new_admin
from streams.kafka.metadata import read_configs
from streams.kafka.topics import DAY_MS, plan_topics
from streams.settings import Connection

_FOREVER = 2**62
_KAFKA_DEFAULTS = {
    "segment.ms": 7 * DAY_MS,
    "retention.ms": 7 * DAY_MS,
    "max.compaction.lag.ms": _FOREVER,
}
_LONGEST_WAIT_MS = 10_000
_UNITS = {"day": DAY_MS, "hour": 3_600_000, "minute": 60_000, "second": 1000}


@dataclass(frozen=True)
class Lifetime:
    """`ms` is None if there is no limit. A write `sealed_after` seconds makes the limit hold."""

    ms: int | None
    note: str = ""
    sealed_after: float | None = None

    def __str__(self) -> str:
        return ("no limit" if self.ms is None else span(self.ms)) + self.note


def lifetimes(connection: Connection) -> dict[str, Lifetime]:
    """By topic, from what the broker says or, if it will not, from what topics are made with."""
    plans = plan_topics(connection.topics, 1, 1)
    configs, found = _configs(connection, list(plans)), {}
    for name, plan in plans.items():
        planned = {key: str(ms) for key, ms in {**_KAFKA_DEFAULTS, **plan.advised}.items()}
        config = {**planned, **plan.required, **configs.get(name, {})}
        kept = _lifetime(config, quiet=name == connection.topics.patterns)
        guess = "" if name in configs else " (by default; the broker did not say)"
        found[name] = Lifetime(kept.ms, kept.note + guess, kept.sealed_after)
    return found


def span(ms: int) -> str:
    """In its two largest units, rounded up."""
    (large, size), (small, step) = next(
        (pair for pair in pairwise(_UNITS.items()) if ms >= pair[0][1]),
        (("minute", 60_000), ("second", 1000)),
    )
    whole, rest = divmod(-(-ms // step) * step, size)
    parts = [(whole, large), (rest // step, small)]
    return " and ".join(f"{n:,} {unit}{'s' * (n != 1)}" for n, unit in parts if n) or "no time"


def _lifetime(config: Mapping[str, str], quiet: bool) -> Lifetime:
    """Workers write to their compacted topics all the time, but a `quiet` one may see no write."""
    compacted, segment = config["cleanup.policy"] == "compact", int(config["segment.ms"])
    limit = int(config["max.compaction.lag.ms" if compacted else "retention.ms"])
    if not 0 <= limit < _FOREVER:
        return Lifetime(None)
    if not compacted:
        return Lifetime(limit + segment)
    segment = min(segment, limit)
    if not quiet:
        return Lifetime(limit + segment, ", while a worker runs")
    if segment <= _LONGEST_WAIT_MS:
        return Lifetime(limit + segment, sealed_after=segment / 1000)
    return Lifetime(
        None, ": run `tapwatch topics create` to shorten its segments, and forget again"
    )


def _configs(connection: Connection, names: list[str]) -> dict[str, dict[str, str]]:
    admin, configs = new_admin(connection, lambda _: None), dict[str, dict[str, str]]()
    with suppress(KafkaException):
        cluster = admin.list_topics(timeout=connection.connect_seconds).cluster_id or ""
        if cluster.startswith(mock_cluster.CLUSTER_ID):
            return {}
        for name in names:  # One that is missing must not hide the others.
            with suppress(KafkaException):
                configs |= read_configs(admin, [name])
    return configs
