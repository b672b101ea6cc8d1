"""How well the clusters of a data set's cheats match their families."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.metrics import adjusted_rand_score

from detector.core.clusters import LEAST_MEMBERS, NOISE, cluster
from detector.touch.scorer import TouchScorer
from replay.evaluation.touch.datasets import Groups
from replay.paper import cluster_sessions
from replay.playback.tables import Table


def cluster_families(
    scorer: TouchScorer, families: Groups, *, paper: bool
) -> Iterator[tuple[str, ...]]:
    """A row for the data set, if it has several families that are large enough to be clusters."""
    large = {kind: some for kind, some in families.items() if len(some) >= LEAST_MEMBERS}
    if len(large) < 2:
        return
    labels = [kind.name for kind, some in large.items() for _ in some]
    sessions = [each.points for some in large.values() for each in some]
    found = [cluster(scorer.locate(sessions, None))]
    if paper:
        found.append(cluster_sessions(sessions))
    alone = NOISE - np.arange(len(labels))
    scores = (adjusted_rand_score(labels, np.where(each == NOISE, alone, each)) for each in found)
    yield next(iter(large)).data_set, str(len(large)), *(f"{score:.2f}" for score in scores)


def clustering_table(rows: Sequence[tuple[str, ...]], *, paper: bool) -> Table:
    header = ("Data set", "Families", "Tapwatch", *["Auto-encoder and DBSCAN"] * paper)
    caption = "A session that is in no cluster counts as a cluster of its own."
    return Table("Clusters of cheats: adjusted Rand index", header, rows, caption=caption)
