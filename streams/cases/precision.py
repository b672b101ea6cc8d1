"""How often each version of a pattern was right, by the cases that reviewers decided."""

import math
from typing import NamedTuple

import sqlalchemy as sa

from streams.cases.changes import PatternVersion
from streams.cases.tables import verdicts
from streams.lanes import Lane

_Z = 1.959964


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
    confirmed = sa.func.count().filter(verdicts.c.confirmed)
    rows = db.execute(sa.select(*key, confirmed, sa.func.count()).group_by(*key).order_by(*key))
    return {PatternVersion(Lane(r[0]), r[1], r[2]): Precision(r[3], r[4]) for r in rows}
