from collections import Counter

import numpy as np
import pytest

from detector.points import HUMAN, Action, EventType
from replay.data.simulator import FULL_SIZE, GAMES, KNOWN, NOVEL, simulate


@pytest.fixture(scope="module")
def battle():
    return list(simulate("battle", 1000, 7))


def test_a_seed_gives_one_data_set():
    first, again, other = ([r.points.tolist() for r in simulate("rookie", 9, s)] for s in (1, 1, 2))
    assert first == again != other


def test_labels_come_in_the_papers_proportions(battle):
    counts = Counter(each.label for each in battle)
    assert counts.keys() == {HUMAN, *KNOWN, *NOVEL}
    assert counts[HUMAN] == round(1000 * 30_000 / FULL_SIZE["battle"])
    assert GAMES == ("battle", "rookie")


def test_humans_use_all_five_event_types_and_some_only_tap(battle):
    types = [set(each.points["type"].tolist()) for each in battle if each.label == HUMAN]
    assert set.union(*types) == set(EventType) - {EventType.NONE}
    assert 0.1 < np.mean([kinds == {EventType.CLICK} for kinds in types]) < 0.4


def statistics(points):
    points = points[np.isfinite(points["t"] + points["x"] + points["y"])]
    steps, hops = np.diff(points["t"]), np.hypot(np.diff(points["x"]), np.diff(points["y"]))
    values = {
        "points": len(points),
        "duration": np.ptp(points["t"]),
        "share of clicks": np.mean(points["type"] == EventType.CLICK),
        "share of downs": np.mean(points["action"] == Action.DOWN),
    }
    columns = {"x": points["x"], "y": points["y"], "time step": steps, "step length": hops}
    for name, column in columns.items():
        summaries = (column.min(), np.median(column), column.max(), column.std())
        kinds = ("least", "median", "largest", "spread of")
        values |= {f"{kind} {name}": value for kind, value in zip(kinds, summaries, strict=True)}
    return {name: float(value) for name, value in values.items()}


def best_statistic(cheats, humans):
    """The statistic whose best cut has the highest F1, and that F1."""
    measured = [statistics(each.points) for each in (*cheats, *humans)]
    names, table = list(measured[0]), np.array([list(row.values()) for row in measured])
    table = np.concatenate([table, -table], axis=1)
    caught, accused = (
        np.array([(side >= cut).sum(0) for cut in table[: len(cheats)]])
        for side in np.split(table, [len(cheats)])
    )
    scores = (2 * caught / (caught + len(cheats) + accused)).max(0)
    return names[int(scores.argmax()) % len(names)], float(scores.max())


def test_no_single_statistic_gives_a_label_away(battle):
    played = {label: [e for e in battle if e.label == label] for label in (HUMAN, *KNOWN, *NOVEL)}
    humans = played.pop(HUMAN)[::2]
    scores = {label: best_statistic(cheats, humans) for label, cheats in played.items()}
    assert max(f1 for _, f1 in scores.values()) < 0.8, scores
