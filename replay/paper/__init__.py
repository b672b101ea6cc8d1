"""FCDGame (Su et al., KDD 2022) as written, with its baselines, ablations and sweep."""

from replay.paper.clustering import cluster_sessions
from replay.paper.methods import (
    ABLATIONS,
    BASELINES,
    NAMES,
    STEPS,
    SWEEP,
    load_method,
    save_method,
    train_method,
)

__all__ = [
    "ABLATIONS",
    "BASELINES",
    "NAMES",
    "STEPS",
    "SWEEP",
    "cluster_sessions",
    "load_method",
    "save_method",
    "train_method",
]
