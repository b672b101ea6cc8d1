"""Clusters of anomalies, and making a pattern of one."""

from flask import Blueprint, Response, abort, jsonify, request, url_for

from detector.errors import TapwatchError
from streams.console import scenes
from streams.console.access import require, user
from streams.console.canvas import draw, lines_of
from streams.console.members import find_members
from streams.console.views.context import (
    argument,
    db,
    done,
    expected,
    reason,
    render,
    searched,
    state,
)
from streams.curation.discovery import examples_of
from streams.curation.editor import Editor, Options
from streams.curation.publication import publish as publish_draft
from streams.curation.relatives import gather, unprotected
from streams.history.queries import History
from streams.patterns.publisher import StaleError
from streams.patterns.records import digest

routes = Blueprint("clusters", __name__)


@routes.get("/clusters")
def clusters() -> str:
    found = [each for each in state().clusters.value if each.unnamed or not argument("unnamed")]
    page = searched(
        found,
        lambda each: [
            *(each.published_as, *each.known_as),
            *(name for m in each.members for name in (m.player, m.session)),
        ],
        size=12,
    )
    typical = [draw(each.members[0].points()) for each in page.rows]
    return render("clusters.html", page=page, typical=typical, seeking=state().dense.value is None)


@routes.get("/clusters/<member_id>")
def cluster(member_id: str) -> str:
    """A cluster goes by any of its members, since those change as play comes."""
    clusters = state().clusters.value
    found = next((c for c in clusters if any(m.id == member_id for m in c.members)), None)
    if found is None:
        abort(404, "This session is no longer in a cluster.")
    shown, typical = examples_of(found.members), found.members[0]
    beside = scenes.ordinary(db(), state().clustered, typical.lane, typical.segment, typical.time)
    parts = [scenes.Part(each.session, lines_of(each.points())) for each in shown]
    if beside:
        parts.append(scenes.Part(beside.title, beside.lines))
    return render(
        "cluster.html",
        cluster=found,
        shown=shown,
        scene=scenes.compose(typical.lane, parts),
        members=searched(
            found.members,
            lambda m: (m.player, m.session, m.segment),
            "members_",
            25,
        ),
    )


@routes.post("/publish")
def publish() -> Response:
    """Show how the examples would do as a pattern. Only exactly that can then be published."""
    require("publisher")
    ticked, step = request.form.getlist("example"), argument("step")
    chosen = find_members(History(state().database), ticked)
    if len(chosen) != len(set(ticked)):
        raise StaleError("an example has been retracted or deleted since you looked")
    if len({each.lane for each in chosen}) != 1:
        raise TapwatchError("tick at least one example, all of one lane")
    name, shadow = " ".join(argument("name", default="").split()), step == "shadow"
    with state().publishing(chosen[0].lane, user().name) as publisher:
        examples, players = [f.example() for f in chosen], [f.player or f.session for f in chosen]
        editor, path = Editor(publisher), publisher.patterns + name
        if trying := step not in ("live", "shadow"):
            taken = gather(editor, examples, players) if argument("gather") else []
        else:  # The history has grown since, so it takes in those that the preview showed.
            shown = request.form.getlist("relative")
            taken = unprotected(editor, editor.known.traffic.find(shown, messages=0))
        draft = publisher.draft(
            name, examples + [e.play for e in taken], players + [e.account for e in taken]
        )
        parts = name, draft.manifest.blobs[: len(examples)], sorted(e.session for e in taken)
        tried, pointer = digest(repr(parts).encode())[:16], publisher.fitter.pointer(name)
        if trying:
            expect, weak = publisher.catalog.stamp(path), bool(draft.weakness)
            outcome = publish_draft(editor, draft, Options("", dry_run=True), weak, taken)
            values = {"name": name, "pointer": pointer, "tried": tried, "expect": expect}
            preview = render("tried.html", outcome=outcome, relatives=taken, weak=weak, **values)
            return jsonify(preview=preview)
        if argument("tried") != tried:
            raise TapwatchError("the name or the examples have changed since; try them again")
        force, expect = bool(argument("force")), expected()
        in_force = pointer.trial is not None or (pointer.live is not None and not shadow)
        if in_force and expect == publisher.catalog.stamp(path) and not argument("replace"):
            raise TapwatchError(f"this would replace a version of {name}; tick the box to do so")
        outcome = publish_draft(
            editor, draft, Options(reason(), force=force, expect=expect), shadow
        )
    state().clusters.refresh()
    return done(" ".join(outcome.done), url_for("patterns.patterns"))
