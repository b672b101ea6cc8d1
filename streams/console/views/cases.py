"""The queue, a case's page, and what a reviewer does there."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import sqlalchemy as sa
from flask import Blueprint, Response, abort, request, url_for

from detector.errors import TapwatchError
from streams.cases import tables
from streams.cases.changes import DECISIONS, State
from streams.cases.decisions import Verb, act, describe
from streams.cases.evidence import of_subject
from streams.cases.ledger import Draft
from streams.cases.queue import Filter, count_open, list_cases
from streams.cases.store import Case, changes_of, find_case
from streams.cases.strength import Tier
from streams.console import scenes
from streams.console.access import require, user
from streams.console.views.alerts import evidence_of, listed_alerts
from streams.console.views.context import (
    argument,
    db,
    done,
    pattern_names,
    render,
    searched,
    since,
    state,
)
from streams.console.views.sessions import listed_sessions
from streams.curation.exemptions import exemption_of
from streams.farms.queries import farm_of, farm_of_session
from streams.history.database import DatabaseError
from streams.history.findings import find, with_evidence
from streams.history.tables import alerts, sessions
from streams.lanes import Lane

routes = Blueprint("cases", __name__)
_FILTERS = ("state", "tier", "pattern", "assignee", "q", "since")
_MOST_CHANGES = 2000
MOST_CASES = 1000
"""In one request. The command line has no such limit."""


@routes.get("/")
def queue() -> str:
    return render(
        "queue.html",
        page=list_cases(db(), wanted_cases(), argument("cursor")),
        counts=count_open(db()),
        patterns=pattern_names(),
        unnamed=[each for each in state().clusters.value if each.unnamed],
        carried=_carried(),
    )


@routes.get("/cases/<case_id>")
def case(case_id: str) -> str:
    found = require_case(case_id)
    kind, name = found.subject
    farm = {"player": farm_of, "session": farm_of_session}.get(kind, lambda *_: None)(db(), name)
    changes = changes_of(db(), found.id, _MOST_CHANGES)
    following = _following(found.id)
    return render(
        "case.html",
        case=found,
        shown=_strongest(found),
        alerts=listed_alerts(of_subject(alerts, found.subject), "alerts_", "any", 10),
        sessions=None if kind == "segment" else listed_sessions(found.subject, 10),
        changes=searched(changes, lambda each: (each.author, each.action), "changes_", 10),
        farm=farm,
        exemption=exemption_of(state().catalog, name) if kind == "player" else None,
        following=following,
        carried=_carried(),
        patterns=pattern_names(),
    )


@routes.get("/pulse")
def pulse() -> str:
    """All that a page with no live list asks for: any trouble, and whether its case has changed."""
    current, shown = find_case(db(), argument("case", default="")), argument("revision", int, 0)
    news = changes_of(db(), current.id, 1)[0] if current and current.revision > shown else None
    return render("pulse.html", news=news)


@routes.post("/cases")
def change() -> Response:
    """Each `case` field is an id and the revision that the page showed."""
    pairs = (each.partition("-") for each in request.form.getlist("case"))
    shown = {case_id: int(number) for case_id, _, number in pairs if number.isdecimal()}
    made = change_cases(argument("action", Verb), shown, request.form.get("reason", ""))
    first, location = made.changes[0], None
    if len(shown) > 1 or "farm" in request.form:
        return done(f"Cases {first.action}: {len(shown):,}.{describe(made)}")
    if first.action == "claimed":
        location = url_for("cases.case", case_id=first.case, **_carried())
    elif first.action in DECISIONS:
        location = url_for("cases.queue", **_carried())
        with suppress(DatabaseError):  # The decision is made, and must be reported as made.
            location = _following(first.case) or location
    return done(f"{first.action.capitalize()}: {first.subject.name}.{describe(made)}", location)


def change_cases(verb: Verb | None, shown: Mapping[str, int], reason: str) -> Draft:
    require("reviewer")
    if verb is None:
        raise TapwatchError("choose an action")
    if not 0 < len(shown) <= MOST_CASES:
        raise TapwatchError(f"choose 1 to {MOST_CASES:,} cases, not {len(shown):,}")
    state().require_broker()
    state().topics.refresh()  # An exemption or a rollback of a moment ago must count.
    return act(state().ledger, state().catalog, verb, shown, user().name, reason)


def wanted_cases() -> Filter:
    assignee = argument("assignee")
    return Filter(
        state=argument("state", Literal[State, "any"], "open"),
        tier=argument("tier", Tier),
        pattern=argument("pattern"),
        assignee={"me": user().name, "nobody": ""}.get(assignee, assignee),
        search=argument("q", default=""),
        since=since(),
    )


def require_case(case_id: str) -> Case:
    return find_case(db(), case_id) or abort(404, "There is no such case.")


def _carried() -> dict[str, Any]:
    """The queue's filters go with a reviewer from case to case."""
    return {name: request.args[name] for name in _FILTERS if request.args.get(name)}


def _following(case_id: str) -> str | None:
    """The next case of the queue that nobody else has claimed, or its first once this has left."""
    rows = list_cases(db(), wanted_cases(), size=200).rows
    place = next((n for n, each in enumerate(rows) if each.id == case_id), -1)
    free = (each for each in rows[place + 1 :] if each.assignee in (None, user().name))
    found = next(free, None)
    return url_for("cases.case", case_id=found.id, **_carried()) if found else None


def _strongest(case: Case) -> dict[str, Any] | None:
    """The clearest alert, or where there is none the most surprising play."""
    latest = find(db(), of_subject(alerts, case.subject), latest=1000)
    clearest = max(
        latest, key=lambda e: (e.stands, e.alert.score - e.alert.threshold), default=None
    )
    faint = case.figures.sessions and not case.figures.alerts
    if clearest and (clearest.stands or not faint or case.subject.kind == "segment"):
        return evidence_of(with_evidence(db(), [clearest])[0])
    return None if case.subject.kind == "segment" else _most_surprising(case)


def _most_surprising(case: Case) -> dict[str, Any] | None:
    joined, own = tables.joined, of_subject(sessions, case.subject)
    alone = sa.select(sessions, sa.null().label("parts"), sa.literal("").label("reasons"))
    columns = [each for each in sessions.c if each.name not in ("surprise", "pattern")]
    together = sa.select(*columns, *joined.c["surprise", "pattern", "reasons"])
    together = together.add_columns(joined.c.sessions.label("parts")).join_from(joined, sessions)
    queries = (
        query.where(own, column.is_not(None)).order_by(column.desc()).limit(1)
        for query, column in ((alone, sessions.c.surprise), (together, joined.c.surprise))
    )
    if not (rows := [row for query in queries for row in db().execute(query)]):
        return None
    row = max(rows, key=lambda each: each.surprise)
    part = scenes.of_joined(db(), row, row.parts) if row.parts else scenes.of_session(db(), row)
    lane = Lane(row.lane)
    beside = scenes.ordinary(db(), state().clustered, lane, row.segment, row.time)
    reasons = row.reasons.splitlines() or [f"it came closest to {row.pattern}, and drew no alert"]
    scene = scenes.compose(lane, [part, beside])
    return {"scene": scene, "reasons": reasons, "finding": None, "passages": None}
