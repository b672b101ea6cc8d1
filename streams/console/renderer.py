"""Rendering pages. Every value is escaped, and control characters are spelled out."""

import time
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from detector.interface import UNJUDGED
from detector.points import EVENT_TYPES
from streams.base.text import printable
from streams.cases.strength import FAINT
from streams.console import timelines
from streams.curation.wording import moment, version_name


def _finalize(value: object) -> object:
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _when(ms: float) -> str:
    return moment(ms / 1000)


def _ago(ms: float) -> str:
    seconds = time.time() - ms / 1000
    for unit, size, least in (("days", 86_400, 2), ("h", 3600, 1), ("min", 60, 1)):
        if seconds >= least * size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


TEMPLATES = Environment(
    loader=PackageLoader("streams.console", ""),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "moment": moment,
    "when": _when,
    "ago": _ago,
    "version": version_name,
    "commas": "{:,}".format,
    "of": _count,
    "duration": timelines.duration,
}
TEMPLATES.globals |= {"event_types": EVENT_TYPES, "timelines": timelines}
TEMPLATES.globals |= {"unjudged": UNJUDGED, "faint": FAINT}


def render_template(name: str, /, **values: Any) -> str:
    return TEMPLATES.get_template(f"templates/{name}").render(values)
