"""Trials as figures with 95% intervals. An unjudged cheat is a miss, and a human is left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import beta

from replay.evaluation.touch.trials import Trial, group


class Share(NamedTuple):
    """A session that is tried several times counts once, by the share of its trials that hit."""

    hits: float
    sessions: int

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper-Pearson."""
        hits, misses = self.hits, self.sessions - self.hits
        low = beta.ppf(0.025, hits, misses + 1) if hits else 0.0
        return float(low), float(beta.ppf(0.975, hits + 1, misses) if misses else 1.0)

    def tally(self) -> str:
        return f"{round(self.hits, 1):g} of {self.sessions:,}" if self.sessions else "-"

    def per(self, whole: int, digits: int) -> str:
        if not self.sessions:
            return "-"
        low, high = (f"{whole * bound:.{digits}f}" for bound in self.interval)
        return f"{whole * self.hits / self.sessions:.{digits}f} ({low}-{high})"


def flagged(trials: Iterable[Trial]) -> Share:
    """The share of sessions with any alert."""
    counted = (trial for trial in trials if trial.cheat or trial.outcome.events)
    sessions = group(counted, lambda t: (t.kind.data_set, t.session)).values()
    shares = [sum(bool(trial.outcome.alerts) for trial in some) / len(some) for some in sessions]
    return Share(sum(shares), len(shares))


def false_alerts(trials: Iterable[Trial]) -> str:
    return flagged(trial for trial in trials if not trial.cheat).per(1000, 1)


def recall(trials: Sequence[Trial]) -> float:
    """The share of cheats with any alert."""
    return float(np.mean([bool(trial.outcome.alerts) for trial in trials if trial.cheat]))


def f1(trials: Sequence[Trial]) -> float:
    """A cheat counts as caught only under its own name; any alert on a human is false."""
    caught = sum(trial.named for trial in trials if trial.cheat)
    accused = sum(bool(trial.outcome.alerts) for trial in trials if not trial.cheat)
    return 2 * caught / (caught + sum(trial.cheat for trial in trials) + accused)


def families(trials: Iterable[Trial]) -> list[list[Trial]]:
    return list(group(trials, lambda trial: trial.kind).values())


def mean(trials: Iterable[Trial], measure: Callable[[Sequence[Trial]], float]) -> str:
    """Every family weighs the same."""
    return ratio([(measure(family), 1) for family in families(trials)])


def ratio(pairs: Sequence[tuple[float, float]]) -> str:
    """The ratio of two sums over families. Its interval resamples them, if there are several."""
    parts = np.array([pair for pair in pairs if pair[1]], float)
    if not len(parts):
        return "-"
    value = f"{parts[:, 0].sum() / parts[:, 1].sum():.2f}"
    sums = np.random.default_rng(0).choice(parts, (1000, len(parts))).sum(1)
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return f"{value} ({low:.2f}-{high:.2f})" if len(parts) > 2 else value


def alerted_by(trials: Iterable[Trial]) -> str:
    """The commonest names of the alerts, with their counts over all episodes."""
    return commonest(name for trial in trials for name in trial.outcome.alerts)


def commonest(names: Iterable[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(names).most_common(3)) or "-"
