"""Episodes' results as figures with 95% intervals."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np
from scipy.stats import beta

from replay.evaluation.touch.episodes import Result

PREVALENCE = 0.03
K = TypeVar("K", bound=Hashable)


def group(results: Iterable[Result], key: Callable[[Result], K]) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


def by_family(results: Iterable[Result]) -> dict[tuple[str, str], list[Result]]:
    return group(results, lambda result: (result.ground.name, result.family))


def comparable(results: Sequence[Result]) -> list[Result]:
    """The results of the families that have them at every shot count that any family has."""
    shots = {result.shots for result in results}
    families = by_family(results).values()
    return [r for family in families if {r.shots for r in family} == shots for r in family]


@dataclass(frozen=True)
class Mean:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, results: Sequence[Result], measure: Callable[[Result], float]) -> Self:
        """The mean across families. The interval resamples families, then their episodes."""
        rng, families = np.random.default_rng(0), by_family(results).values()
        values = [np.array([measure(result) for result in family]) for family in families]
        draws = np.array([rng.choice(each, (1000, len(each))).mean(1) for each in values])
        means = np.take_along_axis(draws, rng.integers(len(draws), size=draws.shape), 0).mean(0)
        low, high = np.quantile(means, [0.025, 0.975]).tolist()
        return cls(float(np.mean([each.mean() for each in values])), low, high)

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.2f}-{self.high:.2f})"


@dataclass(frozen=True)
class Rate:
    """The share of trials that accused a human, and how many different sessions they were on."""

    share: float
    sessions: int

    @classmethod
    def of(cls, results: Sequence[Result]) -> Self:
        humans = {(r.ground.name, human) for r in results for human in r.humans.tolist()}
        trials = sum(len(result.humans) for result in results)
        return cls(sum(len(result.accused) for result in results) / max(trials, 1), len(humans))

    def __str__(self) -> str:
        """Per 1,000. The Clopper-Pearson interval counts each session once, however often tried."""
        if not self.sessions:
            return "-"
        hits, clear = self.share * self.sessions, (1 - self.share) * self.sessions
        low, high = np.nan_to_num(beta.ppf([0.025, 0.975], [hits, hits + 1], [clear + 1, clear]))
        return f"{1000 * self.share:.1f} ({1000 * low:.0f}-{1000 * (high or 1):.0f})"


def precision(results: Sequence[Result]) -> float:
    caught = sum(result.caught for result in results)
    return ratio(caught, caught + sum(len(result.accused) for result in results))


def precision_at_prevalence(results: Sequence[Result]) -> float:
    caught = PREVALENCE * Mean.of(results, lambda result: result.recall).value
    return ratio(caught, caught + (1 - PREVALENCE) * Rate.of(results).share)


def median_events(results: Sequence[Result]) -> float:
    events = np.concatenate([result.events[np.isfinite(result.events)] for result in results])
    return float(np.median(events)) if len(events) else np.nan


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
