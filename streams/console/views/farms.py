"""Farms: accounts that share a recording, decided together."""

from flask import Blueprint, abort

from streams.cases.changes import Subject
from streams.cases.pages import SIZE, Page
from streams.cases.queue import find_cases, names_like
from streams.console.views.cases import MOST_CASES
from streams.console.views.context import argument, db, render, searched, since
from streams.farms import queries
from streams.farms.figure import draw_passages
from streams.farms.queries import Farm, Member
from streams.history.findings import find, with_evidence
from streams.history.tables import alerts

routes = Blueprint("farms", __name__)


@routes.get("/farms")
def farms() -> str:
    return render("farms.html", page=listed_farms())


@routes.get("/farms/<int(max=9223372036854775807):number>")
def farm(number: int) -> str:
    found = queries.farm(db(), number) or abort(404, "There is no such farm. Two may have merged.")
    cases = find_cases(db(), [subject_of(each).id for each in found.members])
    members = [(each, cases.get(subject_of(each).id)) for each in found.members]
    accused = [(member, case) for member, case in members if member.accused and case]
    sample = [member.sessions[0] for member, _ in accused[:3]]
    raised = with_evidence(db(), find(db(), alerts.c.session.in_(sample)))
    drawn = (draw_passages(each.alert.evidence) for each in raised)
    wanted = argument("state")
    listed = [(m, case) for m, case in members if not wanted or (case and case.state == wanted)]
    return render(
        "farm.html",
        farm=found,
        members=searched(listed, lambda row: (row[0].player, *row[0].sessions, *row[0].devices)),
        open=[case for _, case in accused if case.state == "open"][:MOST_CASES],
        decided=[case for _, case in accused if case.state != "open"][:MOST_CASES],
        passages=next(filter(None, drawn), None),
    )


def listed_farms(size: int = SIZE) -> Page[Farm]:
    """The largest first. A search finds the farm of a player or a session."""
    if (typed := argument("q", default="")).strip():
        names = [typed, typed.strip(), *names_like(db(), typed)]
        ways = (queries.farm_of, queries.farm_of_session)
        found = {f.id: f for name in names for way in ways if (f := way(db(), name))}
        return Page(list(found.values()))
    start = min(max(argument("cursor", int, 0), 0), 2**31)
    rows = queries.farms(db(), size + 1, start, since() or 0)
    following = str(start + size) if len(rows) > size else None
    return Page(rows[:size], following, str(max(start - size, 0)) if start else None)


def subject_of(member: Member) -> Subject:
    return Subject.of(member.player, member.sessions[0])
