"""Unknown cheats: clusters of anomalies, and dense groups among sessions that drew no alert."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import sqlalchemy as sa

from detector.core.pooling import Floats
from detector.interface import ANOMALY, DEFAULT_BUDGET
from streams.alerts.findings import Finding
from streams.console.members import Member
from streams.console.publishers import Patterns
from streams.curation.dense import dense_groups
from streams.curation.discovery import (
    MOST_SESSIONS,
    group,
    known_as,
    named_patterns,
    shared_reasons,
    suspects,
)
from streams.curation.input_tail import Seen
from streams.history.database import Database
from streams.history.findings import find_in, with_evidence
from streams.history.queries import History, Where
from streams.history.tables import LIVE, alerts, sessions
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import Catalog

_REST, _GROWTH = 50, 1.2
"""Dense groups are sought again after this many times as long as it took, or with more sessions."""


@dataclass(frozen=True)
class Cluster:
    members: list[Member]
    """The most typical first."""
    reasons: list[str]
    known_as: list[str] = field(default_factory=list)
    published_as: str | None = None
    in_shadow: bool = False

    @classmethod
    def of(cls, members: list[Member], named: Mapping[str, Sequence[str]]) -> "Cluster":
        known = known_as([named.get(each.session, ()) for each in members])
        return cls(members, shared_reasons(each.reasons for each in members), known)

    @property
    def unnamed(self) -> bool:
        return not (self.published_as or self.known_as)

    @property
    def alerted(self) -> bool:
        return self.members[0].number is None


class Clusterer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lanes: Mapping[Lane, Patterns] = {}
        self._findings: dict[int, Finding] = {}
        self._places: dict[str, Floats] = {}
        self._alerted: list[Cluster] = []

    def find(self, lanes: Mapping[Lane, Patterns], dense: Sequence[Cluster]) -> list[Cluster]:
        """The anomalies' clusters and the `dense` ones. Those that no pattern names come first."""
        moved = any(each.reference is not lanes[k].reference for k, each in self._lanes.items())
        self._lanes, self._places = lanes, {} if moved else self._places
        if (findings := self._read_alerts()).keys() != self._findings.keys() or moved:
            ordered = [findings[number] for number in sorted(findings)]
            self._alerted = [each for lane in Lane for each in self._group(ordered, lane)]
            kept = {each.alert.id for each in ordered}
            self._places = {key: place for key, place in self._places.items() if key in kept}
            self._findings = findings
        catalog = lanes[Lane.TOUCHES].catalog
        found = (_with_standing(catalog, each) for each in (*self._alerted, *dense))
        return sorted(filter(None, found), key=lambda each: not each.unnamed)

    def _read_alerts(self) -> dict[int, Finding]:
        """The latest anomalies, and the other alerts of their sessions."""
        query = sa.select(*alerts.c["number", "session"]).where(LIVE)
        latest = query.filter_by(pattern=ANOMALY).order_by(alerts.c.time.desc())
        with self._database.read() as db:
            anomalies = db.execute(latest.limit(MOST_SESSIONS)).all()
            others = query.where(alerts.c.session.in_({each.session for each in anomalies}))
            named = [row.number for row in db.execute(others.where(alerts.c.pattern != ANOMALY))]
            numbers = {each.number for each in anomalies} | set(named[:MOST_SESSIONS])
            found = {n: each for n, each in self._findings.items() if n in numbers}
            new = with_evidence(db, find_in(db, alerts.c.number, numbers - found.keys()))
        return found | {each.number: each for each in new}

    def _group(self, findings: list[Finding], lane: Lane) -> list[Cluster]:
        if not (chosen := suspects(findings, lane)):
            return []
        if new := [each for each in chosen if each.alert.id not in self._places]:
            examples = [each.example() for each in new]
            places = self._lanes[lane].scorer.locate(examples, self._lanes[lane].reference)
            self._places |= zip((each.alert.id for each in new), places, strict=True)
        groups = group(chosen, np.array([self._places[each.alert.id] for each in chosen]))
        named = named_patterns(findings, lane)
        return [Cluster.of(list(map(Member.alerted, each)), named) for each in groups]


class DenseSeeker:
    """It takes seconds, so it has a thread of its own."""

    def __init__(self, database: Database) -> None:
        self._history, self._due = History(database), 0.0
        self._quiet: list[int] = []
        self._found: list[Cluster] = []

    def find(self, lanes: Mapping[Lane, Patterns]) -> list[Cluster]:
        began = time.monotonic()
        query = sa.select(sessions.c.id).filter_by(ended=True, unjudged=None, alerted="")
        with self._history.database.read() as db:
            quiet = list(db.scalars(query.order_by(sessions.c.time.desc()).limit(MOST_SESSIONS)))
        if quiet != self._quiet and (began >= self._due or len(quiet) > len(self._quiet) * _GROWTH):
            self._found = [each for lane in Lane for each in self._group(quiet, lane, lanes[lane])]
            self._quiet, self._due = quiet, began + _REST * (time.monotonic() - began)
        return self._found

    def _group(self, ids: list[int], lane: Lane, patterns: Patterns) -> list[Cluster]:
        rows = self._history.sessions(Where(lane=lane, ids=ids, alerted=False))
        pairs = list(zip(rows, self._history.sketches(rows), strict=True))
        seen = [Seen(row.session, row.player, row.segment, row.time, play) for row, play in pairs]
        stored = dict(zip(map(id, seen), pairs, strict=True))
        return [
            Cluster.of([Member.stored(*stored[id(e.seen)], e.reasons) for e in members], {})
            for members in dense_groups(patterns.scorer, patterns.reference, seen, DEFAULT_BUDGET)
        ]


def _with_standing(catalog: Catalog, cluster: Cluster) -> Cluster | None:
    """Without players who have been forgotten since, and with any pattern that was made of it."""
    if not (members := [e for e in cluster.members if not catalog.forgot(e.player, e.time)]):
        return None
    digests, under = {each.digest for each in members}, records.patterns(members[0].lane)
    for shadow in (False, True):
        for name, pointer in catalog.named(under).items():
            version = pointer.trial if shadow else pointer.live
            if version and digests.intersection(catalog.manifest(under + name, version).blobs):
                return replace(cluster, members=members, published_as=name, in_shadow=shadow)
    return replace(cluster, members=members)
