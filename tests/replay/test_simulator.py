from collections import Counter

import numpy as np
import pytest

from detector.points import HUMAN, EventType
from replay.data.simulator import FULL_SIZE, GAMES, KNOWN, NOVEL, simulate
from replay.evaluation.touch.shortcuts import best_statistic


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


def test_no_single_statistic_gives_a_label_away(battle):
    played = {label: [e for e in battle if e.label == label] for label in (HUMAN, *KNOWN, *NOVEL)}
    humans = played.pop(HUMAN)[::2]
    scores = {label: best_statistic(cheats, humans) for label, cheats in played.items()}
    assert max(f1 for _, f1 in scores.values()) < 0.8, scores
