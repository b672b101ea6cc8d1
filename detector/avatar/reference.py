"""A game's human movement: what heads are fitted against, and what they are calibrated on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from detector.avatar.gaussian import Gaussian
from detector.avatar.honest import HonestPlay
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.references import LEAST_SESSIONS, Member

FOLDS = 8
"""Folds are by player. With too few players, they are by session."""


class Fold(NamedTuple):
    """Some players' looks, and honest play as the other players show it."""

    rows: Integers
    others: HonestPlay


@dataclass(frozen=True)
class Humans:
    """The sessions of the reference that have a look at one resolution."""

    sessions: Embeddings
    honest: HonestPlay
    folds: tuple[Fold, ...]
    usual: Floats
    """[3, D]: the 5th, 50th and 95th percentile of each feature."""

    @classmethod
    def of(cls, sessions: Embeddings, players: Integers, resolution: int) -> Self:
        windows, owners = sessions.windows, players[sessions.owners]

        def fit(rows: np.ndarray | slice) -> HonestPlay:
            return HonestPlay.fit(Gaussian.fit(windows[rows], owners[rows]), resolution)

        groups = owners if len(np.unique(owners)) >= LEAST_SESSIONS else sessions.owners
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        return cls(
            sessions,
            fit(slice(None)),
            tuple(Fold(np.flatnonzero(folds == n), fit(folds != n)) for n in np.unique(folds)),
            np.quantile(windows, [0.05, 0.5, 0.95], axis=0).astype(np.float32),
        )


@dataclass(frozen=True, eq=False)
class Reference:
    views: Sequence[Embeddings]
    """The same sessions at each resolution."""
    players: Integers
    """[sessions]"""
    members: Sequence[Member]
    """[sessions], or empty in a reference of format 1."""

    @cached_property
    def resolutions(self) -> dict[int, Humans]:
        """Those at which there are enough sessions, the finest first."""
        judged = [np.flatnonzero(view.counts) for view in self.views]
        return {
            resolution: Humans.of(view.select(some), self.players[some], resolution)
            for resolution, (view, some) in enumerate(zip(self.views, judged, strict=True))
            if len(some) >= LEAST_SESSIONS
        }

    def without(self, sessions: Integers) -> "Reference":
        if not len(sessions):
            return self
        kept = np.setdiff1d(np.arange(len(self.players)), sessions)
        views = [view.select(kept) for view in self.views]
        return Reference(views, self.players[kept], self.name(kept))

    def name(self, sessions: Integers) -> list[Member]:
        return [self.members[each] for each in sessions if self.members]
