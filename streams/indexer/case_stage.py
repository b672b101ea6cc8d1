"""The indexer's work for cases: it notes who has new evidence, and then assesses them."""

import time
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from detector.errors import FormatError, TapwatchError
from streams.base.clock import now
from streams.base.logs import Throttle
from streams.cases import activity
from streams.cases.assessment import assess
from streams.cases.changes import Figures, Subject
from streams.cases.evidence import Gatherer
from streams.cases.ledger import Draft, Ledger
from streams.cases.short_sessions import TOO_SHORT, Joiner
from streams.cases.store import Case, figure_columns, find_case
from streams.cases.strength import FAINT
from streams.cases.tables import cases, pending
from streams.history.database import Database, DatabaseError, chunks, take_ids
from streams.history.stages import Batch, Stage
from streams.history.tables import deployment
from streams.indexer.tail import AlertTail
from streams.patterns.catalog import Catalog
from streams.settings import Connection

_AT_ONCE, _RETRY_SECONDS = 250, 10


class CaseStage(Stage):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._tools: tuple[Ledger, Joiner] | None = None
        self._failed, self._retry_at = Throttle("cases wait"), 0.0

    def store(self, db: sa.Connection, batch: Batch) -> None:
        activity.record(db, _events(batch))
        subjects = list(dict.fromkeys(_concerned(db, batch)))
        numbered = zip(take_ids(db, len(subjects)), subjects, strict=True)
        if rows := [{"number": number, **each._asdict()} for number, each in numbered]:
            db.execute(sa.insert(pending), rows)

    def work(self, database: Database, catalog: Catalog) -> bool:
        """If the cases topic cannot be used, the history is still kept, and the work waits."""
        if time.monotonic() < self._retry_at:
            return False
        if self._tools is None:
            joiner = Joiner(self.connection, database, catalog)
            tail = AlertTail(self.connection, database, [self])  # No other stage acts on alerts.
            self._tools = Ledger(self.connection, database, tail, automatic=True), joiner
        try:
            return assess_pending(*self._tools, catalog)
        except (DatabaseError, FormatError):
            raise
        except TapwatchError as error:
            self._failed.warn(str(error))
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self._tools[0].close()
            return False

    def prune(self, db: sa.Connection, before: int) -> None:
        """Decided cases are kept. Others go with the alerts that they were made of."""
        activity.prune(db, now())
        days = db.execute(sa.select(deployment.c.alert_days)).scalar_one()
        old = cases.c.verdict.is_(None) & (cases.c.changed < now() - int(days * activity.DAY))
        gone = db.scalars(sa.delete(cases).where(old).returning(cases.c.state)).all()
        activity.record(db, [(activity.CLOSED, now()) for state in gone if state == "open"])

    def close(self) -> None:
        if self._tools is not None:
            self._tools[0].close()


def assess_pending(ledger: Ledger, joiner: Joiner, catalog: Catalog) -> bool:
    """Assess some of the subjects that have new evidence, and say whether more may be left."""
    more = ledger.glance()
    with ledger.database.read() as db:
        rows = db.execute(sa.select(pending).order_by(pending.c.number).limit(_AT_ONCE)).all()
    if not rows:
        return more
    subjects = list({Subject(each.kind, each.name): None for each in rows})
    joiner.judge([each.name for each in subjects if each.kind == "player"])
    refresh(ledger, catalog, subjects)
    with ledger.database.write() as db:
        db.execute(sa.delete(pending).where(pending.c.number <= rows[-1].number))
    return True


def refresh(ledger: Ledger, catalog: Catalog, subjects: Sequence[Subject]) -> None:
    """Bring these subjects' cases up to date with the history. It is safe to repeat."""
    quiet: dict[tuple[str, int], Figures] = {}

    def draft(db: sa.Connection) -> Draft:
        gatherer, changes = Gatherer(db, catalog), []
        quiet.clear()
        for subject in subjects:
            case = find_case(db, subject.id) or Case(subject)
            if change := assess(db, case, found := gatherer.gather(case)):
                changes.append(change)
            elif case.state == "open" and found.figures.as_of >= case.published.as_of:
                quiet[case.id, case.revision] = found.figures
        return Draft(changes)

    ledger.write(draft)
    with ledger.database.write() as db:  # A clean session changes only the stored figures.
        for (case_id, revision), figures in quiet.items():
            same = sa.update(cases).filter_by(id=case_id, revision=revision)
            db.execute(same, figure_columns(figures))


def _concerned(db: sa.Connection, batch: Batch) -> Iterator[Subject]:
    """Nearly all sessions are ordinary, and matter only to a player whose case is open."""
    ordinary = {}
    for alert in batch.alerts:
        if alert.shadow == "drift" and alert.segment:
            yield Subject("segment", alert.segment)
        elif not alert.shadow:
            yield Subject.of(alert.player, alert.session)
            if alert.segment:  # The drift guard may have raised what it had held back.
                subject = Subject("segment", alert.segment)
                ordinary[subject.id] = subject
    for _, each in batch.summaries:
        short = each.ended and each.unjudged in TOO_SHORT
        if each.alerted or (each.player is not None and (short or (each.surprise or 0) >= FAINT)):
            yield Subject.of(each.player, each.session)
        elif each.player is not None:
            subject = Subject("player", each.player)
            ordinary[subject.id] = subject
    for some in chunks(ordinary):
        known = db.execute(sa.select(*cases.c["id", "state"]).where(cases.c.id.in_(some)))
        yield from [ordinary[each.id] for each in known if each.state == "open"]


def _events(batch: Batch) -> Iterator[tuple[str, int]]:
    for _, summary in batch.summaries:
        if summary.ended:
            yield activity.SESSIONS, summary.time
    for alert in batch.raised:
        if not alert.shadow:
            yield activity.ALERTS + alert.pattern, alert.time
