"""Pool a session's windows into its embedding."""

import numpy as np
from numpy.typing import NDArray

SPANS = (1, 3, 10)
"""Windows that each pool remembers. Short ones notice a late start; the long one, faint signs."""

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


def advance(
    pools: Floats, counts: Integers, owners: Integers, fresh: NDArray[np.bool_], windows: Floats
) -> Floats:
    """Apply looks in order, and return the pools after each: [looks, SPANS, D].

    Look `i` belongs to session `owners[i]` of `pools` [sessions, SPANS, D] and `counts`, which
    are updated in place. Each `fresh` look brings the next of `windows` [fresh looks, D].
    """
    seen = np.empty((len(owners), *pools.shape[1:]), np.float32)
    rows = np.cumsum(fresh) - 1
    order = np.argsort(owners, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    by_turn = order[np.argsort(turns, kind="stable")]
    for looks in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
        new = looks[fresh[looks]]
        sessions = owners[new]
        counts[sessions] += 1
        share = 1 / np.minimum(counts[sessions, None], SPANS).astype(np.float32)
        pools[sessions] += share[..., None] * (windows[rows[new], None] - pools[sessions])
        seen[looks] = pools[owners[looks]]
    return seen
