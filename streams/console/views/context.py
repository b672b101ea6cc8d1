"""What every view needs of its request."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec
import sqlalchemy as sa
from flask import Response, g, jsonify, request, url_for

from detector.errors import TapwatchError
from streams.base.clock import now
from streams.cases.activity import DAY, HOUR
from streams.cases.pages import SIZE, Page, page_of_list
from streams.cases.store import fold
from streams.console.access import user
from streams.console.renderer import render_template
from streams.console.state import ConsoleState
from streams.history.database import DatabaseError

T = TypeVar("T")
PERIODS = {"hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY}


def state() -> ConsoleState:
    current: ConsoleState = g.state
    return current


def db() -> sa.Connection:
    """One view of the database for the whole page."""
    if "db" not in g:
        g.resources = ExitStack()
        g.db = g.resources.enter_context(state().database.read())
    connection: sa.Connection = g.db
    return connection


def argument(name: str, kind: Any = str, default: Any = None) -> Any:
    """From the query or the form. An empty one is a missing one. Raises TapwatchError."""
    if not (given := request.values.get(name)):
        return default
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise TapwatchError(f"{name}: {error}") from None


def since() -> int | None:
    """A period's name, or from a program a time in milliseconds."""
    if (given := argument("since")) is None or given in PERIODS:
        return None if given is None else now() - PERIODS[given]
    if not (given.isdecimal() and len(given) < 16):
        raise TapwatchError(f"since: give milliseconds, or one of {', '.join(PERIODS)}")
    return int(given)


def reason() -> str:
    if given := request.form.get("reason", "").strip():
        return given
    raise TapwatchError("give a reason: it is recorded with the change")


def expected() -> str:
    """The stamp of what the page showed. No change is made without one."""
    if given := request.form.get("expect"):
        return given
    raise TapwatchError("the form does not say what its page showed; reload the page")


def searched(
    rows: Iterable[T], names: Callable[[T], Iterable[object]], prefix: str = "", size: int = SIZE
) -> Page[T]:
    """A page of a list in memory, searched as the database is: by a whole name, or `start*`."""
    typed = fold(argument(f"{prefix}q", default=""))

    def matches(name: str) -> bool:
        return name == typed or (typed.endswith("*") and name.startswith(typed[:-1]))

    kept = [r for r in rows if not typed or any(matches(fold(str(n))) for n in names(r) if n)]
    return page_of_list(kept, argument(f"{prefix}cursor"), size)


def pattern_names() -> list[str]:
    lanes = state().patterns.value.values()
    known = {each.name for lane in lanes for each in lane.standings}
    return sorted(known | {argument("pattern", default="")} - {""})


def render(template: str, /, **values: Any) -> str:
    try:
        troubles = state().troubles()
    except DatabaseError as error:
        troubles = [f"Not up to date: {error}."]
    frame = {"user": user(), "prefix": state().connection.prefix, "troubles": troubles}
    links = {"url_for": url_for, "here": here, "section": request.blueprint, "query": request.args}
    return render_template(template, **frame | links | values)


def here(**changes: str | None) -> str:
    """This page's address, with some of its query changed."""
    query = {name: value for name, value in (request.args.to_dict() | changes).items() if value}
    return f"{request.path}?{urlencode(query)}".removesuffix("?")


def done(notice: str, location: str | None = None) -> Response:
    """The page's script shows the notice once: at `location`, or else on the same page."""
    return jsonify(notice=notice, location=location)
