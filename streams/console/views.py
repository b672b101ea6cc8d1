"""The console's pages."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from flask import Blueprint, Response, g, request

from detector.errors import TapwatchError
from streams.console.pages import render, render_case
from streams.console.state import ConsoleState
from streams.patterns.fitter import NoReferenceError
from streams.patterns.records import player_hash
from streams.review.archive import Archive, Finding, rank_players
from streams.review.discovery import examples_of, shared_reasons
from streams.review.players import exemption_of, exemptions
from streams.review.wording import history, standings

pages = Blueprint("pages", __name__)
_ROWS = 100


def state() -> ConsoleState:
    current: ConsoleState = g.state
    return current


@pages.get("/")
def alerts() -> str:
    pattern, search = request.args.get("pattern", ""), request.args.get("q", "").casefold()
    shadow = bool(request.args.get("shadow"))
    found = [
        each
        for each in state().findings
        if bool(each.alert.shadow) == shadow
        and pattern in ("", each.alert.pattern)
        and (not search or search in _names(each).casefold())
    ]
    clusters = state().clusters()
    return render(
        "alerts.html",
        sessions=(sessions := _by_session(found))[:_ROWS],
        total=len(sessions),
        patterns=sorted({each.alert.pattern for each in state().findings} | {pattern} - {""}),
        query=request.args,
        clusters=[
            (each, shared_reasons((m.reasons for m in each.members), 2)) for each in clusters
        ],
        drifted=[rate for rate in state().rates() if rate.muted],
    )


@pages.get("/alerts/<alert_id>")
def alert(alert_id: str) -> str:
    finding = state().finding(alert_id)
    cluster = next((c for c in state().clusters() if any(m is finding for m in c.members)), None)
    return render(
        "alert.html",
        finding=finding,
        alert=finding.alert,
        examples=state().examples(finding.alert),
        cluster=cluster,
        ordinary=state().ordinary(finding.alert.lane),
    )


@pages.get("/clusters/<alert_id>")
def cluster(alert_id: str) -> str:
    """A cluster goes by any of its alerts, since its members change as alerts come."""
    for found in state().clusters():
        if any(each.alert.id == alert_id for each in found.members):
            shown = examples_of(found.members)
            return render_cluster(shown, shown, members=found.members, cluster=found)
    raise TapwatchError("this alert is no longer in a cluster")


def render_cluster(shown: Sequence[Finding], chosen: Sequence[Finding], **values: Any) -> str:
    values = {"members": shown, "cluster": None, "form": {}, "facts": [], "refusal": None, **values}
    return render(
        "cluster.html",
        shown=shown,
        chosen={each.alert.id for each in chosen},
        reasons=shared_reasons(each.reasons for each in values["members"]),
        ordinary=state().ordinary(shown[0].alert.lane),
        **values,
    )


@pages.get("/players")
def players() -> str:
    ranked = rank_players(state().findings)
    exempt = exemptions(state().catalog)
    return render("players.html", ranked=ranked[:_ROWS], total=len(ranked), exempt=exempt)


@pages.get("/player")
def player() -> str:
    name = request.args["name"]
    found = [each for each in state().findings if each.alert.player == name]
    exemption = exemption_of(state().catalog, name)
    return render("player.html", player=name, sessions=_by_session(found), exemption=exemption)


@pages.get("/case")
def case() -> Response:
    """It reads the topics anew, as the console holds only the latest alerts."""
    name, connection = request.args["name"], state().connection
    topics = (connection.topics.alerts, connection.topics.shadow)
    findings = Archive(lambda each: each.player == name).read(connection, *topics)
    saved = {"Content-Disposition": f"attachment; filename=case-{player_hash(name)[:12]}.html"}
    return Response(render_case(name, findings, state().catalog), headers=saved)


@pages.get("/patterns")
def patterns() -> str:
    rates, lanes = state().rates(), list[dict[str, Any]]()
    sessions: Counter[tuple[str, str]] = Counter()
    raised: Counter[tuple[str, str]] = Counter()
    for rate in rates:
        sessions[rate.lane, rate.head] += rate.sessions
        raised[rate.lane, rate.head] += rate.alerts + rate.shadowed
    for lane, publisher in state().publishers.items():
        try:
            heads = publisher.fitter.heads()
        except NoReferenceError as error:
            lanes.append({"lane": lane, "error": str(error)})
            continue
        lines = list(standings(publisher.catalog, heads, publisher.patterns))
        lanes.append({"lane": lane, "error": None, "reference": heads.reference, "lines": lines})
    log = history(state().catalog)[: -_ROWS - 1 : -1]
    rates.sort(key=lambda rate: not rate.muted)
    return render(
        "patterns.html", lanes=lanes, rates=rates[:500], sessions=sessions, raised=raised, log=log
    )


def _by_session(findings: Sequence[Finding]) -> list[list[Finding]]:
    """One row for a session, the latest first, with its clearest alert leading."""
    rows: dict[tuple[str, str], list[Finding]] = {}
    for each in reversed(findings):
        rows.setdefault((each.alert.lane, each.alert.session), []).append(each)
    return [sorted(row, key=lambda f: f.alert.threshold - f.alert.score) for row in rows.values()]


def _names(finding: Finding) -> str:
    alert = finding.alert
    return "\n".join(filter(None, (alert.player, alert.session, alert.segment, alert.id)))
