"""Evidence: a suspect's play beside ordinary play, on the same scale and axes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from detector.core.sketches import Sketch, points_of
from detector.points import Points
from streams.alerts.findings import Finding
from streams.cases.short_sessions import TOO_SHORT, join
from streams.cases.tables import cases
from streams.console.canvas import Axes, Drawing, Line, draw_together, lines_of
from streams.console.timelines import Span, Timeline, duration, read_intervals, timelines
from streams.history.tables import ALERT_OF_SESSION, alerts, excerpts, sessions, summaries
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog

Row = sa.Row[*tuple[Any, ...]]
_CANDIDATES, _ENOUGH_EVENTS = 300, 60


@dataclass(frozen=True)
class Part:
    title: str
    lines: list[Line]
    span: Span | None = None
    note: str = "an excerpt"


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    drawing: Drawing
    timeline: Timeline | None


@dataclass(frozen=True)
class Scene:
    lane: Lane
    panels: list[Panel]
    axes: Axes


def compose(lane: Lane, parts: Sequence[Part | None]) -> Scene:
    present = [each for each in parts if each is not None]
    drawings, axes = draw_together([each.lines for each in present], lane is Lane.POSITIONS)
    made = iter(timelines([each.span for each in present if each.span]))
    panels = [
        Panel(each.title, _note(each, drawing), drawing, next(made) if each.span else None)
        for each, drawing in zip(present, drawings, strict=True)
    ]
    return Scene(lane, panels, axes)


def of_alert(db: sa.Connection | None, finding: Finding, title: str = "This session") -> Part:
    """The play that led up to an alert. With a database, it is placed in its whole session."""
    alert, lines, row = finding.alert, lines_of(finding.points()), None
    if db is not None:
        query = sa.select(sessions).join_from(alerts, sessions, ALERT_OF_SESSION)
        row = db.execute(query.where(alerts.c.id == alert.id)).first()
    intervals, skipped = np.empty(0), 0
    if db and row and row.events >= alert.events:
        intervals, skipped = read_intervals(db, row.id)
    events, ended = max(row.events if row else 0, alert.events), bool(row and row.ended)
    first = _first(alert.lane, alert.events, lines)
    span = Span(events, first, alert.events, intervals, skipped, alerted=True, ended=ended)
    return Part(title, lines, span)


def of_session(db: sa.Connection, row: Row, title: str = "This session") -> Part:
    lines = lines_of(_excerpt(db, row.id))
    first = _first(row.lane, row.events, lines)
    span = Span(row.events, first, row.events, *read_intervals(db, row.id), ended=row.ended)
    return Part(title, lines, span)


def of_joined(db: sa.Connection, last: Row, count: int) -> Part:
    """Short sessions that were judged together, given the last of them."""
    query = sa.select(sessions.c.id).filter_by(owner=last.owner, lane=last.lane)
    query = query.where(sessions.c.unjudged.in_(TOO_SHORT), sessions.c.id <= last.id)
    ids = db.scalars(query.order_by(sessions.c.id.desc()).limit(count)).all()
    points = join([_excerpt(db, each) for each in reversed(ids)], break_ms=1000)
    return Part(f"{len(ids)} short sessions", lines_of(points), note="one after another")


def ordinary(
    db: sa.Connection, suspects: Collection[str], lane: Lane, segment: str | None, near: int | None
) -> Part | None:
    """A session of about that time and, if there is one, that segment, whose player has no case.

    It is none of `suspects`, since a cheat that nothing catches yet has no alert or case either.
    """
    for side in (sessions.c.time <= near, sa.true()) if near else (sa.true(),):
        # The lane is tested afterwards, so that one with no play does not cost a scan.
        latest = sa.select(sessions).where(side).order_by(sessions.c.time.desc())
        latest_rows = latest.limit(10 * _CANDIDATES).subquery()
        its = latest_rows.c
        query = sa.select(latest_rows).where(
            its.lane == lane.value,
            its.alerted == "",
            its.surprise < 1,
            ~sa.exists().where(cases.c.owner == its.owner),
            ~sa.exists().where(alerts.c.session == its.session),
        )
        found = db.execute(query.limit(_CANDIDATES + len(suspects)))
        if rows := [row for row in found if row.session not in suspects]:
            best = max(rows, key=lambda r: (r.segment == segment, min(r.events, _ENOUGH_EVENTS)))
            return of_session(db, best, "Ordinary player")
    return None


def example(catalog: Catalog, finding: Finding) -> Part | None:
    """One of those behind the version that raised an alert."""
    path = records.patterns(finding.alert.lane) + finding.alert.pattern
    names = catalog.manifest(path, finding.alert.pattern_version).blobs
    blob = next((catalog.blobs[name] for name in names if name in catalog.blobs), None)
    if blob is None:
        return None
    return Part("Pattern's example", lines_of(points_of(records.unpack_example(blob))))


def _excerpt(db: sa.Connection, session_id: int) -> Points:
    query = sa.select(excerpts.c.excerpt).join_from(summaries, excerpts)
    query = query.where(summaries.c.session_id == session_id).order_by(summaries.c.id.desc())
    return Sketch(b"", db.scalar(query.limit(1)) or b"").points()


def _first(lane: str, last: int, lines: list[Line]) -> int:
    """An avatar's events are its steps, and a line of its trail holds many."""
    drawn = sum(len(each.places) - 1 for each in lines) if lane == Lane.POSITIONS else len(lines)
    return max(last - drawn, 0)


def _note(part: Part, drawing: Drawing) -> str:
    span, lasts = part.span, duration(drawing.seconds)
    if span is None:
        return f"{part.note}, {lasts}"
    if span.first == 0 and span.last == span.events and span.ended:
        return f"the whole session: {span.events:,} events, {lasts}"
    whole = f"{span.events:,}" if span.ended else f"at least {span.events:,}"
    note = f"an excerpt: events {span.first + 1:,} to {span.last:,} of {whole}, {lasts}"
    if span.skipped:
        note += f"; the timeline lacks the first {span.skipped:,} strokes"
    return note
