"""What the alert and shadow topics hold, with retractions applied."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from confluent_kafka import Message
from cramjam import zstd
from msgspec.structs import asdict, replace

from detector.avatar.examples import as_example
from detector.core.trajectory import from_trajectory
from detector.errors import FormatError
from detector.points import POINT, Points, are_positions
from streams.messages import Alert, decode_alert
from streams.patterns import records
from streams.patterns.catalog import Catalog, read_catalog
from streams.reader import AlertReader, read_alert
from streams.settings import Connection

_KEPT = ("passages", "other_matches")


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
        packed = bytes(zstd.compress(msgspec.json.encode(columns), 1)) if columns else b""
        reasons = alert.evidence.get("reasons")
        said = list(map(str, reasons)) if isinstance(reasons, list) else []
        kept = {key: each for key, each in alert.evidence.items() if key in _KEPT and trajectory}
        return cls(replace(alert, evidence=kept), said, packed)

    @property
    def stands(self) -> bool:
        """Whether it accuses its player."""
        return not (self.retraction or self.alert.shadow)

    @property
    def held_back(self) -> bool:
        """Whether drift sent it to shadow, and no reviewer has cleared it."""
        return self.alert.shadow == "drift" and not self.retraction

    @property
    def cleared(self) -> bool:
        """Whether a reviewer found the session honest. A rollback's retraction does not say so."""
        return bool(self.retraction and self.retraction.evidence.get("cleared"))

    def whole(self) -> Alert:
        """The alert with its reasons and its trajectory."""
        unpacked = {"reasons": self.reasons, "trajectory": self._trajectory()}
        return replace(self.alert, evidence=self.alert.evidence | unpacked)

    @cached_property
    def digest(self) -> str:
        """The name that its blob has, if it becomes an example."""
        return records.digest(records.pack_example(self.example()))

    def points(self) -> Points:
        """Empty where the evidence holds no trajectory."""
        try:
            return from_trajectory(self._trajectory())
        except FormatError:
            return np.zeros(0, POINT)

    def example(self) -> Points:
        """For fitting a head, never for showing as evidence."""
        return as_example(points) if are_positions(points := self.points()) else points

    def _trajectory(self) -> Any:
        return msgspec.json.decode(bytes(zstd.decompress(self.packed))) if self.packed else None


class _Unparsed(Alert, kw_only=True, frozen=True):
    evidence: dict[str, msgspec.Raw]


class _Skimmer(AlertReader):
    """Leaves each trajectory as JSON. It is most of an alert, and few are ever looked at."""

    def _decode(self, message: Message) -> Alert:
        return read_alert(message, _skim)


def _skim(value: bytes) -> Alert:
    with suppress(msgspec.ValidationError):
        alert = msgspec.json.decode(value, type=_Unparsed)
        if alert.format == 1:
            fields = asdict(alert)
            fields["evidence"] = {
                key: raw if key == "trajectory" else msgspec.json.decode(raw)
                for key, raw in alert.evidence.items()
            }
            return Alert(**fields)
    return decode_alert(value)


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

    def read(
        self,
        connection: Connection,
        *topics: str,
        catalog: Catalog | None = None,
        since: int | None = None,
    ) -> list[Finding]:
        """Take in all that these topics hold now, and return the findings, the oldest first.

        Forgotten players are left out, by `catalog` or else by the pattern topic as it is now.
        With `since`, earlier alerts may be too.
        """
        for topic in topics:
            with _Skimmer(connection, topic=topic, since=since) as reader:
                self.take(reader.read_to_end())
        findings = sorted(self, key=lambda finding: finding.alert.time)
        return not_forgotten(findings, catalog or read_catalog(connection))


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
    return [
        each
        for each in findings
        if not catalog.forgot(each.alert.player or each.alert.session, each.alert.time)
    ]
