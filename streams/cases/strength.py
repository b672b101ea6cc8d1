"""How strongly all of a player's sessions, clean ones too, speak of cheating.

The strength is a log Bayes factor, in nats. Each session has a surprise: at most about e^-surprise
of honest sessions reach it. Its normal quantile is the sum of a lasting shift and of noise. A
player has one shift for some share of their sessions, and another for the rest.

An honest player lies far out only where most of the variance lasts, so their sessions are then
much alike. A careful cheat looks just like that, which is enough to open a case and little more.
A case ranks higher only if its sessions lie beyond any honest shift, or differ from each other
more than those of an honest player who lies that far out.

Honest players and cheats are mixtures of the very same kinds of player, with other weights. So
more sessions only make the kind more certain, and the strength never passes the log of how rare
that kind is among honest players: one odd device counts once, however often it plays.
"""

import math
from functools import cache, lru_cache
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
_LASTING, _USUAL_LASTING = (0.3, 0.7, 0.9), 0.5
"""The share of the variance between honest sessions that lasts within a player. It differs from
player to player, which matters only for those who lie far out."""
_ODD_DEVICES = 0.1
"""The share of honest players whose shift alone varies as much as the budget allows a session."""
_SECOND_SHIFTS = 0.7
"""The share of honest players whose shift is not the same in all their sessions."""
_CHEAT_NOISE = (0.7, 1.5)
"""The deviations of a steady cheat's sessions, and of an erratic one's."""
_RAREST_DEVICE, _GLITCH = 1e-6, 1e-4
"""The chance that an honest player has any one cheat's shift, and that a fault is blatant."""
_ORDINARY, _CAREFUL, _CARELESS = 1.5, 2.5, 3.0
"""The highest usual shift, the lowest of a careful cheat, and the lowest of any other."""
_CAREFUL_CHEATS, _CAREFUL_SHARE = 1 / 3, 0.4
"""The share of cheats who are careful, and the least share of sessions in which those cheat."""
Floats = NDArray[np.float64]


def surprise(score: float, threshold: float, budget: float = DEFAULT_BUDGET) -> float:
    """A session at its threshold is as rare as the budget."""
    return score - threshold - math.log(budget)


def strength(surprises: ArrayLike) -> float:
    """Of one player's sessions, in any order. With none it is 0."""
    levels = np.searchsorted(_LEVELS, np.asarray(surprises, np.float64), side="right")
    return _strength(tuple(np.bincount(levels, minlength=len(_LEVELS) + 1).tolist()))


def tier_of(value: float) -> Tier:
    return next(name for name, start in TIERS.items() if value >= start)


@lru_cache(4096)
def _strength(counts: tuple[int, ...]) -> float:
    chances, honest, cheat = _kinds()
    fits = chances @ np.array(counts, np.float64)
    likelihoods = np.exp(fits - fits.max()) + np.finfo(np.float64).tiny
    return float(np.log(likelihoods @ cheat) - np.log(likelihoods @ honest))


@cache
def _kinds() -> tuple[Floats, Floats, Floats]:
    """Each kind's log chance of each level [kinds, levels]; its honest and its cheating weight."""
    ways = [
        (shift, math.sqrt(1 - lasting), weight / len(_LASTING), 0.0)
        for lasting in _LASTING
        for shift, weight in zip(_SHIFTS, _honest_shifts(lasting), strict=True)
    ]
    ways += [
        (shift, noise, _RAREST_DEVICE / len(_CHEAT_NOISE), 1.0)
        for noise in _CHEAT_NOISE
        for shift in _SHIFTS[_SHIFTS >= _CARELESS]
    ]
    shifts, noises, devices, cheats = np.array(ways).T
    others = np.array(list(map(_chances, shifts, noises)))
    usuals = np.array([_chances(s, math.sqrt(1 - _USUAL_LASTING)) for s in _SHIFTS])

    grid = np.indices((int((_SHIFTS <= _ORDINARY).sum()), len(ways), len(_SHARES)))
    usual, other, place = grid.reshape(3, -1)
    share, ordinary = _SHARES[place], _honest_shifts(_USUAL_LASTING)[usual]
    mixed = share[:, None] * others[other] + (1 - share[:, None]) * usuals[usual]
    split = np.where(share < 1, _SECOND_SHIFTS / (len(_SHARES) - 1), 1 - _SECOND_SHIFTS)
    honest = ordinary * devices[other] * split
    careful = honest * (shifts[other] >= _CAREFUL) * (share >= _CAREFUL_SHARE)
    careless = ordinary * cheats[other] * np.sqrt(share)  # Most cheat often.
    cheat = _CAREFUL_CHEATS * careful / careful.sum()
    cheat += (1 - _CAREFUL_CHEATS) * careless / careless.sum()
    return np.log(mixed), honest / honest.sum(), cheat


def _chances(shift: float, noise: float) -> Floats:
    """That a session lies at each level."""
    levels = _bins([-NormalDist().inv_cdf(math.exp(-level)) for level in _LEVELS], shift, noise)
    levels *= 1 - _GLITCH
    levels[-1] += _GLITCH
    return levels + 1e-9


def _honest_shifts(lasting: float) -> Floats:
    """The share of honest players at each shift."""
    between = (_SHIFTS[1:] - _STEP / 2).tolist()
    common, odd = _bins(between, 0, math.sqrt(lasting)), _bins(between, 0, 1)
    return (1 - _ODD_DEVICES) * common + _ODD_DEVICES * odd


def _bins(edges: list[float], mean: float, deviation: float) -> Floats:
    """A normal distribution's mass below, between and above the edges."""
    normal = NormalDist(mean, deviation)
    return np.array([high - low for low, high in pairwise([0, *map(normal.cdf, edges), 1])])
