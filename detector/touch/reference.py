"""A game's humans: what heads are fitted against, and what they are calibrated on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.references import Member
from detector.touch.network.metric import Metric, Whitened, Whitening
from detector.touch.network.priors import Priors

FOLDS = 5
"""Folds are by player. With fewer players than folds, they are by session."""


@dataclass(frozen=True)
class Fold:
    """Some players' looks, whitened by the other players. This is how new players will look."""

    whitening: Whitening
    rows: Integers
    whitened: Whitened


@dataclass(frozen=True, eq=False)
class Reference:
    """Its costly parts are worked out when they are first needed."""

    metric: Metric
    priors: Priors
    humans: Embeddings
    players: Integers
    """[sessions]"""
    members: Sequence[Member] = ()
    suspects: Sequence[Member] = ()
    set_aside: int = 0
    generic: bool = False
    """It is made of many games, and not of this one, so only plain machines may be flagged."""

    def only(self, kept: Integers) -> "Reference":
        """The reference of these of its sessions. The others become its suspects."""
        left = np.setdiff1d(np.arange(len(self.humans)), kept)
        members, suspects = (
            [self.members[i] for i in some if self.members] for some in (kept, left)
        )
        humans, players = self.humans.select(kept), self.players[kept]
        return Reference(
            self.metric, self.priors, humans, players, members, suspects, len(left), self.generic
        )

    @cached_property
    def whitening(self) -> Whitening:
        return self._whiten(np.ones(len(self.humans), bool))

    @cached_property
    def folds(self) -> list[Fold]:
        players = np.unique(self.players, return_inverse=True)[1]
        groups = (players if players.max() + 1 >= FOLDS else np.arange(len(players))) % FOLDS
        folds = []
        for fold in np.unique(groups):
            whitening, rows = (
                self._whiten(groups != fold),
                np.flatnonzero(groups[self.humans.owners] == fold),
            )
            folds.append(
                Fold(whitening, rows, whitening(torch.from_numpy(self.humans.pools[rows])))
            )
        return folds

    def held_out(self, statistic: Callable[[Whitening, Whitened], Tensor]) -> Floats:
        """A statistic [looks, SPANS] of the humans, each by a whitening that did not see them."""
        values = np.empty(self.humans.pools.shape[:2], np.float32)
        for fold in self.folds:
            values[fold.rows] = statistic(fold.whitening, fold.whitened).numpy()
        return values

    @cached_property
    def usual(self) -> Floats:
        """[2, 2, D]: the ranges that hold 96% and 75% of the windows that have each feature."""
        windows = self.humans.windows
        present = np.where((windows == 0) & windows.any(0), np.nan, windows)
        return np.asarray(
            np.nanquantile(present, [[0.02, 0.98], [0.125, 0.875]], axis=0), np.float32
        )

    def _whiten(self, sessions: np.ndarray) -> Whitening:
        """Long sessions, and players with many, count for more, but not in proportion."""
        humans = self.humans
        _, players, played = np.unique(self.players, return_inverse=True, return_counts=True)
        shares = np.sqrt(played[players, None]) * humans.means(humans.telling.astype(np.float32))
        weights = humans.telling / (shares * humans.counts[:, None])[humans.owners]
        rows, count = sessions[humans.owners], len(np.unique(players[sessions]))
        pools, chosen = (
            torch.from_numpy(humans.pools[rows]),
            torch.from_numpy(weights[rows]).float(),
        )
        whitening: Whitening = self.metric(pools, chosen, count)
        return whitening
