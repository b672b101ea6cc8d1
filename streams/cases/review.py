"""What a reviewer's decision does to alerts. One operation clears them, and one undoes that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import msgspec
import sqlalchemy as sa

from streams.alerts.clearing import raised_id, record_of, reinstatement, retraction
from streams.alerts.findings import Finding
from streams.alerts.routing import Origin, route
from streams.base.clock import now
from streams.cases.changes import Action, CaseChange, Subject
from streams.cases.evidence import MOST_LISTED, Evidence, Gatherer, of_subject, versions_of
from streams.cases.ledger import Draft
from streams.cases.store import Case, changes_of, find_case
from streams.history.findings import find, find_in, whole_alerts
from streams.history.tables import AWAITS_REVIEW, alerts
from streams.kafka.topics import DAY_MS
from streams.kafka.transactions import Record
from streams.lanes import Lane
from streams.messages import Alert
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.records import Waiver
from streams.settings import Topics

CLEARED_DAYS = 1
"""For this long, a cleared session that is still open draws no further alert."""
UNGUARDED_DAYS = 7
"""For this long, drift holds nothing back in a segment that was found to be a farm."""


class Review:
    """Collects the records of one transaction.

    Its changes and retractions all have the same `time`, by which a later review finds the
    retractions that it has to undo.
    """

    def __init__(
        self, db: sa.Connection, topics: Topics, catalog: Catalog, author: str, reason: str
    ) -> None:
        self._db, self._topics, self._catalog = db, topics, catalog
        self._author, self._reason, self._time = author, reason, now()
        self.gatherer = Gatherer(db, catalog)
        self._changes: dict[Subject, CaseChange] = {}
        self._retracted: dict[str, Finding] = {}
        self._raised: dict[str, Alert] = {}
        self._waivers: dict[str, bytes | None] = {}

    def change(self, case: Case, action: Action, **fields: Any) -> None:
        signed = {"author": self._author, "reason": self._reason, "time": self._time}
        self._changes[case.subject] = case.change(action, **signed, **fields)

    def clear(self, case: Case, found: Evidence) -> None:
        """A segment's clearing also retracts what an earlier confirmation raised."""
        if case.subject.kind == "segment":
            held = find(self._db, of_subject(alerts, case.subject))
            self._retract([*held, *self._raised_from(held).values()])
            self._waive(records.UNGUARDED, [(lane, case.subject.name) for lane in Lane], None)
        else:
            self.clear_sessions(found.standing)
        self._decide(case, "cleared", found)

    def clear_sessions(self, findings: Sequence[Finding]) -> None:
        """Retract every alert of these alerts' sessions, those in shadow too."""
        self._retract(self._of_same_sessions(findings))

    def confirm(self, case: Case) -> None:
        """It first undoes any clearing. A segment's held-back alerts are then raised."""
        restored = self._undo_clearing(case, confirming=True)
        if case.subject.kind == "segment":
            waiting = find(self._db, of_subject(alerts, case.subject), AWAITS_REVIEW)
            self._raise([*waiting, *(each for each in restored if each.held_back)])
            names = [(lane, case.subject.name) for lane in Lane]
            self._waive(records.UNGUARDED, names, UNGUARDED_DAYS)
        self._decide(case, "confirmed", self.gatherer.gather(replace(case, undone=True), restored))

    def reopen(self, case: Case) -> None:
        """It undoes any clearing. What a confirmation raised goes on standing."""
        restored = self._undo_clearing(case, confirming=False)
        found = self.gatherer.gather(replace(case, undone=True), restored)
        self.change(case, "reopened", evidence=found.figures)

    def draft(self) -> Draft:
        self._clear_emptied_cases()
        wrong = list(self._retracted.values())
        taken_back = [
            retraction(each, self._author, self._reason, self._time, cleared=True)
            for each in whole_alerts(self._db, wrong)
        ]
        others = [record_of(self._topics, each) for each in (*taken_back, *self._raised.values())]
        known = self._catalog.waivers.items() if self._waivers else ()
        expired = {key: None for key, each in known if 1000 * each.until < self._time}
        waivers = (expired | self._waivers).items()
        others += [Record(self._topics.patterns, key.encode(), each, 0) for key, each in waivers]
        accusing = sum(not each.shadow for each in self._raised.values())
        return Draft(list(self._changes.values()), others, wrong, accusing, self._time)

    def _retract(self, findings: Iterable[Finding]) -> None:
        new = {each.alert.id: each for each in findings if not each.retraction}
        self._retracted |= new
        self._waive(records.CLEARED, map(_session, new.values()), CLEARED_DAYS)

    def _undo_clearing(self, case: Case, confirming: bool) -> list[Finding]:
        """Reinstate what clearing this case has retracted, and return it as it then stands."""
        # Once new evidence has opened a case, the clearings before that are no longer in question.
        recent = takewhile(
            lambda each: each.author is not None or each.action not in ("opened", "reopened"),
            changes_of(self._db, case.id),
        )
        if not (clearings := [each for each in recent if each.action == "cleared"]):
            return []
        own = find(self._db, of_subject(alerts, case.subject), alerts.c.cleared)
        if case.subject.kind != "segment":
            own = self._of_same_sessions(own)
        elif confirming:
            own += self._raised_from(find(self._db, of_subject(alerts, case.subject))).values()
        # Earlier releases gave each retraction a time of its own, and only listed the alerts.
        times, listed = {each.time for each in clearings}, set(clearings[0].alerts)
        chosen = [
            each
            for each in own
            if each.cleared
            and each.retraction
            and (
                each.retraction.time in times
                or (each.alert.id in listed and not each.alert.reinstated)
            )
            and not self._withdrawn_since(each.alert, each.retraction.time)
        ]
        beside = self._of_same_sessions(chosen)
        undone = {each.alert.id for each in chosen}
        still = {_session(e) for e in beside if e.cleared and e.alert.id not in undone}
        self._waive(records.CLEARED, set(map(_session, chosen)) - still, None)
        if case.subject.kind == "segment":  # Its players may have been exempted or cleared since.
            rulings = self._catalog.after(self._waivers)
            chosen = [
                each
                for each in chosen
                if each.alert.shadow
                or not route(rulings, Origin.of(each.alert), spared=_session(each) in still)
            ]
        again = {e.id: reinstatement(e, self._time) for e in whole_alerts(self._db, chosen)}
        self._raised |= again
        return [Finding(again[each.alert.id], each.number) for each in chosen]

    def _withdrawn_since(self, alert: Alert, time: int) -> bool:
        """Whether its version was rolled back while it was cleared. It then stays retracted."""
        withdrawals = self._catalog.withdrawals.values()
        return any(1000 * each.time >= time and each.covers(alert) for each in withdrawals)

    def _raise(self, held: Sequence[Finding]) -> None:
        """Route each held-back alert as if its segment had not drifted, unless that was done."""
        known, rulings = self._raised_from(held), self._catalog.after(self._waivers)
        beside = [
            each for each in self._of_same_sessions(held) if each.alert.id not in self._raised
        ]
        cleared = {_session(each) for each in beside if each.cleared}
        accused = {_session(each) for each in beside if each.stands}
        new = [e for e in held if raised_id(e.alert) not in known and _session(e) not in accused]
        for alert in whole_alerts(self._db, new):
            shadow = route(rulings, Origin.of(alert), spared=(alert.lane, alert.session) in cleared)
            raised = msgspec.structs.replace(
                alert, id=raised_id(alert), shadow=shadow, reinstated=0
            )
            self._raised[raised.id] = raised

    def _raised_from(self, held: Iterable[Finding]) -> dict[str, Finding]:
        found = find_in(self._db, alerts.c.id, (raised_id(each.alert) for each in held))
        return {each.alert.id: each for each in found}

    def _of_same_sessions(self, findings: Sequence[Finding]) -> list[Finding]:
        """Another player may have used the same session id, and their alerts are left out."""
        players = defaultdict(set)
        for each in findings:
            players[_session(each)].add(each.alert.player)
        return [
            each
            for each in find_in(self._db, alerts.c.session, (name for _, name in players))
            if (named := players.get(_session(each)))
            and (each.alert.player in (None, *named) or None in named)
        ]

    def _clear_emptied_cases(self) -> None:
        """A case whose last alert is cleared is cleared too, so that the ban system hears of it."""
        accusing = (each.alert for each in self._retracted.values() if each.stands)
        for subject in dict.fromkeys(Subject.of(each.player, each.session) for each in accusing):
            case = None if subject in self._changes else find_case(self._db, subject.id)
            if case and case.state in ("open", "confirmed"):
                found = self.gatherer.gather(case)
                if all(each.alert.id in self._retracted for each in found.standing):
                    self._decide(case, "cleared", found)

    def _decide(self, case: Case, action: Action, found: Evidence) -> None:
        covered = [] if case.subject.kind == "segment" else found.standing
        ids = tuple(each.alert.id for each in covered[:MOST_LISTED])
        wrong = [e for e in found.retracted if e.cleared and e.changed >= case.opened]
        versions = versions_of(covered + wrong if action == "cleared" else covered)
        self.change(case, action, evidence=found.figures, alerts=ids, versions=versions)

    def _waive(self, kind: str, names: Iterable[tuple[Lane, str]], days: int | None) -> None:
        """Tell the workers about these sessions or segments. No `days` takes that back."""
        until = (self._time + (days or 0) * DAY_MS) / 1000
        value = msgspec.json.encode(Waiver(until=until, time=self._time / 1000)) if days else None
        self._waivers |= {records.waiver_key(kind, *name): value for name in names}


def _session(finding: Finding) -> tuple[Lane, str]:
    return finding.alert.lane, finding.alert.session
