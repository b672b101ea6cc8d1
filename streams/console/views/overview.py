"""Alert rates, the backlog and precision over time, and how the webhooks are doing."""

from itertools import accumulate
from typing import Literal

from flask import Blueprint, Response

from streams.base.clock import now
from streams.cases import activity
from streams.cases.activity import DAY, HOUR, MINUTE
from streams.cases.precision import Precision, precision_rows, precision_series
from streams.cases.queue import count_open
from streams.cases.webhooks import backlogs, retry_now
from streams.console import charts
from streams.console.access import require
from streams.console.views.context import PERIODS, argument, db, done, render, searched, state

routes = Blueprint("overview", __name__)
_STEPS = {"hour": 2 * MINUTE, "day": HOUR, "week": 6 * HOUR, "month": DAY}
_SERIES = 6


@routes.get("/overview")
def overview() -> str:
    period = argument("period", Literal["hour", "day", "week", "month"]) or _shortest_period()
    size, count = _STEPS[period], PERIODS[period] // _STEPS[period]
    steps = charts.Steps((now() // size + 1 - count) * size, size, count)
    counted = activity.series(db(), steps.start, size, count)
    by_pattern = _by_pattern(counted)
    raised = [sum(each) for each in zip([0] * count, *by_pattern.values(), strict=True)]
    played, waiting = counted[activity.SESSIONS], count_open(db())
    rates = [1000 * a / s if s else 0 for a, s in zip(raised, played, strict=True)]
    decided = precision_series(db(), steps.start, size, count)
    points = {
        step: (each.share, *each.interval, f"{each} of {each.decided:,} cases")
        for step, each in enumerate(decided)
        if each.decided
    }
    versions = [row for row in precision_rows(db()) if argument("lane") in (None, row[0])]
    return render(
        "overview.html",
        period=period,
        periods=list(PERIODS),
        sessions=sum(played),
        alerts=sum(raised),
        waiting=waiting,
        precision=Precision(*map(sum, zip(*decided, strict=True))),
        charts={
            "Alerts": charts.bars(steps, by_pattern),
            "Alerts per 1,000 sessions": charts.bars(steps, {"per 1,000": rates}),
            "Open cases": charts.bars(steps, {"open": _backlog(counted, sum(waiting.values()))}),
            "Decided cases that were confirmed": charts.shares(steps, points),
        },
        versions=searched(versions, lambda row: [row[1]], size=25),
        webhooks=backlogs(db()),
    )


@routes.post("/webhooks/retry")
def retry() -> Response:
    require("reviewer")
    with state().database.write() as stored:
        retry_now(stored)
    return done("The failed deliveries are being tried again.")


def _shortest_period() -> str:
    """The shortest that holds all there is to show."""
    age = now() - (activity.first_time(db()) or now())
    return next((name for name, length in PERIODS.items() if age <= length), "month")


def _by_pattern(counted: dict[str, list[int]]) -> dict[str, list[int]]:
    found = [(k, values) for k, values in counted.items() if k.startswith(activity.ALERTS)]
    found.sort(key=lambda each: -sum(each[1]))
    named = {key.removeprefix(activity.ALERTS): values for key, values in found[:_SERIES]}
    if rest := [values for _, values in found[_SERIES:]]:
        named["(others)"] = [sum(each) for each in zip(*rest, strict=True)]
    return named


def _backlog(counted: dict[str, list[int]], open_now: int) -> list[int]:
    """At the end of each step, counted back from the present."""
    pairs = zip(counted[activity.OPENED], counted[activity.CLOSED], strict=True)
    undone = [closed - opened for opened, closed in pairs][:0:-1]
    return list(accumulate(undone, initial=open_now))[::-1]
