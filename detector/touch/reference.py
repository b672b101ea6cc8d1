"""A game's humans: what heads are fitted against, and what thresholds are set on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from detector.core.calibration import Threshold, strictest
from detector.core.embeddings import Embedded
from detector.core.pooling import Floats, Integers
from detector.errors import RefusedError
from detector.touch.network.encoder import MACHINE
from detector.touch.network.metric import Metric, Whitening

LEAST_SESSIONS = 3
FOLDS = 5
"""Folds are by player. With fewer players than folds, they are by session."""
MOST_DECAY = 0.7
"""Scores have light tails: a slower decay is the work of a few odd sessions."""
ORDINARY_SHARE, ORDINARY_SLACK = 0.95, 1.4
CAUTION = 5.0
"""What a reference of one player adds to a threshold: the next player may be quite unlike."""
MOST_SUSPECTS = 0.06
"""The share of a reference that may be set aside as unlabelled cheats."""


@dataclass(frozen=True)
class Fold:
    """Some players' windows, whitened by the other players: how strangers will look."""

    whitening: Whitening
    rows: Integers
    whitened: Tensor
    """Their pools, [rows, SPANS, D]."""


@dataclass(frozen=True)
class Reference:
    humans: Embedded
    players: int
    set_aside: int
    strangers: Integers
    """The sessions of players that the encoder never trained on. Those it did look too ordinary."""
    new_players: int
    whitening: Whitening
    folds: tuple[Fold, ...]
    generic: bool
    """Made of many games, not of this one, so only what is plainly a machine may be flagged."""
    refit: Callable[[Integers], "Reference"]
    """The reference of only these of its sessions."""

    @cached_property
    def usual(self) -> tuple[Floats, Floats]:
        """[D] each: the range that holds 96% of the windows that have the feature."""
        windows = self.humans.windows
        present = np.where((windows == 0) & windows.any(0), np.nan, windows)
        low, high = np.nanquantile(present, [0.02, 0.98], axis=0)
        return low, high

    def threshold(self, scores: Floats) -> Threshold:
        """Fit the humans' scores [windows]. The fewer new players, the more is left to spare."""
        fits = [Threshold.fit(self.humans, scores)]
        if LEAST_SESSIONS <= len(self.strangers) < len(self.humans):
            rows = np.isin(self.humans.owners, self.strangers)
            fits.append(Threshold.fit(self.humans.select(self.strangers), scores[rows]))
        fit = strictest(*(replace(fit, decay=min(fit.decay, MOST_DECAY)) for fit in fits))
        return replace(fit, start=fit.start + CAUTION / self.new_players**0.7)

    @cached_property
    def oddest(self) -> float:
        """How far a stranger's session may lie from the others, and still be ordinary."""
        means, odd = self.humans.means(self.humans.windows), np.empty(len(self.humans))
        for fold in self.folds:
            held = np.unique(self.humans.owners[fold.rows])
            odd[held] = fold.whitening.oddness(torch.from_numpy(means[held])).numpy()
        groups = [odd, odd[self.strangers]] if len(self.strangers) else [odd]
        return ORDINARY_SLACK * max(float(np.quantile(each, ORDINARY_SHARE)) for each in groups)


def fit_reference(
    metric: Metric, humans: Embedded, players: Integers, hidden: Tensor | None = None
) -> Reference:
    """Fit sessions played by `players` [sessions], negative for those that the encoder trained on.

    A generic reference has `hidden` dimensions.
    """
    judged = np.flatnonzero(humans.counts)
    require_enough(len(judged))
    kept = judged[_ordinary(humans.select(judged))]
    return _fit(metric, humans, players, hidden, len(judged) - len(kept), kept)


@torch.no_grad()
def _fit(
    metric: Metric,
    humans: Embedded,
    players: Integers,
    hidden: Tensor | None,
    set_aside: int,
    kept: Integers,
) -> Reference:
    humans, strangers = humans.select(kept), np.flatnonzero(players[kept] >= 0)
    refit = partial(_fit, metric, humans, players[kept], hidden, set_aside)
    _, players, played = np.unique(players[kept], return_inverse=True, return_counts=True)
    new_players = max(len(np.unique(players[strangers])), 1)
    groups = players if len(played) >= FOLDS else np.arange(len(humans))
    weights = torch.from_numpy(1 / (humans.counts * np.sqrt(played[players]))).float()

    def whiten(sessions: np.ndarray) -> Whitening:
        rows = np.flatnonzero(sessions[humans.owners])
        pools, shares = humans.pools[rows, :2], weights[humans.owners[rows]]
        count = len(np.unique(players[sessions]))
        whitening: Whitening = metric(
            pools.flatten(0, 1), shares.repeat_interleave(2), count, hidden
        )
        return whitening

    folds = []
    for fold in np.unique(groups % FOLDS):
        held = groups % FOLDS == fold
        whitening, rows = whiten(~held), np.flatnonzero(held[humans.owners])
        folds.append(Fold(whitening, rows, whitening(humans.pools[rows])))
    everyone = whiten(np.ones(len(humans), bool))
    generic = hidden is not None
    return Reference(
        humans,
        len(played),
        set_aside,
        strangers,
        new_players,
        everyone,
        tuple(folds),
        generic,
        refit,
    )


def require_enough(sessions: int) -> None:
    if sessions < LEAST_SESSIONS:
        raise RefusedError(
            f"a reference needs at least {LEAST_SESSIONS} human sessions of 20 events or more,"
            f" found {sessions}"
        )


def _ordinary(humans: Embedded) -> Integers:
    """Leave out the few sessions that look like machines, and unlike the rest."""
    machine = humans.peaks(humans.pools[:, 1, MACHINE].numpy())
    middle, upper = np.quantile(machine, [0.5, 0.8])
    bar = max(0.0, middle + 3 * (upper - middle), np.quantile(machine, 1 - MOST_SUSPECTS))
    return np.flatnonzero(machine <= bar)
