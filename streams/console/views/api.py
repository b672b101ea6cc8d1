"""The JSON API: the console's lists and decisions, for programs."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from flask import Blueprint, Response, request
from msgspec import Meta, Struct

from detector.errors import TapwatchError
from streams.alerts.findings import Finding
from streams.cases.decisions import Verb
from streams.cases.pages import SIZE, Page
from streams.cases.precision import pattern_precisions, precisions
from streams.cases.queue import list_cases
from streams.cases.store import Case, changes_of
from streams.cases.webhooks import backlogs
from streams.console.views.alerts import listed_alerts
from streams.console.views.cases import change_cases, require_case, wanted_cases
from streams.console.views.context import argument, db
from streams.console.views.farms import listed_farms

T = TypeVar("T")
routes = Blueprint("api", __name__)


class _Decision(Struct, forbid_unknown_fields=True):
    action: Verb
    cases: dict[str, int]
    """The revision of each that was looked at, by its id."""
    reason: str = ""


@routes.get("/api/cases")
def cases() -> Response:
    return _page(list_cases(db(), wanted_cases(), argument("cursor"), _limit()), Case.as_json)


@routes.get("/api/cases/<case_id>")
def case(case_id: str) -> Response:
    return _json(require_case(case_id).as_json() | {"changes": changes_of(db(), case_id, 1000)})


@routes.post("/api/cases")
def decide() -> Response:
    try:
        asked = msgspec.json.decode(request.get_data(), type=_Decision)
    except (ValueError, RecursionError) as error:
        raise TapwatchError(f"the body is not a decision: {error}") from None
    return _json({"changes": change_cases(asked.action, asked.cases, asked.reason).changes})


@routes.get("/api/alerts")
def alerts() -> Response:
    return _page(listed_alerts(size=_limit()), _alert)


@routes.get("/api/farms")
def farms() -> Response:
    return _page(listed_farms(_limit()), lambda each: each)


@routes.get("/api/precision")
def precision() -> Response:
    rows = [
        msgspec.structs.asdict(version) | each._asdict() | {"interval": each.interval}
        for version, each in precisions(db()).items()
    ]
    totals = [
        {"lane": lane, "pattern": name, "interval": each.interval} | each._asdict()
        for (lane, name), each in sorted(pattern_precisions(db()).items())
    ]
    return _json({"items": rows, "patterns": totals, "next": None})


@routes.get("/api/webhooks")
def webhooks() -> Response:
    return _json({"items": backlogs(db()), "next": None})


def _alert(finding: Finding) -> dict[str, Any]:
    retracted = finding.retraction and finding.retraction.time
    more = {"evidence": {"reasons": finding.reasons}, "retracted": retracted}
    return msgspec.structs.asdict(finding.alert) | more


def _limit() -> int:
    limit: int = argument("limit", Annotated[int, Meta(ge=1, le=500)], SIZE)
    return limit


def _page(page: Page[T], convert: Callable[[T], Any]) -> Response:
    return _json({"items": list(map(convert, page.rows)), "next": page.next})


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), mimetype="application/json")
