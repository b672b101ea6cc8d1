"""How often alerts were right. Each case counts once, as it stands now."""

import math
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from streams.cases.changes import DECISIONS, PatternVersion
from streams.cases.tables import cases, verdicts
from streams.lanes import Lane

_Z = 1.959964
_DECIDED = cases.c.state.in_(DECISIONS) & (cases.c.kind != "segment")
_COUNTS = sa.func.count().filter(cases.c.state == "confirmed"), sa.func.count()


class Precision(NamedTuple):
    confirmed: int
    decided: int

    @property
    def share(self) -> float:
        return self.confirmed / self.decided

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        weight = self.decided + _Z**2
        centre = (self.confirmed + _Z**2 / 2) / weight
        spread = _Z * math.sqrt(self.confirmed * (1 - self.share) + _Z**2 / 4) / weight
        return max(centre - spread, 0), min(centre + spread, 1)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.share:.0%} ({low:.0%} to {high:.0%})"


def precisions(db: sa.Connection) -> dict[PatternVersion, Precision]:
    key = verdicts.c["lane", "pattern", "version"]
    query = sa.select(*key, *_COUNTS).join_from(verdicts, cases).where(_DECIDED)
    rows = db.execute(query.group_by(*key).order_by(*key))
    return {PatternVersion(Lane(r[0]), r[1], r[2]): Precision(r[3], r[4]) for r in rows}


def pattern_precisions(db: sa.Connection) -> dict[tuple[Lane, str], Precision]:
    """Over all of each pattern's versions. A case that several of them flagged counts once."""
    covered = sa.select(*verdicts.c["lane", "pattern", "case_id"]).distinct().subquery()
    query = sa.select(covered.c.lane, covered.c.pattern, *_COUNTS).join_from(covered, cases)
    rows = db.execute(query.where(_DECIDED).group_by(covered.c.lane, covered.c.pattern))
    return {(Lane(r[0]), r[1]): Precision(r[2], r[3]) for r in rows}


def precision_rows(db: sa.Connection) -> list[tuple[Lane, str, int | None, Precision]]:
    """Each pattern's versions, and then their total, whose version is None, if it has several."""
    totals, rows = pattern_precisions(db), list[tuple[Lane, str, int | None, Precision]]()
    for name, group in groupby(precisions(db).items(), lambda e: (e[0].lane, e[0].pattern)):
        rows += (own := [(*name, version.version, found) for version, found in group])
        if len(own) > 1:
            rows.append((*name, None, totals[name]))
    return rows


def precision_series(db: sa.Connection, start: int, step: int, steps: int) -> list[Precision]:
    """Of all cases, by the step of time in which each was last decided."""
    place = ((cases.c.decided - start) // step).label("place")
    query = sa.select(place, *_COUNTS).where(_DECIDED, cases.c.decided >= start)
    found = {r[0]: Precision(r[1], r[2]) for r in db.execute(query.group_by(sa.text("place")))}
    return [found.get(each, Precision(0, 0)) for each in range(steps)]
