"""The console's changes. Each is what a command does, and each needs a reason."""

import secrets
from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from werkzeug import Response

from detector.errors import RefusedError, TapwatchError
from streams.console.views import render_cluster, state
from streams.lanes import Lane
from streams.review import players, publishing
from streams.review.changes import Editor, Options
from streams.review.clearing import clear
from streams.review.rollback import roll_back
from streams.review.wording import describe_draft, moment

actions = Blueprint("actions", __name__)


@actions.post("/publish")
def publish() -> Response | str:
    """Show how a cluster would do as a pattern and, once that has been seen, publish it."""
    form = request.form
    shown = [state().finding(each) for each in form.getlist("shown")]
    chosen = [each for each in shown if each.alert.id in form.getlist("example")]
    if len({each.alert.lane for each in shown}) != 1:
        abort(400, "The examples must be of one lane.")
    publisher, name = state().publishers[shown[0].alert.lane], form["name"].strip()
    try:
        examples = [each.example() for each in chosen]
        draft = publisher.draft(name, examples, [each.alert.player for each in chosen])
    except RefusedError as error:
        return render_cluster(shown, chosen, form=form, refusal=str(error))
    if form["step"] not in ("live", "shadow"):
        facts = describe_draft(publisher, draft)
        if name in publisher.fitter.heads().versions:
            facts.append(f"{name} is live already: these examples would replace its own.")
        return render_cluster(shown, chosen, form=form, facts=facts)
    outcome = publishing.publish(
        Editor(publisher), draft, Options(_reason()), form["step"] == "shadow"
    )
    said, shadow = " ".join(outcome.done), outcome.shadow
    return _done(said, "pages.alerts", pattern=name, shadow=1 if shadow else None)


@actions.post("/alerts/<alert_id>/wrong")
def wrong(alert_id: str) -> Response:
    finding = state().finding(alert_id)
    outcome = clear(Editor(state().publishers[finding.alert.lane]), [finding], Options(_reason()))
    return _done(" ".join(outcome.done), "pages.alert", alert_id=alert_id)


@actions.post("/patterns")
def change_pattern() -> Response:
    if (lane := request.form.get("lane", type=Lane)) is None:
        abort(400, "There is no such lane.")
    publisher, name, action = state().publishers[lane], request.form["name"], request.form["action"]
    editor, options = Editor(publisher), Options(_reason())
    if action == "promote":
        outcome = publishing.promote(editor, name, options)
    elif action == "rollback":
        outcome = roll_back(editor, name, options)
    elif action in ("remove", "drop"):
        outcome = publishing.remove(editor, name, options, shadow=action == "drop")
    else:
        abort(400, "There is no such action.")
    return _done(" ".join(outcome.done), "pages.patterns")


@actions.post("/exempt")
def exempt() -> Response:
    publisher, player = state().publishers[Lane.TOUCHES], request.args["name"]
    if request.form.get("end"):
        players.end_exemption(publisher, player, _reason())
        return _done("The exemption has ended.", "pages.player", name=player)
    until = players.exempt(publisher, player, request.form.get("days", 0.0, float), _reason())
    return _done(f"Exempt until {moment(until)}.", "pages.player", name=player)


def _reason() -> str:
    if reason := request.form.get("reason", "").strip():
        return reason
    raise TapwatchError("give a reason: it is recorded with the change")


def _done(notice: str, endpoint: str, **values: Any) -> Response:
    """Lead to a page that shows the change, and that can be reloaded without repeating it."""
    state().catch_up()
    state().notices = {(key := secrets.token_hex(4)): notice}
    return redirect(url_for(endpoint, done=key, **values), 303)
