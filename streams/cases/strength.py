"""How strongly all of a player's sessions, clean ones too, speak of cheating.

The strength is a log Bayes factor, in nats. Each session has a surprise: at most about e^-surprise
of honest sessions reach it. Its normal quantile is the sum of a lasting shift and of noise. A
player has one shift for some share of their sessions, and another for the rest.

Honest players and cheats are mixtures of the very same kinds of player, with other weights. So
more sessions only make the kind more certain, and the strength never passes the log of how rare
that kind is among honest players: one odd device counts once, however often it plays.
"""

import math
from functools import cache
from itertools import pairwise
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from detector.interface import DEFAULT_BUDGET

Tier = Literal["high", "medium", "low"]
TIERS: dict[Tier, float] = {"high": math.log(10_000), "medium": math.log(100), "low": -math.inf}
"""Where each starts. By Markov's inequality, at most e^-strength of honest players reach it."""
OPENING = TIERS["medium"]
"""The strength at which a case opens with no alert."""
FAINT = 3.0
"""A session less surprising than this adds too little to open a case."""

_LEVELS = np.arange(1.0, 13.0)
"""Sessions are counted by the whole nats of their surprise. Beyond the last, tails are unknown."""
_STEP = 0.5
_SHIFTS = np.arange(-3, 6.6, _STEP)
_SHARES = np.array([1, 0.7, 0.4, 0.2, 0.1, 0.03, 0.01])
_LASTING = 0.5
"""The share of the variance between honest sessions that lasts within a player."""
_ODD_DEVICES = 0.1
"""The share of honest players for whom all of it lasts."""
_RAREST_DEVICE, _GLITCH = 1e-6, 1e-4
"""The chance that an honest player has any one shift, and that a session is blatant by accident."""
_CHEATING = 2.0
"""A cheat's shift is this or more, and the rest of a player's sessions lie below it."""
Floats = NDArray[np.float64]


def surprise(score: float, threshold: float, budget: float = DEFAULT_BUDGET) -> float:
    """A session at its threshold is as rare as the budget."""
    return score - threshold - math.log(budget)


def strength(surprises: ArrayLike) -> float:
    """Of one player's sessions, in any order. With none it is 0."""
    chances, honest, cheat = _kinds()
    levels = np.searchsorted(_LEVELS, np.asarray(surprises, np.float64), side="right")
    fits = chances @ np.bincount(levels, minlength=len(_LEVELS) + 1)
    likelihoods = np.exp(fits - fits.max()) + np.finfo(np.float64).tiny
    return float(np.log(likelihoods @ cheat) - np.log(likelihoods @ honest))


def tier_of(value: float) -> Tier:
    return next(name for name, start in TIERS.items() if value >= start)


@cache
def _kinds() -> tuple[Floats, Floats, Floats]:
    """Each kind's log chance of each level [kinds, levels]; its honest and its cheating weight."""
    edges = [-NormalDist().inv_cdf(math.exp(-level)) for level in _LEVELS]
    chances = np.array([_bins(edges, shift, 1 - _LASTING) for shift in _SHIFTS])
    chances = (1 - _GLITCH) * chances + _GLITCH * np.eye(len(edges) + 1)[-1] + 1e-9

    between = (_SHIFTS[1:] - _STEP / 2).tolist()
    devices = (1 - _ODD_DEVICES) * _bins(between, 0, _LASTING) + _ODD_DEVICES * _bins(between, 0, 1)
    devices += _RAREST_DEVICE

    grid = np.indices((int((_SHIFTS < _CHEATING).sum()), len(_SHIFTS), len(_SHARES)))
    usual, other, place = grid.reshape(3, -1)
    share = _SHARES[place]
    mixed = share[:, None] * chances[other] + (1 - share[:, None]) * chances[usual]
    honest = devices[usual] * devices[other]
    cheat = devices[usual] * (_SHIFTS[other] >= _CHEATING) * np.sqrt(share)  # Most cheat often.
    return np.log(mixed), honest / honest.sum(), cheat / cheat.sum()


def _bins(edges: list[float], mean: float, variance: float) -> Floats:
    """A normal distribution's mass below, between and above the edges."""
    normal = NormalDist(mean, math.sqrt(variance))
    return np.array([high - low for low, high in pairwise([0, *map(normal.cdf, edges), 1])])
