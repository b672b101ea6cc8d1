"""Finding any player, their page, their exemptions and their exports."""

import sqlalchemy as sa
from flask import Blueprint, Response, abort, request

from detector.errors import TapwatchError
from streams.cases.changes import State, Subject
from streams.cases.evidence import of_subject
from streams.cases.queue import (
    Filter,
    find_cases,
    list_cases,
    names_like,
    recent_players_like,
    search_limit,
)
from streams.cases.store import find_case
from streams.console.access import require, user
from streams.console.exports import export_case, file_name
from streams.console.views.alerts import listed_alerts
from streams.console.views.context import (
    argument,
    db,
    done,
    expected,
    pattern_names,
    reason,
    render,
    searched,
    state,
)
from streams.console.views.sessions import listed_sessions
from streams.curation import exemptions as operator
from streams.curation.wording import moment
from streams.farms.queries import farm_of
from streams.history.tables import LIVE, alerts, sessions
from streams.lanes import Lane
from streams.patterns import records

routes = Blueprint("players", __name__)
_MOST_NAMES = 25


@routes.get("/players")
def players() -> str:
    typed = argument("q", default="")
    exact = [name for name in dict.fromkeys([typed, typed.strip()]) if name and _is_known(name)]
    found = dict.fromkeys(exact + (recent_players_like(db(), typed) if typed.strip() else []))
    names = {Subject("player", name).id: name for name in list(found)[:_MOST_NAMES]}
    with_case = find_cases(db(), names)
    ended = argument("exempt_state") == "ended"
    exemptions = operator.exemptions(state().catalog, ended=ended)
    wanted = Filter(state=argument("state", State, "any"), kind="player", search=typed)
    page = list_cases(db(), wanted, argument("cursor"), 25)
    return render(
        "players.html",
        typed=typed.strip(),
        page=page,
        caseless=[name for case_id, name in names.items() if case_id not in with_case],
        more_names=len(found) > _MOST_NAMES,
        limit=search_limit(db()) if typed.strip() else None,
        exemptions=searched(exemptions, lambda each: (each.player, each.author), "exempt_"),
    )


@routes.get("/player")
def player() -> tuple[str, int]:
    name, catalog = _name(), state().catalog
    subject, known = Subject("player", name), _is_known(name)
    history = operator.exemption_history(catalog, name)[::-1]
    page = render(
        "player.html",
        player=name,
        known=known,
        alike=[] if known else _alike(name),
        limit=None if known else search_limit(db()),
        case=find_case(db(), subject.id),
        farm=farm_of(db(), name),
        alerts=listed_alerts(of_subject(alerts, subject), "alerts_", "any", 25),
        sessions=listed_sessions(subject, 25),
        standing=db().scalar(sa.select(sa.func.count()).where(of_subject(alerts, subject), LIVE)),
        exemption=operator.exemption_of(catalog, name),
        history=searched(history, lambda each: [each.author], "history_", 10),
        expect=catalog.stamp(records.EXEMPT + records.player_hash(name)),
        patterns=pattern_names(),
    )
    return page, 200 if known or history else 404


@routes.get("/case")
def export() -> Response:
    name, internal = _name(), bool(argument("internal"))
    if not (page := export_case(db(), state().catalog, name, internal)[0]):
        abort(404, "This player has no alert to export.")
    saved = {"Content-Disposition": f"attachment; filename={file_name(name, internal)}"}
    return Response(page, headers=saved)


@routes.post("/exempt")
def exempt() -> Response:
    require("reviewer")
    name, expect, why = _name(), expected(), reason()
    if not (ending := bool(argument("end"))) and not (_is_known(name) or argument("unknown")):
        raise TapwatchError(f"no player is known as {name!r}; check the name, or tick the box")
    with state().publishing(Lane.TOUCHES, user().name) as publisher:
        if ending:
            operator.end_exemption(publisher, name, why, expect=expect)
            return done(f"The exemption of {name} has ended.")
        until = operator.exempt(publisher, name, argument("days", float, 0), why, expect=expect)
    return done(f"{name} is exempt until {moment(until)}.")


def _name() -> str:
    return request.args.get("name") or abort(400, "Name a player.")


def _alike(name: str, most: int = 8) -> list[str]:
    search = f"{name.strip()[:-1] or name}*"
    found = names_like(db(), search, "player", most) + recent_players_like(db(), search)
    return list(dict.fromkeys(found))[:most]


def _is_known(name: str) -> bool:
    subject = Subject("player", name)
    seen = (sa.exists().where(of_subject(table, subject)) for table in (sessions, alerts))
    return bool(db().scalar(sa.select(sa.or_(*seen))) or find_case(db(), subject.id))
