"""Looks to be scored, with what several heads share of the work."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from detector.core import calibration
from detector.core.calibration import LOWEST, Calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers, distinct
from detector.interface import DEFAULT_BUDGET
from detector.touch.network.architecture import MACHINE, MACRO
from detector.touch.network.metric import Whitened, Whitening, pieces_of
from detector.touch.network.priors import Priors
from detector.touch.reference import Reference

T = TypeVar("T")
_PLAIN = calibration.threshold(DEFAULT_BUDGET)


@dataclass(frozen=True)
class Batch:
    pools: Floats
    """[looks, SPANS, D]"""
    depths: Integers
    recurrence: np.ndarray | float = LOWEST
    """[looks]: the score of a recording that has started over. Only a live session has one."""
    _done: dict[int, tuple[object, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, sessions: Embeddings) -> Self:
        return cls(sessions.pools, sessions.depths)

    def once(self, owner: object, work: Callable[[], T]) -> T:
        """Do the `work` of something that several heads share, or return what it gave before."""
        if id(owner) not in self._done:
            self._done[id(owner)] = owner, work()
        done: T = self._done[id(owner)][1]
        return done

    @cached_property
    def discounts(self) -> Floats:
        return calibration.discounts(self.depths)

    def described(self, reference: Reference) -> Floats:
        """The pools, each followed by the verdict of the reference's classifier."""
        return self.once(reference.classifier, lambda: reference.describe(self.pools, self.depths))

    def whitened(self, reference: Reference) -> Whitened:
        """Pools that are not yet distinct draw no score, so they are left at zero."""
        whitening = reference.whitening
        return self.once(whitening, lambda: self._whiten(whitening, self.described(reference)))

    def machine(self, priors: Priors) -> Floats:
        """[looks, SPANS]: how surprising its log-odds of a machine would be in any game."""
        return Calibration(priors.machine).discounted(self.pools[..., MACHINE], self.discounts)

    def plain(self, priors: Priors) -> np.ndarray:
        """[looks]: whether it is plainly a macro or a recording, which no unknown game explains."""
        macro = Calibration(priors.macro).discounted(self.pools[..., MACRO], self.discounts)
        return is_plain(np.maximum(macro.max(1), self.recurrence))

    def _whiten(self, whitening: Whitening, pools: Floats) -> Whitened:
        values = np.zeros(pools.shape, np.float32)
        squares = np.zeros(self.pools.shape[:2], np.float32)
        for pool, scored in enumerate(distinct(self.depths).T):
            looks, own = np.flatnonzero(scored), whitening.of_pool(pool)
            for rows in (looks[piece] for piece in pieces_of(len(looks)) if len(looks)):
                part = own(pools[rows, pool, None])
                values[rows, pool], squares[rows, pool] = part.values[:, 0], part.squares[:, 0]
        return Whitened(values, squares)


def is_plain(machine: Floats | np.floating) -> np.ndarray:
    """Whether these scores would alert in any game, with no reference."""
    return np.asarray(machine > _PLAIN)
