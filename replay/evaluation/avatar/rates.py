"""Error rates, averaged per player so that nobody who played more counts for more."""

from dataclasses import dataclass

import numpy as np

from replay.evaluation.avatar.methods import Methods, Stretches, Verdicts


@dataclass(frozen=True)
class Rates:
    error: float
    false_positives: float
    false_negatives: float
    error_interval: tuple[float, float]
    """95%, by resampling the players."""


@dataclass(frozen=True)
class Trial:
    """Every method's rates under one condition, and how many players they are over."""

    condition: str
    humans: int
    bots: int
    rates: dict[str, Rates]


def measure(condition: str, methods: Methods, test: Stretches) -> Trial:
    rates = {name: rate(test, verdicts) for name, verdicts in methods.judge(test).items()}
    humans, bots = (len(set(test.players[test.bots == bot])) for bot in (False, True))
    return Trial(condition, humans, bots, rates)


def rate(test: Stretches, verdicts: Verdicts) -> Rates:
    wrong = []
    for bot in (False, True):
        side = test.bots == bot
        _, players = np.unique(test.players[side], return_inverse=True)
        wrong.append(np.bincount(players, verdicts[side] != bot) / np.bincount(players))
    everyone = np.concatenate(wrong)
    again = np.random.default_rng(0).choice(everyone, (1000, len(everyone))).mean(1)
    low, high = np.quantile(again, [0.025, 0.975]).tolist()
    return Rates(
        float(everyone.mean()), float(wrong[0].mean()), float(wrong[1].mean()), (low, high)
    )
