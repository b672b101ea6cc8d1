"""Playing a scenario: publish, send, wait for the worker and the indexer, and read the alerts."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import closing
from dataclasses import dataclass, replace
from typing import BinaryIO

from detector.errors import RefusedError, TapwatchError
from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.playback.clients import Receiver, Sender
from replay.playback.ledger import Ledger
from replay.playback.narrator import Narrator
from replay.playback.outcome import Outcome
from replay.playback.scenario import Scenario
from replay.playback.schedule import Upload, schedule
from replay.playback.terminal import Terminal
from streams.background import BackgroundWorker
from streams.curation.exemptions import exempt
from streams.farms.queries import farms
from streams.history.location import open_database
from streams.indexer.background import BackgroundIndexer
from streams.kafka.clients import explained
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import load_scorer
from streams.settings import Settings

MAX_IN_FLIGHT = 1500
"""Messages that the worker has yet to read: about 1 MiB, where the embedded broker keeps 5."""
MAX_UNINDEXED = 1000
"""The same for summaries, of some KB each, which are spread over four partitions."""
_SERVE_EVERY = 100
"""The alert topic is read each time that this many messages have been sent."""
_EXEMPT_DAYS = 30
_DEMO_BANK = 8000
"""A simulated game is fitted to this many generated sessions, so that the demo is soon over."""


def play(
    scenario: Scenario,
    settings: Settings,
    indexer: BackgroundIndexer,
    speed: float | None,
    lines: BinaryIO | None,
    terminal: Terminal,
    on_review: Callable[[], None] = lambda: None,
) -> Outcome:
    """Run a worker and play the scenario to it. Raises TapwatchError if any point goes missing."""
    narrator, ledger = Narrator(scenario, terminal), Ledger(scenario.traffic)
    narrator.begin()
    settings = settings.for_lane(scenario.lane)
    scorer = load_scorer(settings)
    if scenario.simulated and isinstance(scorer, TouchScorer):
        scorer = replace(scorer, largest_bank=_DEMO_BANK)
    with (
        terminal.progress(scenario.title, scenario.points) as show_points,
        explained(f"replay on {settings.broker}"),
        Publisher(settings, scorer) as publisher,
        closing(Sender(settings, "simulated" if scenario.simulated else None)) as sender,
        closing(Receiver(settings, lines)) as alerts,
    ):
        reference = _set_up(scenario, publisher, narrator)
        with BackgroundWorker(settings, scorer, ledger) as worker:
            services = worker, indexer, publisher, sender, alerts
            driver = _Driver(scenario, ledger, narrator, *services, show_points)
            patterns, seconds = driver.play(reference, speed, on_review)
        ledger.audit()
        driver.finish()
    with open_database(settings) as database, database.read() as db:
        narrator.linked(found := farms(db))
    figures = patterns, ledger.faults, seconds
    return Outcome(scenario, ledger.verdicts, *figures, scorer.model, narrator.notes, found)


def _set_up(scenario: Scenario, publisher: Publisher, narrator: Narrator) -> int | None:
    """Publish the exemptions and any reference, and return the reference's version.

    This comes before the worker starts, whose threads would slow the fit down by half.
    """
    for player, reason in scenario.exempt.items():
        exempt(publisher, player, _EXEMPT_DAYS, reason)
    if (humans := scenario.support.get(HUMAN)) is None:
        return None
    try:
        version = publisher.publish_reference(entry.recording() for entry in humans)
    except RefusedError as error:
        narrator.refused(HUMAN, error)
        return None
    publisher.in_force()  # This opens the reference, so that the first pattern need not wait.
    narrator.published_reference(len(humans))
    return version


@dataclass
class _Driver:
    scenario: Scenario
    ledger: Ledger
    narrator: Narrator
    worker: BackgroundWorker
    indexer: BackgroundIndexer
    publisher: Publisher
    sender: Sender
    alerts: Receiver
    show_points: Callable[[int], None]

    def play(
        self, reference: int | None, speed: float | None, on_review: Callable[[], None]
    ) -> tuple[dict[bool, tuple[str, ...]], float]:
        """Return the patterns in force before and after any update, and the seconds of traffic."""
        if reference is not None:
            self._wait(lambda: self.ledger.reference == reference, "the reference to be in force")
        if (update_at := self.scenario.update_at) is None:
            self._publish_patterns()
        patterns = {False: tuple(self.ledger.versions)}
        self.narrator.streaming(patterns[False])
        began, skipped = time.monotonic(), 0.0
        for upload in schedule(self.scenario.traffic, self.scenario.at_once(bool(speed))):
            if upload.first and upload.number == self.scenario.review_at:
                self._drain()
                on_review()
                speed = speed or 1
                skipped = upload.due / 1000 / speed - (time.monotonic() - began)
            if speed:
                self._sleep_until(began + upload.due / 1000 / speed - skipped)
            if upload.first and upload.number == update_at:
                began += self._update(update_at)
                patterns[True] = tuple(self.ledger.versions)
            self._send(upload, updated=True in patterns)
        self._drain()
        return patterns, time.monotonic() - began

    def finish(self) -> None:
        """Once the worker has stopped, wait for the alerts that only the history can give."""
        drained = self.indexer.service.drained()
        while not wait([drained], 0.01).done:
            self._serve()
        self._serve(to_end=True)
        if lost := self._unindexed():
            raise TapwatchError(f"the replay is incomplete: {lost:,} sessions were not indexed")

    def _send(self, upload: Upload, updated: bool) -> None:
        verdict = self.ledger.verdicts[upload.number]
        verdict.updated = updated
        if upload.first:
            self.narrator.started(verdict.entry)
        self.sender.send(verdict.entry, upload)
        if self.sender.messages % _SERVE_EVERY == 0:
            self._wait(lambda: self._in_flight() <= MAX_IN_FLIGHT, "the worker to catch up")
            self._wait(lambda: self._unindexed() <= MAX_UNINDEXED, "the indexer to catch up")

    def _update(self, started: int) -> float:
        """Publish the patterns at a fixed place in the traffic, so that a seed gives one result.

        Sessions stay open meanwhile. Returns the seconds for which sending was held up.
        """
        self._drain()
        began = time.monotonic()
        self.narrator.updating(self.ledger.verdicts[:started])
        self._publish_patterns()
        return time.monotonic() - began

    def _publish_patterns(self) -> None:
        """Publish each cheat's examples, and wait until they are in force."""
        for label in sorted(self.scenario.support.keys() - {HUMAN}):
            began = time.monotonic()
            try:
                self._wait(self._publish_label(label), f"{label!r} to be in force")
            except RefusedError as error:
                self.narrator.refused(label, error)
            else:
                sessions = len(self.scenario.support[label])
                self.narrator.published(label, sessions, time.monotonic() - began)

    def _publish_label(self, label: str) -> Callable[[], bool]:
        """Publish a label's examples, and return a test of whether the worker has them in force."""
        entries = self.scenario.support[label]
        version = self.publisher.publish_pattern(
            label, [entry.points() for entry in entries], force=True
        )
        return lambda: self.ledger.versions.get(label) == version

    def _in_flight(self) -> int:
        return self.sender.messages - self.ledger.messages

    def _unindexed(self) -> int:
        return self.ledger.summarised - self.indexer.service.ended

    def _drain(self) -> None:
        self._wait(lambda: self._in_flight() <= 0, "the worker to read every message")
        self._wait(lambda: self.alerts.count >= self.ledger.totals.alerts, "the last alerts")

    def _wait(self, condition: Callable[[], bool], what: str) -> None:
        def served() -> bool:
            self._serve()
            return condition()

        self.worker.wait_until(served, what)

    def _sleep_until(self, moment: float) -> None:
        while (left := moment - time.monotonic()) > 0:
            time.sleep(min(left, 0.05))
            self._serve()

    def _serve(self, to_end: bool = False) -> None:
        """Read alerts as they come, or the embedded broker would drop the oldest."""
        self.worker.check()
        self.indexer.check()
        self.sender.check()
        for alert in self.alerts.read(to_end):
            verdict = self.ledger.verdict(alert.session)
            verdict.alerts[alert.pattern] = alert.events
            self.narrator.alerted(alert, verdict.entry)
        self.show_points(self.ledger.totals.points)
