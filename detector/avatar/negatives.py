"""Hard negatives: sessions that a reviewer cleared, and that a head must not flag again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from detector.avatar.honest import HonestPlay
from detector.core.calibration import LOWEST, threshold
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.interface import DEFAULT_BUDGET

_CLEARANCE = 1.25
"""A negative silences looks like it up to this many times its own score."""
_ALIKE = 0.7
"""The cosine from which a look departs from honest play in the same way as a negative."""
_SAME = 0.01
"""Looks whose features all differ by less than this are the very same play."""
_MOST_LOOKS = 1000


@dataclass(frozen=True)
class Negatives:
    honest: HonestPlay
    pools: Floats
    """[negatives, SPANS, D]: the looks that came near an alert."""
    directions: Floats
    """The same, whitened and at unit length."""
    ceilings: Floats
    """[negatives]: the highest score that each silences in other play."""

    @classmethod
    def fit(
        cls, honest: HonestPlay, sessions: Embeddings, scores: Floats, most: ArrayLike
    ) -> Self | None:
        """`scores` are those of the looks, and `most` limits the ceiling of each session."""
        near = int((scores > threshold(DEFAULT_BUDGET) / 2).sum())
        rows = np.argsort(-scores, kind="stable")[: min(near, _MOST_LOOKS)]
        if not len(rows):
            return None
        ceilings = np.minimum(_CLEARANCE * sessions.peaks(scores), most)
        pools = sessions.pools[rows]
        return cls(honest, pools, _directions(honest, pools), ceilings[sessions.owners[rows]])

    def silence(self, pools: Floats, scores: Floats) -> Floats:
        """Lower the scores [looks, SPANS] of those pools that are like a negative."""
        cosines = np.einsum("lpd,npd->lpn", _directions(self.honest, pools), self.directions)
        alike = ((cosines > _ALIKE) & (scores[..., None] < self.ceilings)).any(-1)
        ours, theirs = (each.reshape(-1, self.pools[0].size) for each in (pools, self.pools))
        same = cdist(ours, theirs, "chebyshev").min(1, keepdims=True) < _SAME
        return np.where(alike | same, LOWEST, scores)


def _directions(honest: HonestPlay, pools: Floats) -> Floats:
    whitened = honest.whiten(pools)
    lengths = np.linalg.norm(whitened, axis=-1, keepdims=True)
    return np.asarray(whitened / (lengths + 1e-9), np.float32)
