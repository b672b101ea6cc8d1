"""Counts of what happened over time, kept as it happens so that no page has to count rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from streams.cases.tables import counts

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
SESSIONS, ALERTS, OPENED, CLOSED = "sessions", "alerts/", "opened", "closed"
"""The measures. A pattern's name follows `ALERTS`."""
_KEPT = {MINUTE: DAY, HOUR: 400 * DAY}


def record(db: sa.Connection, events: Iterable[tuple[str, int]]) -> None:
    """Count each measure once at its time, in a writer's transaction."""
    minutes = Counter((measure, time // MINUTE * MINUTE) for measure, time in events)
    added: Counter[tuple[int, int, str]] = Counter()
    for (measure, time), count in minutes.items():
        for span in _KEPT:
            added[span, time // span * span, measure] += count
    for (span, start, measure), count in added.items():
        key = {"span": span, "start": start, "measure": measure}
        more = sa.update(counts).filter_by(**key).values(count=counts.c["count"] + count)
        if not db.execute(more).rowcount:
            db.execute(sa.insert(counts), key | {"count": count})


def series(db: sa.Connection, start: int, step: int, steps: int) -> dict[str, list[int]]:
    """Each measure's count in each step, from `start`. A step is of whole minutes or hours."""
    found: dict[str, list[int]] = defaultdict(lambda: [0] * steps)
    query = sa.select(*counts.c["start", "measure", "count"]).where(
        counts.c.span == (MINUTE if step < HOUR else HOUR),
        counts.c.start.between(start, start + step * steps - 1),
    )
    for time, measure, count in db.execute(query):
        found[measure][(time - start) // step] += count
    return found


def first_time(db: sa.Connection) -> int | None:
    found: int | None = db.scalar(sa.select(sa.func.min(counts.c.start)).filter_by(span=HOUR))
    return found


def prune(db: sa.Connection, now: int) -> None:
    for span, kept in _KEPT.items():
        db.execute(sa.delete(counts).where(counts.c.span == span, counts.c.start < now - kept))
