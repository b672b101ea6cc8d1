"""A game's human movement: what heads are fitted against, and what thresholds are set on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.avatar.discriminant import Cloud
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.references import LEAST_SESSIONS, Member, Stored

FOLDS = 8


@dataclass(frozen=True)
class Humans:
    """The reference at one grain."""

    sessions: Embeddings
    players: int
    cloud: Cloud
    folds: tuple[tuple[Integers, Cloud], ...]
    """Some players' windows, and the cloud of the other players: how strangers will look."""
    usual: Floats
    """[3, D]: the 5th, 50th and 95th percentile of each feature."""

    @classmethod
    def of(cls, sessions: Embeddings, players: Integers) -> Self:
        windows, owners = sessions.windows, players[sessions.owners]
        groups = owners if len(np.unique(owners)) >= LEAST_SESSIONS else sessions.owners
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        held = [folds == fold for fold in np.unique(folds)]
        return cls(
            sessions,
            len(np.unique(players)),
            Cloud.of(windows, owners),
            tuple((np.flatnonzero(rows), Cloud.of(windows[~rows], owners[~rows])) for rows in held),
            np.quantile(windows, [0.05, 0.5, 0.95], axis=0).astype(np.float32),
        )


@dataclass(frozen=True)
class Reference:
    grains: dict[int, Humans]
    """Those grains at which there are enough sessions."""
    sessions: int
    players: int
    members: Sequence[Member]


def open_reference(stored: Stored) -> Reference:
    grains = {}
    for grain, sessions in enumerate(stored.views):
        if len(judged := np.flatnonzero(sessions.counts)) >= LEAST_SESSIONS:
            grains[grain] = Humans.of(sessions.select(judged), stored.players[judged])
    return Reference(grains, len(stored.players), len(np.unique(stored.players)), stored.members)
