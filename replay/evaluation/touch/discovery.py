"""How well clusters of cheating sessions match their families."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.metrics import adjusted_rand_score

from detector.core.clusters import NOISE, cluster
from detector.points import HUMAN, Points, Recording
from detector.touch.scorer import TouchScorer
from replay.data.simulator import GAMES, KNOWN, NOVEL, TEST_SEEDS, simulate
from replay.data.strokes import Indices
from replay.evaluation.touch.grounds import Ground
from replay.paper import cluster_sessions
from replay.playback.tables import Table

_SIMULATED_SESSIONS = 400

Grouper = Callable[[Sequence[Points]], Indices]


def discovery(scorer: TouchScorer, grounds: Sequence[Ground], seed: int, *, paper: bool) -> Table:
    groupers: dict[str, Grouper] = {"Tapwatch": lambda some: cluster(scorer.locate(some, None))}
    if paper:
        groupers["Auto-encoder and DBSCAN"] = cluster_sessions
    rows = []
    for name, cheats in _cheats(grounds, seed):
        labels, sessions = [each.label for each in cheats], [each.points for each in cheats]
        if len(set(labels)) > 1:
            scores = (_agreement(labels, grouper(sessions)) for grouper in groupers.values())
            rows.append((name, str(len(set(labels))), *(f"{score:.2f}" for score in scores)))
    return Table(
        "Grouping cheats without their labels: adjusted Rand index",
        ("Data set", "Families", *groupers),
        rows,
        caption="A session left out of every cluster counts as a cluster of its own.",
    )


def _cheats(grounds: Sequence[Ground], seed: int) -> Iterator[tuple[str, list[Recording]]]:
    """Each simulated game's five patterns, then all the recorded cheats together."""
    recorded = []
    for ground in grounds:
        if ground.origin == "simulated":
            game = next(game for game in GAMES if ground.name.startswith(game))
            cheats = simulate(game, _SIMULATED_SESSIONS, TEST_SEEDS + seed, [*KNOWN, *NOVEL])
            yield ground.name, list(cheats)
        else:
            recorded += [each for each in ground.recordings if each.label != HUMAN]
    yield "recorded cheats", recorded


def _agreement(labels: Sequence[str | None], clusters: Indices) -> float:
    alone = -1 - np.arange(len(clusters))
    return float(adjusted_rand_score(labels, np.where(clusters == NOISE, alone, clusters)))
