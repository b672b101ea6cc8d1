"""A game's humans: what heads are fitted against, and what they are calibrated on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.core.calibration import Calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.references import LEAST_SESSIONS, Member
from detector.touch.network.architecture import MACHINE, MACRO
from detector.touch.network.metric import Whitened, Whitening
from detector.touch.network.model import Model
from detector.touch.network.priors import Priors

FOLDS = 5
"""Folds are by player. With fewer players than folds, they are by session."""
MOST_SUSPECTS = 0.15
"""The share of a reference that may be set aside as unlabelled cheats."""
_SHARES = np.array([[0.02, 0.98], [0.125, 0.875]])


@dataclass(frozen=True)
class Fold:
    """Some players' looks, whitened by the other players. This is how new players will look."""

    whitening: Whitening
    rows: Integers
    whitened: Whitened


@dataclass(frozen=True)
class Oddness:
    """How like a machine a look is, or how far from the humans in any direction."""

    machine: Calibration
    distance: Calibration
    typical: Floats
    """[SPANS]: the usual log of a held-out human's squared distance."""

    def score(self, pools: Floats, squares: Floats, discounts: Floats) -> Floats:
        far = self.distance.discounted(np.log(squares + 1e-9) - self.typical, discounts)
        return np.maximum(far, self.machine.discounted(pools[..., MACHINE], discounts))


@dataclass(frozen=True, eq=False)
class Reference:
    """Its costly parts are worked out when they are first needed."""

    model: Model
    read_humans: Callable[[], Embeddings]
    players: Integers
    """[sessions]"""
    members: Sequence[Member] = ()
    suspects: Sequence[Member] = ()
    set_aside: int = 0
    generic: bool = False
    """It is made of many games, and not of this one, so only plain machines may be flagged."""

    @property
    def priors(self) -> Priors:
        return self.model.priors

    @cached_property
    def humans(self) -> Embeddings:
        return self.read_humans()

    @property
    def fewest(self) -> int:
        """How many of its sessions must stay, where some are set aside."""
        return max(int(np.ceil((1 - MOST_SUSPECTS) * len(self.players))), LEAST_SESSIONS)

    def can_spare_all_but(self, kept: Integers) -> bool:
        """Whether there are others, and they are few enough to be unlabelled cheats."""
        return self.fewest <= len(kept) < len(self.players)

    def only(self, kept: Integers) -> "Reference":
        """The reference of these of its sessions. The others become its suspects."""
        left = np.setdiff1d(np.arange(len(self.humans)), kept)
        members, suspects = (
            [self.members[i] for i in some if self.members] for some in (kept, left)
        )
        humans, players = self.humans.select(kept), self.players[kept]
        return Reference(
            self.model, lambda: humans, players, members, suspects, len(left), self.generic
        )

    def prepare(self) -> None:
        """Fit now what scoring needs, which must not wait for it in the middle of a batch."""
        _ = self.whitening, self.macros, self.oddness

    @cached_property
    def whitening(self) -> Whitening:
        return self._whiten(np.ones(len(self.humans), bool))

    @cached_property
    def folds(self) -> list[Fold]:
        players = np.unique(self.players, return_inverse=True)[1]
        groups = (players if players.max() + 1 >= FOLDS else np.arange(len(players))) % FOLDS
        folds = []
        for fold in np.unique(groups):
            whitening = self._whiten(groups != fold)
            rows = np.flatnonzero(groups[self.humans.owners] == fold)
            folds.append(Fold(whitening, rows, whitening(self.humans.pools[rows])))
        return folds

    def held_out(self, statistic: Callable[[Whitening, Whitened], Floats]) -> Floats:
        """A statistic [looks, SPANS] of the humans, each by a whitening that did not see them."""
        values = np.empty(self.humans.pools.shape[:2], np.float32)
        for fold in self.folds:
            values[fold.rows] = statistic(fold.whitening, fold.whitened)
        return values

    @cached_property
    def squares(self) -> Floats:
        """[looks, SPANS]: the humans' squared distances, each from the other players."""
        return self.held_out(lambda _, whitened: whitened.squares)

    @cached_property
    def macros(self) -> Calibration:
        """A game's reference can make the macros' heads more cautious, and never less."""
        if self.generic:
            return Calibration(self.priors.macro)
        return Calibration.fit(self.priors.macro, self.humans.pools[..., MACRO], self.humans)

    @cached_property
    def oddness(self) -> Oddness:
        humans, priors, logs = self.humans, self.priors, np.log(self.squares + 1e-9)
        telling = humans.telling.astype(np.float32)
        typical = np.median(humans.means(logs * telling) / humans.means(telling), axis=0)
        typical = np.maximum(typical, priors.least_typical)
        return Oddness(
            Calibration.fit(priors.machine, humans.pools[..., MACHINE], humans),
            Calibration.fit(priors.distance, logs - typical, humans),
            typical,
        )

    @cached_property
    def usual(self) -> Floats:
        """[2, 2, D]: in each feature's unit, the ranges of 96% and 75% of windows that have it."""
        windows = self.model.human_windows() if self.generic else self.humans.windows
        present = (row[row != 0] if row.any() else row for row in windows.T.copy())
        # These are quantiles, which numpy's own function takes four times as long to find.
        ranges = [np.interp(_SHARES * (len(a) - 1), np.arange(len(a)), np.sort(a)) for a in present]
        return self.model.network.restore(np.stack(ranges, -1, dtype=np.float32))

    def _whiten(self, sessions: np.ndarray) -> Whitening:
        """Long sessions, and players with many, count for more, but not in proportion."""
        humans = self.humans
        _, players, played = np.unique(self.players, return_inverse=True, return_counts=True)
        shares = np.sqrt(played[players, None]) * humans.means(humans.telling.astype(np.float32))
        weights = humans.telling / (shares * humans.counts[:, None])[humans.owners]
        rows, count = sessions[humans.owners], len(np.unique(players[sessions]))
        return self.model.network.metric(humans.pools[rows], weights[rows].astype("f4"), count)
