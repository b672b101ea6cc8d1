"""Rendering pages. Every value is escaped, and control characters are spelled out."""

import time
from collections.abc import Sequence
from typing import Any

from flask import g, request, url_for
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from detector.points import EVENT_TYPES
from streams.base.text import printable
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.review.archive import Finding
from streams.review.drawing import draw
from streams.review.players import exemption_of
from streams.review.wording import moment, version_name


def _finalize(value: object) -> object:
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_PAGES = Environment(
    loader=PackageLoader("streams.console", ""),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters |= {"moment": moment, "version": version_name, "commas": "{:,}".format}
_PAGES.globals |= {"draw": draw, "event_types": EVENT_TYPES, "url_for": url_for}


def render(template: str, **values: Any) -> str:
    """A page of the console, within a request."""
    notice = g.state.notices.get(request.args.get("done", ""))
    frame = {"notice": notice, "prefix": g.state.connection.prefix, "here": request.endpoint}
    return _PAGES.get_template(f"templates/{template}").render(frame | values)


def render_case(player: str, findings: Sequence[Finding], catalog: Catalog) -> str:
    """One page that loads nothing else. It may go to the player, so it shows no one else's play."""
    versions: dict[tuple[str, int], records.Manifest | None] = {}
    for alert in (each.alert for each in findings):
        paths = {
            (records.patterns(alert.lane) + alert.pattern, alert.pattern_version),
            (records.references(alert.lane) + alert.model, alert.reference_version),
        }
        versions |= {(path, v): catalog.manifests.get(f"{path}/{v}") for path, v in paths}
    return _PAGES.get_template("templates/case.html").render(
        player=player,
        findings=findings,
        versions=sorted(versions.items()),
        exemption=exemption_of(catalog, player),
        now=time.time(),
    )
