"""The worker's own account of a replay, checked against what was sent."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from detector.errors import TapwatchError
from detector.interface import Looks, Summary
from replay.playback.outcome import Verdict
from replay.playback.spool import Entry
from streams.observer import Observer, Progress


class Ledger(Observer):
    """Records what the worker reports. Its methods are called from the worker's threads."""

    def __init__(self, traffic: Sequence[Entry]) -> None:
        self.verdicts = [Verdict(entry) for entry in traffic]
        self.faults: Counter[str] = Counter()
        self.totals = Progress(points=0, alerts=0, rejects=0, offsets={})
        self.versions: Mapping[str, int] = {}
        self.reference = 0
        self.summarised = 0
        """Sessions that have ended with any point, and so have a summary on its way."""
        self._numbers = {entry.session: number for number, entry in enumerate(traffic)}
        self._margins: defaultdict[str, NDArray[np.float64]] = defaultdict(
            lambda: np.full(len(traffic), np.nan)
        )

    def patterns(self, versions: Mapping[str, int], reference: int) -> None:
        self.versions, self.reference = dict(versions), reference

    def looks(self, looks: Looks, sessions: Sequence[str]) -> None:
        self.faults.update(looks.faults)
        numbers = np.array([self._numbers[session] for session in sessions], dtype=np.int64)
        margins = looks.margins.astype(np.float64)
        for pattern, column in zip(looks.patterns, margins.T, strict=True):
            np.fmax.at(self._margins[pattern], numbers, column)

    def ended(self, session: str, summary: Summary) -> None:
        verdict, number = self.verdict(session), self._numbers[session]
        verdict.summary = summary
        self.summarised += summary.points > 0
        verdict.margins = {
            pattern: margins.item(number)
            for pattern, margins in self._margins.items()
            if np.isfinite(margins[number])
        }

    def progress(self, progress: Progress) -> None:
        self.totals = progress

    @property
    def messages(self) -> int:
        """How many messages the worker has read. The topic is new, so offsets count from 0."""
        return sum(self.totals.offsets.values())

    def verdict(self, session: str) -> Verdict:
        return self.verdicts[self._numbers[session]]

    def audit(self) -> None:
        """Raise TapwatchError unless every session ended with exactly the points it was sent."""
        for verdict in self.verdicts:
            entry, arrived = verdict.entry, verdict.summary.points if verdict.summary else None
            if arrived != entry.size:
                raise TapwatchError(
                    f"the replay is incomplete: session {entry.session!r} has {entry.size:,}"
                    f" points, and the worker counted {arrived or 0:,}"
                    f" (messages rejected: {self.totals.rejects:,})"
                )
