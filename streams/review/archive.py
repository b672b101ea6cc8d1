"""What the alert and shadow topics hold, with retractions applied."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from detector.avatar.examples import as_example
from detector.core.trajectory import from_trajectory
from detector.errors import FormatError
from detector.points import POINT, Points, are_positions
from streams.messages import Alert
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.reader import AlertReader
from streams.settings import Connection


@dataclass(eq=False)
class Finding:
    """An alert, with its trajectory packed away: as lists it would take forty times the memory."""

    alert: Alert
    reasons: list[str]
    packed: bytes
    retraction: Alert | None = None

    @classmethod
    def of(cls, alert: Alert, trajectory: bool = True) -> "Finding":
        columns = alert.evidence.get("trajectory") if trajectory else None
        packed = zlib.compress(msgspec.json.encode(columns), 1)
        reasons = alert.evidence.get("reasons")
        said = list(map(str, reasons)) if isinstance(reasons, list) else []
        return cls(replace(alert, evidence={}), said, packed)

    @property
    def stands(self) -> bool:
        """Whether it accuses its player."""
        return not (self.retraction or self.alert.shadow)

    @cached_property
    def digest(self) -> str:
        """The name that its blob has, if it becomes an example."""
        return records.digest(records.pack_example(self.example()))

    def points(self) -> Points:
        """Empty where the evidence holds no trajectory."""
        columns: Any = msgspec.json.decode(zlib.decompress(self.packed))
        try:
            return from_trajectory(columns)
        except FormatError:
            return np.zeros(0, POINT)

    def example(self) -> Points:
        """For fitting a head, never for showing as evidence."""
        return as_example(points) if are_positions(points := self.points()) else points


class Archive:
    """The latest `most` of the alerts that are `wanted`, by id."""

    def __init__(
        self,
        wanted: Callable[[Alert], bool] = lambda _: True,
        most: int | None = None,
        trajectories: bool = True,
    ) -> None:
        self.findings: dict[str, Finding] = {}
        self._wanted, self._most, self._trajectories = wanted, most, trajectories

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings.values())

    def take(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            if alert.kind == "retraction":
                if finding := self.findings.get(alert.id):
                    finding.retraction = alert
            elif alert.id not in self.findings and self._wanted(alert):
                self.findings[alert.id] = Finding.of(alert, self._trajectories)
                if self._most and len(self.findings) > self._most:
                    del self.findings[next(iter(self.findings))]

    def read(self, connection: Connection, *topics: str) -> list[Finding]:
        """Take in all that these topics hold now, and return every finding, the oldest first."""
        for topic in topics:
            with AlertReader(connection, topic=topic) as reader:
                self.take(reader.read_to_end())
        return sorted(self, key=lambda finding: finding.alert.time)


@dataclass(frozen=True)
class Repeater:
    player: str
    sessions: int
    patterns: list[str]
    last: int


def rank_players(findings: Iterable[Finding]) -> list[Repeater]:
    """By how many of their sessions have an alert that stands, then by the latest."""
    accused: dict[str, list[Alert]] = defaultdict(list)
    for each in findings:
        if each.stands and each.alert.player is not None:
            accused[each.alert.player].append(each.alert)
    ranked = (
        Repeater(
            player,
            len({alert.session for alert in alerts}),
            sorted({alert.pattern for alert in alerts}),
            max(alert.time for alert in alerts),
        )
        for player, alerts in accused.items()
    )
    return sorted(ranked, key=lambda each: (each.sessions, each.last), reverse=True)


def not_forgotten(findings: Iterable[Finding], catalog: Catalog) -> list[Finding]:
    """Leave out what a player did before being forgotten, which the topics keep for a while."""
    return [each for each in findings if not catalog.forgot(each.alert.player, each.alert.time)]
