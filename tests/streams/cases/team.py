"""A deployment's cases, fed with records by hand."""

from contextlib import closing, contextmanager

from streams.cases.changes import Subject, decode_change
from streams.cases.decisions import act
from streams.cases.queue import Filter, list_cases
from streams.cases.store import find_case
from streams.history.database import Database
from streams.indexer.access import new_ledger
from streams.indexer.case_stage import CaseStage
from streams.patterns.catalog import Catalog
from tests.streams.history.records import alert, index, summary


def flagged(player, session=None, surprise=20.0, **fields):
    """A session and its alert."""
    session = session or f"{player}-1"
    shared = {k: v for k, v in fields.items() if k in ("lane", "segment", "time")}
    played = summary(session, player=player, surprise=surprise, alerted=("heavy",), **shared)
    return played, alert(session, player=player, **fields)


def played(player, surprises, name="clean", **fields):
    return [
        summary(f"{player}-{name}-{n}", player=player, surprise=float(each), **fields)
        for n, each in enumerate(surprises)
    ]


class Team:
    def __init__(self, rig, database):
        self.rig, self.database, self.catalog = rig, database, Catalog()
        self.stage, self.ledger = CaseStage(rig.settings), new_ledger(rig.settings, database)

    def index(self, *records):
        index(self.database, *records, stages=[self.stage])
        while self.stage.work(self.database, self.catalog):
            pass

    def case(self, name, kind="player"):
        with self.database.read() as db:
            return find_case(db, Subject(kind, name).id)

    def names(self, **wanted):
        with self.database.read() as db:
            return [each.subject.name for each in list_cases(db, Filter(**wanted)).rows]

    def act(self, verb, *cases, author="first", reason="a reason"):
        """Each is a player's name, or a case as it was when it was looked at."""
        looked = [self.case(each) if isinstance(each, str) else each for each in cases]
        shown = {each.id: each.revision for each in looked}
        return act(self.ledger, self.catalog, verb, shown, author, reason).changes

    def published(self):
        return [decode_change(each.value()) for each in self.rig.read(self.rig.topics.cases)]

    def actions(self):
        return [each.action for each in self.published()]


@contextmanager
def team_of(rig, url):
    with Database(url) as database:
        team = Team(rig, database)
        with closing(team.stage), closing(team.ledger):
            yield team
