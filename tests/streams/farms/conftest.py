from dataclasses import dataclass, field

import numpy as np
import pytest
import sqlalchemy as sa

from detector.recording.tracker import track_whole
from replay.data.playbacks import Tool
from replay.data.simulator import play
from streams.farms import queries
from streams.history import tables
from streams.history.database import Database
from streams.indexer.farm_stage import Farms
from streams.messages import decode_alert
from streams.patterns.catalog import Catalog
from streams.settings import Connection
from tests.streams.history.records import NOW, index, summary


@dataclass
class Game:
    """An indexer with no broker. Each call makes the stage anew, as a restart would."""

    database: Database
    catalog: Catalog = field(default_factory=Catalog)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(3))

    def person(self, strokes=80):
        return play("human", strokes, self.rng).points()

    def copy(self, points):
        return Tool.draw(self.rng, jitter=False).play(points, self.rng)

    def summary(self, session, points, minute, **fields):
        _, [log] = track_whole([points])
        at = NOW + 60_000 * (minute - 50_000)
        usual = {"strokes": log.to_bytes(), "events": log.stop, "started": at, "time": at + 50_000}
        return summary(session, **usual | fields)

    def index(self, *records):
        index(self.database, *records, stages=[Farms(Connection())])
        while Farms(Connection()).work(self.database, self.catalog):
            pass

    def play(self, session, points, minute, **fields):
        self.index(self.summary(session, points, minute, **fields))

    def alerts(self):
        with self.database.read() as db:
            values = db.scalars(sa.select(tables.outbox.c.value).order_by(tables.outbox.c.id))
            return list(map(decode_alert, values))

    def accused(self):
        return sorted(alert.session for alert in self.alerts())

    def farms(self):
        with self.database.read() as db:
            return queries.farms(db)


@pytest.fixture
def game(database):
    """On SQLite, and then on PostgreSQL."""
    return Game(database)


@pytest.fixture
def quick_game(tmp_path):
    with Database(f"sqlite:///{tmp_path}/history.sqlite") as database:
        yield Game(database)
