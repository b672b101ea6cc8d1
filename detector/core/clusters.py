"""Group sessions that a scorer has located, with no parameter to choose."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree
from scipy.spatial.distance import cdist

from detector.core.pooling import Floats, Integers

NOISE = -1
LEAST_MEMBERS = 5
_REACH = 0.9
"""How far apart two groups of unit vectors may be, on average, and still be one cheat."""
_CLEAR_GAP, _TIGHT = 0.4, 0.3
"""Nearer groups are still two, if each is no wider than this share of the gap between them."""
_MOST_LINKED = 3000
"""Linking takes quadratic memory, so of more sessions a sample finds the clusters."""


def cluster(places: Floats) -> Integers:
    """Number the clusters from 0, largest first. Strays and rows of NaN are `NOISE`."""
    labels, rows = np.full(len(places), NOISE), np.flatnonzero(np.isfinite(places).all(1))
    if len(rows) < LEAST_MEMBERS:
        return labels
    sample = places[np.random.default_rng(0).permutation(rows)[:_MOST_LINKED]]
    centres = [sample[group].mean(0) for group in _cut(to_tree(linkage(sample, "average")))]
    if not centres:
        return labels
    distances = cdist(places[rows], centres)
    near = distances.min(1) < _REACH
    nearest = distances.argmin(1)[near]
    ranks = np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))
    labels[rows[near]] = ranks[nearest]
    return labels


def _cut(root: ClusterNode) -> Iterator[list[int]]:
    """Yield the members of each branch that is one cheat."""
    branches = [root]
    while branches:
        branch = branches.pop()
        if branch.count < LEAST_MEMBERS:
            continue
        halves = [branch.left, branch.right]
        tight = all(half.dist < _TIGHT * branch.dist for half in halves)
        if branch.dist > _REACH or (tight and branch.dist > _CLEAR_GAP):
            branches += halves
        else:
            yield branch.pre_order()
