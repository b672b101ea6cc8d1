"""The list of alerts, and the pages of one alert and of one session."""

from typing import Any

import sqlalchemy as sa
from flask import Blueprint, Response, abort

from streams.alerts.findings import Finding
from streams.cases.changes import Subject
from streams.cases.pages import SIZE, Page
from streams.cases.store import find_case
from streams.console import scenes
from streams.console.access import require, user
from streams.console.alert_list import AlertFilter, Status, list_alerts
from streams.console.views.context import (
    argument,
    db,
    done,
    pattern_names,
    reason,
    render,
    since,
    state,
)
from streams.curation.corrections import mark_wrong
from streams.curation.editor import Editor, Options
from streams.farms.figure import draw_passages
from streams.history import tables
from streams.history.findings import find, of_sessions, with_evidence
from streams.lanes import Lane
from streams.patterns.publisher import StaleError

routes = Blueprint("alerts", __name__)


@routes.get("/alerts")
def alerts() -> str:
    drifted = [rate for rate in state().topics.value.rates if rate.muted]
    return render("alerts.html", page=listed_alerts(), patterns=pattern_names(), drifted=drifted)


@routes.get("/alerts/<alert_id>")
def alert(alert_id: str) -> str:
    finding = _require_alert(alert_id)
    clusters = state().clusters.value
    cluster = next((c for c in clusters if any(m.id == alert_id for m in c.members)), None)
    subject = Subject.of(finding.alert.player, finding.alert.session)
    case = find_case(db(), subject.id)
    return render("alert.html", shown=evidence_of(finding), cluster=cluster, case=case)


@routes.get("/sessions/<int(max=9223372036854775807):number>")
def session(number: int) -> str:
    row = db().execute(sa.select(tables.sessions).filter_by(id=number)).first()
    if row is None:
        abort(404, "There is no such session. It may have expired.")
    beside = scenes.ordinary(db(), state().clustered, Lane(row.lane), row.segment, row.time - 1)
    scene = scenes.compose(Lane(row.lane), [scenes.of_session(db(), row), beside])
    return render(
        "session.html", session=row, findings=of_sessions(db(), [row.id])[row.id], scene=scene
    )


@routes.post("/alerts/<alert_id>/wrong")
def wrong(alert_id: str) -> Response:
    require("publisher")
    finding = _require_alert(alert_id)
    if finding.retraction:
        raise StaleError("the alert has been retracted since you looked")
    with state().publishing(finding.alert.lane, user().name) as publisher:
        outcome = mark_wrong(Editor(publisher), state().ledger, finding.alert, Options(reason()))
    return done(" ".join(outcome.done))


def listed_alerts(
    within: sa.ColumnElement[bool] | None = None,
    prefix: str = "",
    status: Status | None = None,
    size: int = SIZE,
) -> Page[Finding]:
    """`prefix` starts the names of its arguments, where a page has several lists."""
    wanted = AlertFilter(
        status=argument(f"{prefix}status", Status, status),
        pattern=argument(f"{prefix}pattern"),
        lane=argument(f"{prefix}lane", Lane),
        since=None if prefix else since(),
        search=argument(f"{prefix}q", default=""),
    )
    return list_alerts(db(), wanted, argument(f"{prefix}cursor"), size, within)


def evidence_of(finding: Finding) -> dict[str, Any]:
    alert = finding.alert
    parts = [
        scenes.of_alert(db(), finding),
        scenes.ordinary(db(), state().clustered, alert.lane, alert.segment, alert.time),
        scenes.example(state().catalog, finding),
    ]
    return {
        "scene": scenes.compose(alert.lane, parts),
        "reasons": finding.reasons,
        "finding": finding,
        "passages": draw_passages(alert.evidence),
    }


def _require_alert(alert_id: str) -> Finding:
    found = with_evidence(db(), find(db(), tables.alerts.c.id == alert_id))
    return found[0] if found else abort(404, "There is no such alert. It may have expired.")
