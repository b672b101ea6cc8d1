"""The index of recordings in a database of its own, fed with no broker, for measuring it."""

from collections.abc import Iterable
from pathlib import Path

from detector.recording.log import Log
from detector.recording.matching import Match
from streams.farms.index import StoredLog, look_up
from streams.history.database import Database
from streams.history.store import store
from streams.history.summary import SessionSummary
from streams.indexer.farm_stage import Farms
from streams.lanes import Lane
from streams.patterns.catalog import Catalog
from streams.settings import Connection


class RecordingIndex(Database):
    def __init__(self, file: Path) -> None:
        super().__init__(f"sqlite:///{file}")
        self._stage = Farms(Connection())

    def add(self, summaries: Iterable[SessionSummary]) -> None:
        """Store and match them, as the indexer does."""
        with self.write() as db:
            store(db, list(summaries), [], [self._stage])
        while self._stage.work(self, Catalog()):
            pass

    def best_match(self, log: Log) -> tuple[StoredLog, Match] | None:
        """Look a log up without adding it."""
        with self.read() as db:
            return max(look_up(db, log).matches, key=lambda pair: pair[1].score, default=None)


def summarise(session: str, log: Log, started: int, **fields: object) -> SessionSummary:
    """The summary of an ended session whose player bears its name. `fields` change any part."""
    blank = dict.fromkeys(SessionSummary.__struct_fields__)
    facts = {"format": 1, "lane": Lane.TOUCHES, "key": session.encode(), "player": session}
    facts |= dict.fromkeys(("partition", "first", "opened", "reference_version"), 0)
    facts |= dict.fromkeys(("last", "points", "events"), log.stop)
    facts |= {"started": started, "time": started + log.stop, "ended": True, "alerted": ()}
    facts |= {"model": "", "embedding": b"", "excerpt": b"", "strokes": log.to_bytes()}
    return SessionSummary(**blank | facts | fields)  # type: ignore[arg-type]
