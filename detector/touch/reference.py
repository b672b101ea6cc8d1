"""A game's humans: what heads are fitted against, and what they are calibrated on."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from detector.core.calibration import TAIL_SHARE, Calibration, Tail, discounts
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.references import LEAST_SESSIONS, Member, Stored
from detector.touch.classifier import NETWORKS, Classifier
from detector.touch.network.architecture import MACRO
from detector.touch.network.metric import Metric, Whitened, Whitening
from detector.touch.network.model import Model
from detector.touch.network.priors import Priors
from detector.touch.oddness import (
    AGREEMENT,
    DISTANCE,
    ENCODER,
    Measure,
    Oddness,
    Weights,
    signs_of,
)

FOLDS = 5
MOST_SUSPECTS = 0.15
"""The share of a reference that may be set aside as unlabelled cheats."""
_FITTED_TAIL = 0.015
"""A bank is large, and its odd sessions are rare, so its tails are fitted to this share alone."""
_REAL_WEIGHT = 0.25
"""That of the reference's own sessions beside the bank's, in a whitening."""
_SHARES = np.array([[0.02, 0.98], [0.125, 0.875]])


def fold_numbers(players: Integers, folds: int = NETWORKS) -> Integers:
    """[sessions]. Folds are by player. With fewer players than folds, they are by session."""
    return (
        players if len(np.unique(players % folds)) == folds else np.arange(len(players))
    ) % folds


@dataclass(frozen=True)
class Fold:
    """Some players' looks, whitened by the other players. This is how new players will look."""

    whitening: Whitening
    rows: Integers
    whitened: Whitened


@dataclass(frozen=True, eq=False)
class Reference:
    """Its costly parts are worked out when they are first needed.

    All of its looks are described: the classifier's verdict follows each pool's embedding.
    """

    model: Model
    read_honest: Callable[[], Embeddings]
    players: Integers
    """[sessions]"""
    members: Sequence[Member] = ()
    cleared: Collection[str] = ()
    suspects: Sequence[Member] = ()
    set_aside: int = 0
    generic: bool = False
    """It is made of many games, and not of this one, so only plain machines may be flagged."""
    classifier: Classifier | None = None
    hosts: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """[sessions of the bank]: the session of the reference that each was made of."""

    @classmethod
    def open(cls, model: Model, stored: Stored) -> "Reference":
        reference = cls(
            model, lambda: stored.views[0], stored.players, stored.members, stored.cleared
        )
        if not (fit := stored.fit):
            return reference
        classifier, folds = Classifier.read(fit.weights), fold_numbers(stored.players)
        honest = Embeddings.join([stored.views[0], fit.bank])
        held_out = np.append(folds, folds[fit.hosts])[honest.owners]
        honest = replace(honest, pools=classifier.describe(honest.pools, honest.depths, held_out))
        return replace(
            reference, read_honest=lambda: honest, classifier=classifier, hosts=fit.hosts
        )

    @property
    def priors(self) -> Priors:
        return self.model.priors

    @cached_property
    def honest(self) -> Embeddings:
        """Its own sessions, and then those of its bank."""
        return self.read_honest()

    @cached_property
    def humans(self) -> Embeddings:
        """Its own sessions."""
        counts = self.honest.counts[: len(self.players)]
        looks = slice(int(counts.sum()))
        return Embeddings(self.honest.pools[looks], self.honest.depths[looks], counts)

    @cached_property
    def origins(self) -> Integers:
        """[sessions of `honest`]: the session of `humans` that each is, or was made of."""
        return np.append(np.arange(len(self.players)), self.hosts)

    def describe(self, pools: Floats, depths: Integers) -> Floats:
        """Describe the pools [looks, SPANS, D] of any other player."""
        return self.classifier.describe(pools, depths) if self.classifier else pools

    @property
    def fewest(self) -> int:
        """How many of its sessions must stay, where some are set aside."""
        return max(int(np.ceil((1 - MOST_SUSPECTS) * len(self.players))), LEAST_SESSIONS)

    def can_spare_all_but(self, kept: Integers) -> bool:
        """Whether there are others, and they are few enough to be unlabelled cheats."""
        return self.fewest <= len(kept) < len(self.players)

    def only(self, kept: Integers) -> "Reference":
        """The reference of these of its sessions, in rising order. The others become suspects."""
        left = np.setdiff1d(np.arange(len(self.players)), kept)
        members, suspects = (
            [self.members[i] for i in some if self.members] for some in (kept, left)
        )
        honest = self.honest.select(rows := np.flatnonzero(np.isin(self.origins, kept)))
        return replace(
            self,
            read_honest=lambda: honest,
            players=self.players[kept],
            members=members,
            suspects=suspects,
            set_aside=len(left),
            hosts=np.searchsorted(kept, self.origins[rows[len(kept) :]]),
        )

    def prepare(self) -> None:
        """Fit now what scoring and patterns need, which must not wait for it later."""
        _ = self.whitening, self.folds, self.macros, self.oddness

    @cached_property
    def whitening(self) -> Whitening:
        return self.whiten(np.ones(len(self.players), bool))

    @cached_property
    def folds(self) -> list[Fold]:
        players = np.unique(self.players, return_inverse=True)[1]
        groups, folds = fold_numbers(players, NETWORKS if self.classifier else FOLDS), []
        for fold in np.unique(groups):
            whitening = self.whiten(groups != fold)
            rows = np.flatnonzero(groups[self.origins][self.honest.owners] == fold)
            folds.append(Fold(whitening, rows, whitening(self.honest.pools[rows])))
        return folds

    def held_out(self, statistic: Callable[[Whitening, Whitened], Floats]) -> Floats:
        """A statistic [looks, SPANS] of `honest`, by whitenings that did not see the player."""
        values = np.empty(self.honest.pools.shape[:2], np.float32)
        for fold in self.folds:
            values[fold.rows] = statistic(fold.whitening, fold.whitened)
        return values

    def calibrate(self, prior: Tail, raw: Floats) -> Calibration:
        """From a statistic [looks, SPANS] of `honest`."""
        share = _FITTED_TAIL if self.classifier else TAIL_SHARE
        return Calibration(prior, Tail.fit(prior, raw, self.honest, share))

    @cached_property
    def squares(self) -> Floats:
        """[looks, SPANS]: the squared distances of `honest`, each from the other players."""
        return self.held_out(lambda _, whitened: whitened.squares)

    @cached_property
    def macros(self) -> Calibration:
        """A game's reference can make the macros' heads more cautious, and never less."""
        if self.generic:
            return Calibration(self.priors.macro)
        return self.calibrate(self.priors.macro, self.honest.pools[..., MACRO])

    @cached_property
    def oddness(self) -> Oddness:
        honest, priors, logs = self.honest, self.priors, np.log(self.squares + 1e-9)
        telling = honest.telling.astype(np.float32)
        typical = np.median(honest.means(logs * telling) / honest.means(telling), axis=0)
        if not self.classifier:
            typical = np.maximum(typical, priors.least_typical)
        signs = signs_of(honest.pools, self.squares, typical)

        def measure(weights: Weights, prior: Tail) -> Measure:
            return Measure(weights, self.calibrate(prior, weights.of(signs)))

        second = (AGREEMENT, priors.machine) if self.classifier else (DISTANCE, priors.distance)
        return Oddness(typical, [measure(ENCODER, priors.machine), measure(*second)])

    @cached_property
    def odd_humans(self) -> Floats:
        """[looks, SPANS]: the oddness of its own sessions, each by a fit that did not see them."""
        pools, depths = self.humans.pools, self.humans.depths
        return self.oddness.score(pools, self.squares[: len(depths)], discounts(depths))

    @cached_property
    def usual(self) -> Floats:
        """[2, 2, D]: in each feature's unit, the ranges of 96% and 75% of windows that have it."""
        network = self.model.network
        windows = self.model.human_windows() if self.generic else self.humans.windows
        features = windows.T[: len(network.dimensions)].copy()
        present = (row[row != 0] if row.any() else row for row in features)
        # These are quantiles, which numpy's own function takes four times as long to find.
        ranges = [np.interp(_SHARES * (len(a) - 1), np.arange(len(a)), np.sort(a)) for a in present]
        return network.restore(np.stack(ranges, -1, dtype=np.float32))

    def whiten(self, sessions: np.ndarray, pools: slice = slice(None)) -> Whitening:
        """Fit to some `sessions` [sessions], with their part of the bank.

        Long sessions, and players with many, count for more, but not in proportion.
        """
        honest, dimensions = self.honest, self.honest.pools.shape[-1]
        _, players, played = np.unique(self.players, return_inverse=True, return_counts=True)
        own = 1 / np.sqrt(played[players])
        banked = np.full(len(self.hosts), own.sum() / _REAL_WEIGHT / max(len(self.hosts), 1))
        told = honest.means(honest.telling.astype(np.float32)) * honest.counts[:, None]
        weights = honest.telling * (np.append(own, banked)[:, None] / told)[honest.owners]
        rows, count = sessions[self.origins][honest.owners], len(np.unique(players[sessions]))
        metric = Metric.read({} if self.classifier else self.model.stored, dimensions)
        return metric(honest.pools[rows, pools], weights[rows, pools].astype("f4"), count)
