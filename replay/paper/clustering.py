"""How the paper found its patterns: a sequence auto-encoder, then DBSCAN on the embeddings."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import DBSCAN
from sklearn.neighbors import NearestNeighbors
from torch import Tensor

from detector.points import Points
from replay.paper.features import EXCERPTS, LEAST_EVENTS, describe
from replay.paper.learning import RATE, new_network, optimise, plain_backward
from replay.paper.networks import AutoEncoder

NOISE = -1
_BATCH = 32


def cluster_sessions(
    sessions: Sequence[Points],
    seed: int = 0,
    steps: int = 300,
    least: int = 5,
    core_share: float = 0.8,
) -> NDArray[np.int64]:
    """Return each session's cluster; `NOISE` for one that is in none, or too short to judge.

    DBSCAN's radius is the one within which `core_share` of the sessions find `least` sessions.
    """
    trajectories = describe(sessions, flat=True)
    labels, judged = np.full(len(sessions), NOISE, np.int64), trajectories.judged
    if len(judged) < least:
        return labels
    network, rng = new_network(AutoEncoder, seed), np.random.default_rng(seed)

    def backward() -> Tensor:
        batch = judged[rng.integers(len(judged), size=_BATCH), rng.integers(EXCERPTS, size=_BATCH)]
        return plain_backward(network, network.take(batch))

    optimise(network, backward, steps, RATE, lambda _: None)
    embeddings = network.embed(judged).astype(np.float64)
    distances, _ = NearestNeighbors(n_neighbors=least).fit(embeddings).kneighbors(embeddings)
    radius = max(np.quantile(distances[:, -1], core_share), 1e-4)
    found = DBSCAN(radius, min_samples=least).fit_predict(embeddings)
    labels[trajectories.events >= LEAST_EVENTS] = found
    return labels
