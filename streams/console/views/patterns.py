"""The patterns in force, the segments and the log; and changing a pattern."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Literal

from flask import Blueprint, Response, jsonify

from detector.errors import TapwatchError
from streams.cases.precision import pattern_precisions
from streams.console.access import require, user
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
from streams.curation.editor import Editor, Options, Outcome
from streams.curation.publication import promote, remove, restore
from streams.curation.rollback import roll_back
from streams.curation.wording import history
from streams.lanes import Lane
from streams.patterns import records

routes = Blueprint("patterns", __name__)
_CHANGES: dict[str, tuple[Callable[[Editor, str, Options], Outcome], str]] = {
    "promote": (promote, "Promote"),
    "rollback": (roll_back, "Roll back"),
    "remove": (remove, "Remove"),
    "drop": (partial(remove, shadow=True), "Drop from shadow"),
    "restore": (restore, "Restore"),
    "retry": (partial(restore, shadow=True), "Restore in shadow"),
}


@routes.get("/patterns")
def patterns() -> str:
    lanes, rates = state().patterns.value, state().topics.value.rates
    judged: Counter[tuple[str, str]] = Counter()
    raised: Counter[tuple[str, str]] = Counter()
    for rate in rates:
        judged[rate.lane, rate.head] += rate.sessions
        raised[rate.lane, rate.head] += rate.alerts + rate.shadowed
    rows = [
        (lane, line, each.catalog.stamp(records.patterns(lane) + line.name))
        for lane, each in lanes.items()
        for line in each.standings
        if argument("state") in (None, line.state)
    ]
    segments = [r for r in rates if not argument("segments_moved") or r.state != "ordinary"]
    segments.sort(key=lambda rate: not rate.muted)
    log = history(state().catalog)[::-1]
    if kind := argument("log_kind", Literal["pattern", "reference", "player"]):
        log = [each for each in log if kind in each.subject.split("/")[:2]]
    return render(
        "patterns.html",
        lanes=lanes,
        page=searched(rows, lambda row: (row[1].name, row[0])),
        judged=judged,
        raised=raised,
        precisions=pattern_precisions(db()),
        segments=searched(segments, lambda rate: (rate.segment, rate.head), "segments_", 25),
        log=searched(log, lambda each: (each.author, *each.subject.split("/")), "log_", 25),
    )


@routes.post("/patterns")
def change() -> Response:
    """First it says what would happen. Both steps name the state that the page showed."""
    require("publisher")
    chosen, lane = argument("action") or argument("preview"), argument("lane", Lane)
    if chosen not in _CHANGES or lane is None:
        raise TapwatchError("there is no such action")
    (make, label), name = _CHANGES[chosen], argument("name", default="")
    sure, expect = bool(argument("action")), expected()
    options = Options(
        reason() if sure else "", dry_run=not sure, force=bool(argument("force")), expect=expect
    )
    with state().publishing(lane, user().name) as publisher:
        outcome = make(Editor(publisher), name, options)
    if sure:
        return done(" ".join(outcome.done))
    values = {"outcome": outcome, "action": chosen, "label": label, "name": name}
    return jsonify(preview=render("planned.html", **values))
