"""How other parts of Tapwatch add work to the indexer, and take part in deleting."""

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
    """New alerts, and the retractions that took effect, in order."""


class Stage:
    """A method that is given `db` runs in a writer's transaction, and must not wait on anything.

    Commands make stages too, to call `forget`, so making one must cost nothing.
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

    def forget(self, db: sa.Connection, owner: str, before: int) -> None:
        """Delete what a player did up to a time. Their sessions and alerts are deleted next."""

    def prune(self, db: sa.Connection, before: int) -> None:
        """Delete what is older than the sessions that are kept."""

    def close(self) -> None:
        """The indexer is stopping."""
