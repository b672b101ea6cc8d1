"""Clusters of the latest anomalies, found again whenever the alerts have changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from detector.core.pooling import Floats
from detector.interface import ANOMALY
from streams.console.findings import load
from streams.console.publishers import Patterns
from streams.history.database import Database, chunks
from streams.history.tables import alerts
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.review.archive import Finding
from streams.review.discovery import (
    MOST_SESSIONS,
    group,
    known_as,
    named_patterns,
    shared_reasons,
    suspects,
)

_STANDING = alerts.c.shadow.is_(None), alerts.c.retracted.is_(None)


@dataclass(frozen=True)
class Cluster:
    members: list[Finding]
    """The most typical first."""
    reasons: list[str]
    known_as: list[str]
    published_as: str | None
    in_shadow: bool

    @property
    def unnamed(self) -> bool:
        return not (self.published_as or self.known_as)


class Clusterer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._findings: dict[int, Finding] = {}
        self._places: dict[str, Floats] = {}
        self._lanes: Mapping[Lane, Patterns] = {}
        self._groups: list[tuple[list[Finding], list[str], list[str]]] = []

    def find(self, lanes: Mapping[Lane, Patterns]) -> list[Cluster]:
        """Those that no pattern explains come first."""
        moved = any(each.reference is not lanes[k].reference for k, each in self._lanes.items())
        self._lanes, self._places = lanes, {} if moved else self._places
        if (findings := self._read()).keys() != self._findings.keys() or moved:
            ordered = [findings[number] for number in sorted(findings)]
            self._groups = [each for lane in Lane for each in self._group(ordered, lane)]
            self._places = {f.alert.id: p for f in ordered if (p := self._place(f)) is not None}
            self._findings = findings
        catalog = lanes[Lane.TOUCHES].catalog
        found = [Cluster(*each, *_published_as(catalog, each[0])) for each in self._groups]
        return sorted(found, key=lambda each: not each.unnamed)

    def _read(self) -> dict[int, Finding]:
        """The latest anomalies, and the other alerts of their sessions."""
        query = sa.select(*alerts.c["number", "session"]).where(*_STANDING)
        latest = query.filter_by(pattern=ANOMALY).order_by(alerts.c.time.desc())
        with self._database.read() as db:
            anomalies = db.execute(latest.limit(MOST_SESSIONS)).all()
            others = query.where(alerts.c.session.in_({each.session for each in anomalies}))
            named = [row.number for row in db.execute(others.where(alerts.c.pattern != ANOMALY))]
            numbers = {each.number for each in anomalies} | set(named[:MOST_SESSIONS])
            found = {n: each for n, each in self._findings.items() if n in numbers}
            for some in chunks(numbers - found.keys(), 200):
                found |= load(db, some)
        return found

    def _place(self, finding: Finding) -> Floats | None:
        return self._places.get(finding.alert.id)

    def _group(
        self, findings: list[Finding], lane: Lane
    ) -> list[tuple[list[Finding], list[str], list[str]]]:
        if not (chosen := suspects(findings, lane)):
            return []
        if new := [each for each in chosen if self._place(each) is None]:
            examples = [each.example() for each in new]
            places = self._lanes[lane].scorer.locate(examples, self._lanes[lane].reference)
            self._places |= zip((each.alert.id for each in new), places, strict=True)
        named = named_patterns(findings, lane)
        return [
            (
                members,
                shared_reasons(each.reasons for each in members),
                known_as([named.get(each.alert.session, ()) for each in members]),
            )
            for members in group(chosen, np.array([self._place(each) for each in chosen]))
        ]


def _published_as(catalog: Catalog, members: Sequence[Finding]) -> tuple[str | None, bool]:
    """The pattern in force, if any, that has one of these as an example; and if only in shadow."""
    digests, under = {each.digest for each in members}, records.patterns(members[0].alert.lane)
    for shadow in (False, True):
        for name, pointer in catalog.named(under).items():
            version = pointer.trial if shadow else pointer.live
            if version and digests.intersection(catalog.manifest(under + name, version).blobs):
                return name, shadow
    return None, False
