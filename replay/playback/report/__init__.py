"""A replay's results as one self-contained HTML page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from detector.points import EVENT_TYPES
from replay.playback.outcome import Outcome
from replay.playback.report.curves import draw_curves
from replay.playback.report.drawings import draw_galleries
from replay.playback.scores import score
from replay.playback.tables import tabulate, totals
from streams.base.text import printable
from streams.console.canvas import EVENTS


def render_report(outcome: Outcome) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    return environment.get_template("page.html").render(
        outcome=outcome,
        totals=totals(outcome),
        tables=tabulate(outcome),
        charts=draw_curves(score(outcome)),
        galleries=draw_galleries(outcome),
        event_types=EVENT_TYPES,
        drawn_events=EVENTS,
    )
