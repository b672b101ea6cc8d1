"""What a reviewer does to cases: claim, release, note, confirm, clear and reopen."""

from collections.abc import Mapping, Sequence
from typing import Literal

import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.alerts.retractions import retraction
from streams.cases.changes import DECISIONS, Action, CaseChange
from streams.cases.evidence import Evidence, Gatherer, versions_of, whole_alert
from streams.cases.ledger import Draft, Ledger
from streams.cases.store import Case, changes_of, find_case
from streams.patterns.catalog import Catalog
from streams.patterns.publisher import StaleError

Verb = Literal["claim", "release", "note", "confirm", "clear", "reopen"]
ACTIONS: dict[Verb, Action] = {
    "claim": "claimed",
    "release": "released",
    "note": "noted",
    "confirm": "confirmed",
    "clear": "cleared",
    "reopen": "reopened",
}
MOST_CASES, LONGEST_REASON = 1000, 2000


def act(
    ledger: Ledger,
    catalog: Catalog,
    verb: Verb,
    shown: Mapping[str, int],
    author: str,
    reason: str = "",
) -> Sequence[CaseChange]:
    """Change all of the cases, or none. `shown` maps each id to the revision that was looked at.

    Raises StaleError if one has changed since, and TapwatchError.
    """
    action, reason = ACTIONS[verb], reason.strip()
    if not reason and action not in ("claimed", "released"):
        raise TapwatchError("give a reason: it is recorded with the change")
    if len(reason) > LONGEST_REASON:
        raise TapwatchError(f"a reason has up to {LONGEST_REASON:,} characters")
    if not 0 < len(shown) <= MOST_CASES:
        raise TapwatchError(f"choose 1 to {MOST_CASES:,} cases, not {len(shown):,}")

    def draft(db: sa.Connection) -> Draft:
        gatherer, changes, retractions = Gatherer(db, catalog), [], []
        for case_id, revision in shown.items():
            if (case := find_case(db, case_id)) is None:
                raise TapwatchError(f"there is no case {case_id[:64]!r}")
            found = gatherer.gather(case)
            _require_current(db, case, found, action, revision)
            _require_possible(case, action, author)
            changes.append(_change(case, found, action, author, reason))
            for row in found.standing if action == "cleared" else ():
                alert = whole_alert(db, row).alert
                retractions.append(retraction(ledger.connection, alert, author, reason))
        return Draft(changes, retractions)

    return ledger.write(draft)


def _require_current(
    db: sa.Connection, case: Case, found: Evidence, action: Action, revision: int
) -> None:
    """More evidence alone stops only a clearing, which would retract alerts that nobody saw."""
    name = repr(case.subject.name)
    if not case.settled <= revision <= case.revision:
        last = next((c for c in changes_of(db, case.id, 100) if c.action != "updated"), None)
        what = f"was {last.action} by {last.author or 'Tapwatch'}" if last else "has changed"
        raise StaleError(f"the case of {name} {what} since you looked, so nothing was changed")
    if action not in DECISIONS or case.subject.kind == "segment":
        return
    if found.figures.as_of < case.published.as_of and case.state == "open" and found.standing:
        raise StaleError(f"the alerts of {name} are still being read; try again in a moment")
    unseen = any(each.time > case.published.as_of for each in found.standing)
    unseen = unseen or revision < case.revision or len(found.standing) > case.published.alerts
    if action == "cleared" and unseen:
        raise StaleError(f"{name} has new evidence since you looked, so nothing was changed")


def _require_possible(case: Case, action: Action, author: str) -> None:
    whose = f"the case of {case.subject.name!r}"
    if action == case.state or (action == "reopened" and case.state == "open"):
        raise TapwatchError(f"{whose} is {case.state} already")
    if action == "claimed" and case.state != "open":
        raise TapwatchError(f"{whose} is {case.state}; reopen it first")
    if action == "released" and case.assignee is None:
        raise TapwatchError(f"nobody has claimed {whose}")
    if action in ("claimed", *DECISIONS) and case.assignee not in (None, author):
        raise TapwatchError(f"{case.assignee} has claimed {whose}; release it first")


def _change(case: Case, found: Evidence, action: Action, author: str, reason: str) -> CaseChange:
    """Only a decision or a reopening takes in evidence. Any other would hide that it is new."""
    if action in DECISIONS:
        covered = [] if case.subject.kind == "segment" else found.standing
        ids, versions = tuple(each.id for each in covered), versions_of(covered)
        more = {"evidence": found.figures, "alerts": ids, "versions": versions}
    elif action == "reopened":
        more = {"evidence": found.figures}
    else:
        assignee = {"claimed": author, "released": None}.get(action, case.assignee)
        more = {"evidence": case.published, "assignee": assignee}
    return case.change(action, author=author, reason=reason, **more)
