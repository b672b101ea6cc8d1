"""How other parts of Tapwatch add work to the indexer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import sqlalchemy as sa
from prometheus_client.registry import Collector

from streams.history.database import Database
from streams.history.summary import SessionSummary
from streams.messages import Alert
from streams.patterns.catalog import Catalog
from streams.settings import Connection


@dataclass
class Batch:
    """What one transaction has stored. An alert may come before its session's summary, or after."""

    summaries: list[tuple[int, SessionSummary]] = field(default_factory=list)
    """Each with its session's id."""
    alerts: list[Alert] = field(default_factory=list)
    """New alerts, and the retractions and reinstatements that took effect, in order."""
    raised: list[Alert] = field(default_factory=list)
    """Only the new alerts."""
    forgotten: dict[str, int] = field(default_factory=dict)
    """Sessions that were not stored because their player is forgotten, with the order's time."""


class Stage:
    """A method that is given `db` runs in a writer's transaction, and must not wait on anything.

    Commands make stages too, to store alerts, so making one must cost nothing.
    """

    metrics: ClassVar[Sequence[Collector]] = ()
    """The indexer serves these beside its own."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def store(self, db: sa.Connection, batch: Batch) -> None:
        """Each record is committed in exactly one batch."""

    def work(self, database: Database, catalog: Catalog) -> bool:
        """Do up to a second's work between batches, and say whether more is left.

        One indexer of a group calls this. So may a command that is catching up beside it.
        """
        return False

    def prune(self, db: sa.Connection, before: int) -> None:
        """Delete what is older than the sessions that are kept."""

    def close(self) -> None:
        """The indexer is stopping."""
