"""What a reviewer may do: claim, release, note, confirm, clear, reopen, or mark an alert wrong."""

from collections.abc import Mapping
from typing import Literal

import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.cases.changes import DECISIONS, Action
from streams.cases.evidence import Evidence
from streams.cases.ledger import Draft, Ledger
from streams.cases.review import Review
from streams.cases.store import Case, changes_of, find_case
from streams.history.findings import find
from streams.history.tables import alerts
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
LONGEST_REASON = 2000


def act(
    ledger: Ledger,
    catalog: Catalog,
    verb: Verb,
    shown: Mapping[str, int],
    author: str,
    reason: str = "",
    dry_run: bool = False,
) -> Draft:
    """Change all of the cases, or none. `shown` maps each id to the revision that was looked at.

    Raises StaleError if one has changed since, and TapwatchError.
    """
    action = ACTIONS[verb]
    reason = _checked(reason, needed=not dry_run and action not in ("claimed", "released"))
    if not shown:
        raise TapwatchError("choose at least one case")

    def draft(db: sa.Connection) -> Draft:
        review = Review(db, ledger.connection.topics, catalog, author, reason)
        for case_id, revision in shown.items():
            if (case := find_case(db, case_id)) is None:
                raise TapwatchError(f"there is no case {case_id[:64]!r}")
            found = review.gatherer.gather(case)
            _require_current(db, case, found, action, revision)
            _require_possible(case, found, action, author)
            if action == "cleared":
                review.clear(case, found)
            elif action == "confirmed":
                review.confirm(case)
            elif action == "reopened":
                review.reopen(case)
            else:  # The old evidence is kept, so that a later clearing still notices new alerts.
                assignee = {"claimed": author, "released": None}.get(action, case.assignee)
                review.change(case, action, evidence=case.published, assignee=assignee)
        return review.draft()

    return ledger.write(draft, dry_run)


def clear_session(
    ledger: Ledger, catalog: Catalog, alert: str, author: str, reason: str, dry_run: bool = False
) -> Draft:
    """Retract every alert of this alert's session, and clear any case that is left with none."""
    reason = _checked(reason, needed=not dry_run)

    def draft(db: sa.Connection) -> Draft:
        review = Review(db, ledger.connection.topics, catalog, author, reason)
        review.clear_sessions(find(db, alerts.c.id == alert))
        return review.draft()

    return ledger.write(draft, dry_run)


def describe(made: Draft) -> str:
    """What a review has done to alerts, as sentences that each start with a space."""
    counts = {"retracted": len(made.retracted), "raised": made.raised}
    return "".join(f" Alerts {what}: {count:,}." for what, count in counts.items() if count)


def _checked(reason: str, needed: bool) -> str:
    if not (reason := reason.strip()) and needed:
        raise TapwatchError("give a reason: it is recorded with the change")
    if len(reason) > LONGEST_REASON:
        raise TapwatchError(f"a reason has up to {LONGEST_REASON:,} characters")
    return reason


def _require_current(
    db: sa.Connection, case: Case, found: Evidence, action: Action, revision: int
) -> None:
    """Refuse if someone has acted since. A clearing is also refused if there are new alerts."""
    name = repr(case.subject.name)
    if not case.settled <= revision <= case.revision:
        last = next((c for c in changes_of(db, case.id, 100) if c.action != "updated"), None)
        what = f"was {last.action} by {last.author or 'Tapwatch'}" if last else "has changed"
        raise StaleError(f"the case of {name} {what} since you looked, so nothing was changed")
    if action == "cleared" and case.subject.kind != "segment":
        unseen = any(each.changed > case.published.as_of for each in found.standing)
        if unseen or revision < case.revision or len(found.standing) > case.published.alerts:
            raise StaleError(f"{name} has new evidence since you looked, so nothing was changed")


def _require_possible(case: Case, found: Evidence, action: Action, author: str) -> None:
    """A segment can be decided the same way again, as its alerts may go on being held back."""
    whose, again = f"the case of {case.subject.name!r}", case.subject.kind == "segment"
    if (action == case.state and not (again and found.standing)) or (
        action == "reopened" and case.state == "open"
    ):
        raise TapwatchError(f"{whose} is {case.state} already")
    if action == "claimed" and case.state != "open":
        raise TapwatchError(f"{whose} is {case.state}; reopen it first")
    if action == "released" and case.assignee is None:
        raise TapwatchError(f"nobody has claimed {whose}")
    if action in ("claimed", *DECISIONS) and case.assignee not in (None, author):
        raise TapwatchError(f"{case.assignee} has claimed {whose}; release it first")
