"""Precision, recall and false alerts, per pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from detector.points import HUMAN
from replay.playback.outcome import Outcome, Verdict


@dataclass(frozen=True)
class Score:
    """One pattern over the sessions of one phase. A ratio with nothing to count is None.

    A cheat that could not be judged counts as missed; such a human does not count at all.
    An alert on another cheat bears the wrong name, so it counts against precision.
    """

    pattern: str
    updated: bool
    in_force: bool
    cheats: Sequence[Verdict]
    humans: Sequence[Verdict]
    other_cheats: Sequence[Verdict]

    def flagged(self, verdicts: Sequence[Verdict]) -> list[Verdict]:
        return [verdict for verdict in verdicts if self.pattern in verdict.alerts]

    @property
    def caught(self) -> int:
        return len(self.flagged(self.cheats))

    @property
    def false_alerts(self) -> int:
        return len(self.flagged(self.humans))

    @property
    def misnamed(self) -> int:
        return len(self.flagged(self.other_cheats))

    @property
    def alerts(self) -> int:
        return self.caught + self.false_alerts + self.misnamed

    @property
    def precision(self) -> float | None:
        return _ratio(self.caught, self.alerts) if self.cheats else None

    @property
    def recall(self) -> float | None:
        return _ratio(self.caught, len(self.cheats))

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.caught, self.alerts + len(self.cheats)) if self.cheats else None

    @property
    def false_per_thousand(self) -> float | None:
        return _ratio(1000 * self.false_alerts, len(self.humans))

    @property
    def events_to_alert(self) -> float | None:
        events = [verdict.alerts[self.pattern] for verdict in self.flagged(self.cheats)]
        return median(events) if events else None


def score(outcome: Outcome) -> list[Score]:
    """Score every pattern that was ever in force, in each phase."""
    patterns = dict.fromkeys(name for names in outcome.patterns.values() for name in names)
    verdicts = outcome.scored
    return [
        _score(pattern, updated, pattern in in_force, verdicts)
        for pattern in patterns
        for updated, in_force in outcome.patterns.items()
    ]


def _score(pattern: str, updated: bool, in_force: bool, verdicts: Sequence[Verdict]) -> Score:
    phase = [verdict for verdict in verdicts if verdict.updated == updated]
    return Score(
        pattern,
        updated,
        in_force,
        cheats=[each for each in phase if each.entry.label == pattern],
        humans=[each for each in phase if each.entry.label == HUMAN and each.judged],
        other_cheats=[each for each in phase if each.entry.label not in (pattern, HUMAN, None)],
    )


def _ratio(count: int, total: int) -> float | None:
    return count / total if total else None
