"""What a replay found, session by session."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from detector.interface import Summary
from replay.playback.scenario import Scenario
from replay.playback.spool import Entry
from streams.farms.queries import Farm


@dataclass
class Verdict:
    """What became of one session."""

    entry: Entry
    updated: bool = False
    """It ended after the update in mid-stream."""
    summary: Summary | None = None
    """The worker's account of it, once it has ended."""
    alerts: dict[str, int] = field(default_factory=dict)
    """For each pattern that alerted, the events seen by then."""
    margins: dict[str, float] = field(default_factory=dict)
    """For each pattern that judged it, the highest score less its threshold."""

    @property
    def judged(self) -> bool:
        return bool(self.summary and not self.summary.unjudged)


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    verdicts: list[Verdict]
    patterns: dict[bool, tuple[str, ...]]
    """The patterns in force, by `Verdict.updated`."""
    faults: dict[str, int]
    seconds: float
    """From the first point being sent to the last alert being read, less the update."""
    model: str
    notes: list[str]
    farms: Sequence[Farm] = ()

    @property
    def scored(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.entry.session not in self.scenario.unscored]
