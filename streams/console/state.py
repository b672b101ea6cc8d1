"""What the console knows, all of it read from the topics and held in memory."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.core.pooling import Floats
from detector.core.sketches import points_of
from detector.errors import TapwatchError
from streams.lanes import Lane
from streams.messages import Alert
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from streams.patterns.fitter import NoReferenceError
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.reader import AlertReader
from streams.review.archive import Archive, Finding, not_forgotten
from streams.review.discovery import group, known_as, named_patterns, suspects
from streams.review.drawing import Drawing, draw
from streams.review.traffic import Traffic
from streams.settings import Connection
from streams.worker.drift.rates import Rate, Report, ReportReader, rates

MOST_ALERTS, MOST_IN_SHADOW = 20_000, 5000
_REFRESH_SECONDS = 3
_ORDINARY_SECONDS = 600
_SHOWN_EXAMPLES = 2


@dataclass(frozen=True)
class Cluster:
    members: list[Finding]
    """The most typical first."""
    published_as: str | None
    known_as: list[str]


class ConsoleState:
    """Not thread-safe: hold `lock`."""

    def __init__(self, connection: Connection, stack: ExitStack) -> None:
        self.lock, self.connection = threading.Lock(), connection
        lanes = {lane: connection.for_lane(lane) for lane in Lane}
        self.publishers = {
            lane: stack.enter_context(Publisher(each, load_scorer(each, read_catalog(each))))
            for lane, each in lanes.items()
        }
        self.catalog = self.publishers[Lane.TOUCHES].catalog
        self.notices: dict[str, str] = {}
        self.findings: list[Finding] = []
        """The oldest first."""
        sizes = {connection.topics.alerts: MOST_ALERTS, connection.topics.shadow: MOST_IN_SHADOW}
        self._archives = {
            stack.enter_context(AlertReader(connection, topic=topic)): Archive(most=most)
            for topic, most in sizes.items()
        }
        self._reporter = stack.enter_context(ReportReader(connection))
        self._reports: dict[object, Report] = {}
        self._places: dict[str, Floats] = {}
        self._grouped: dict[Lane, tuple[list[str], list[list[Finding]]]] = {}
        self._ordinary: dict[Lane, tuple[float, list[tuple[str, Drawing]]]] = {}

    @classmethod
    @contextmanager
    def open(cls, connection: Connection) -> Iterator[Self]:
        with ExitStack() as stack:
            state = cls(connection, stack)
            state.catch_up()
            yield state

    def catch_up(self) -> None:
        """Read every topic to its end."""
        for reader, archive in self._archives.items():
            archive.take(reader.read_to_end())
        self._take(list(self._reporter.read_to_end()))
        for publisher in self.publishers.values():
            publisher.catch_up()

    def refresh(self) -> None:
        """Take in what has arrived. A long backlog is read over several calls."""
        deadline = time.monotonic() + _REFRESH_SECONDS
        for reader, archive in self._archives.items():
            while (alerts := reader.read(0)) or (alerts := reader.read(0.01)):
                archive.take(alerts)
                if time.monotonic() > deadline:
                    break
        while reports := self._reporter.read(0):
            self._take(reports)
        for publisher in self.publishers.values():
            publisher.glance()
        held = (finding for archive in self._archives.values() for finding in archive)
        self.findings = not_forgotten(sorted(held, key=lambda f: f.alert.time), self.catalog)

    def finding(self, alert_id: str) -> Finding:
        if found := next((each for each in self.findings if each.alert.id == alert_id), None):
            return found
        raise TapwatchError("the console holds no such alert; it keeps only the latest")

    def rates(self) -> list[Rate]:
        return rates(self._reports.values())

    def clusters(self) -> list[Cluster]:
        """Those that no pattern explains come first."""
        found = []
        for lane in Lane:
            named = named_patterns(self.findings, lane)
            for members in self._group(lane):
                known = known_as([named.get(each.alert.session, ()) for each in members])
                found.append(Cluster(members, self._published_as(lane, members), known))
        return sorted(found, key=lambda each: bool(each.published_as or each.known_as))

    def examples(self, alert: Alert) -> list[Drawing]:
        """A few of those behind the version that raised an alert."""
        path = records.patterns(alert.lane) + alert.pattern
        names = self.catalog.manifest(path, alert.pattern_version).blobs
        blobs = [self.catalog.blobs[name] for name in names if name in self.catalog.blobs]
        return [draw(points_of(records.unpack_example(blob))) for blob in blobs[:_SHOWN_EXAMPLES]]

    def ordinary(self, lane: Lane) -> Drawing | None:
        """A recent session of a player with no alert. The reference holds no points to draw."""
        when, drawn = self._ordinary.get(lane, (0, []))
        if not drawn or time.monotonic() - when > _ORDINARY_SECONDS:
            sample = Traffic(self.connection.for_lane(lane), self.catalog).recent(40, messages=4000)
            drawn = [(each.account, draw(points_of(each.play))) for each in sample]
            drawn.sort(key=lambda each: -len(each[1].strokes))
            self._ordinary[lane] = time.monotonic(), drawn
        alerted = {each.alert.player or each.alert.session for each in self.findings}
        gone = {each.player for each in self.catalog.erasures.values()}
        shown = (
            d for name, d in drawn if name not in alerted and records.player_hash(name) not in gone
        )
        return next(shown, None)

    def _take(self, reports: Sequence[Report]) -> None:
        for report in reports:
            self._reports.pop(report[0], None)
            self._reports[report[0]] = report

    def _group(self, lane: Lane) -> list[list[Finding]]:
        """Each alert is located once, and grouped again only when the alerts have changed."""
        chosen = suspects(self.findings, lane)
        if not (ids := [each.alert.id for each in chosen]):
            return []
        if self._grouped.get(lane, ([], []))[0] != ids:
            if new := [each for each in chosen if each.alert.id not in self._places]:
                publisher, reference = self.publishers[lane], None
                with suppress(NoReferenceError):  # The patterns page says so.
                    reference = publisher.fitter.reference()[1]
                places = publisher.scorer.locate([each.example() for each in new], reference)
                self._places |= zip((each.alert.id for each in new), places, strict=True)
            held = {each.alert.id for each in self.findings}
            self._places = {key: place for key, place in self._places.items() if key in held}
            self._grouped[lane] = ids, group(chosen, np.array([self._places[i] for i in ids]))
        return self._grouped[lane][1]

    def _published_as(self, lane: Lane, members: Sequence[Finding]) -> str | None:
        """The pattern in force, if any, that has one of these as an example."""
        digests, under = {each.digest for each in members}, records.patterns(lane)
        for name, pointer in self.catalog.named(under).items():
            in_force = pointer.candidates or pointer.trial is not None
            if in_force and digests.intersection(self.catalog.latest(under + name).blobs):
                return name
        return None
