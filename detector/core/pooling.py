"""Pool a session's windows into running means."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

SPANS = np.array([1, 3, 10, np.inf], np.float32)
"""Windows that each pool remembers. Short ones notice a late start, and long ones faint signs."""
RECENT = slice(0, 2)
"""The pools that say what a session is doing now."""
_SHORTER = np.append(0, SPANS[:-1])


def distinct(depths: Integers) -> NDArray[np.bool_]:
    """[looks, SPANS]: whether, after `depths` windows, a pool differs from the next shorter one."""
    return depths[:, None] > _SHORTER


def advance(
    pools: Floats, depths: Integers, owners: Integers, fresh: NDArray[np.bool_], windows: Floats
) -> tuple[Floats, Integers]:
    """Apply looks in order, and return the pools [looks, SPANS, D] and the depth after each.

    Look `i` belongs to session `owners[i]` of `pools` [sessions, SPANS, D] and `depths`, which
    are updated in place. Each `fresh` look brings the next of `windows` [fresh looks, D].
    """
    seen, reached = np.empty((len(owners), *pools.shape[1:]), np.float32), np.empty_like(owners)
    rows = np.cumsum(fresh) - 1
    order = np.argsort(owners, kind="stable")
    turns = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    by_turn = order[np.argsort(turns, kind="stable")]
    for looks in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
        new = looks[fresh[looks]]
        sessions = owners[new]
        depths[sessions] += 1
        share = 1 / np.minimum(depths[sessions, None], SPANS).astype(np.float32)
        pools[sessions] += share[..., None] * (windows[rows[new], None] - pools[sessions])
        seen[looks], reached[looks] = pools[owners[looks]], depths[owners[looks]]
    return seen, reached
