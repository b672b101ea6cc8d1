from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch

from detector.core.serialisation import pack
from detector.errors import FormatError, TapwatchError
from detector.points import HUMAN, POINT, Action, EventType
from replay.data.simulator import simulate
from replay.paper import (
    NAMES,
    cluster_sessions,
    load_method,
    save_method,
    train_method,
)
from replay.paper.clustering import NOISE
from replay.paper.episodes import episodes
from replay.paper.features import describe
from replay.paper.learning import (
    Head,
    descend,
    meta_backward,
    new_network,
    optimise,
    plain_backward,
    restored,
)
from replay.paper.methods import RECIPES
from replay.paper.networks import Hierarchical
from replay.paper.tasks import SHOTS, Task, few_patterns


def swiper(seed, strokes=25):
    """A machine that swipes in a straight line."""
    points = np.zeros((strokes, 8), POINT)
    points["t"] = 1000 * np.arange(strokes)[:, None] + 20 * np.arange(8)
    points["x"] = points["y"] = seed + 30 * np.arange(8)
    points["action"] = [Action.DOWN, *[Action.MOVE] * 6, Action.UP]
    return points.ravel()


def clicker(seed):
    points = np.zeros(30, POINT)
    points["t"], points["x"], points["type"] = 100 * np.arange(30), seed, EventType.CLICK
    return points


HUMANS = [each.points for each in simulate("battle", 12, 0, [HUMAN])]
SESSIONS = [*HUMANS, *map(swiper, range(10)), swiper(0, 19), np.zeros(0, POINT)]
REFERENCE, EXAMPLES = np.arange(8), np.arange(12, 17)
TESTS = np.array([8, 9, 10, 11, 17, 18, 22, 23])


@cache
def trained(name):
    return train_method(name, [], seed=0, steps=2)


def judge(method):
    return method.read(SESSIONS)(REFERENCE, REFERENCE)(EXAMPLES, TESTS)


@pytest.mark.parametrize("name", NAMES)
def test_a_method_tells_a_blatant_machine_from_people_also_once_saved(name, tmp_path):
    save_method(trained(name), tmp_path / "weights.safetensors")
    loaded = load_method(tmp_path / "weights.safetensors")

    verdicts = judge(loaded)

    assert loaded.name == name
    assert verdicts.judged.tolist() == [True] * 6 + [False] * 2
    assert verdicts.events[4:].tolist() == [25, 25, np.inf, np.inf]
    assert verdicts.flagged[:4].sum() <= 1  # Two steps of training, and no false-alert budget.
    if name in RECIPES:
        torch.testing.assert_close(loaded.network.state_dict(), trained(name).network.state_dict())


def test_a_seed_gives_one_network_and_every_step_is_reported():
    losses = []
    again = train_method("fcdgame", [], seed=0, steps=2, report=losses.append)
    torch.testing.assert_close(again.network.state_dict(), trained("fcdgame").network.state_dict())
    assert len(losses) == 2


@pytest.mark.parametrize("name", [name for name in RECIPES if not name.endswith("known")])
def test_the_loss_falls(name):
    recipe, losses = RECIPES[name], []
    network = new_network(recipe.network, 0)
    excerpts = describe(HUMANS, flat=network.flat).excerpts
    task = network.take(Task(excerpts, excerpts).draw(np.random.default_rng(0))[:, 3:7])

    def backward():
        if recipe.meta:
            return meta_backward(network, [task], recipe.head)
        return plain_backward(network, task[0])

    optimise(network, backward, 12, recipe.rate, losses.append)
    assert losses[-1] < 0.95 * losses[0]


def test_a_task_moves_every_layer_and_leaves_no_trace():
    network = new_network(Hierarchical, 0)
    support = network.take(describe(HUMANS, flat=False).excerpts[:, 0])
    before = {name: weight.clone() for name, weight in network.state_dict().items()}
    with restored(network):
        descend(network, support, Head.KEPT)
        moved = {name for name, now in network.state_dict().items() if (now != before[name]).any()}
    assert {name.split(".")[0] for name in moved} == {"within", "types", "across", "classifier"}
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)


def test_fine_tuning_the_encoder_too_catches_the_machine():
    verdicts = judge(replace(trained("fcdgame"), encoder_steps=2))
    assert verdicts.flagged[4:].tolist() == [True, True, False, False]
    assert verdicts.flagged[:4].sum() <= 1


@pytest.mark.parametrize("name", ["fcdgame", "h-lstm"])
def test_nobody_is_flagged_where_the_features_show_no_difference(name):
    against = trained(name).read([clicker(seed) for seed in range(4)])
    verdicts = against(np.array([0]), np.array([0]))(np.array([1]), np.array([2, 3]))
    assert verdicts.judged.all()
    assert not verdicts.flagged.any()


def test_an_episode_draws_as_many_judged_humans_as_examples_by_its_arguments():
    drawn = []

    def classify(examples, humans, tests):
        drawn.append(humans.tolist())
        return np.ones(len(tests), bool)

    episode = episodes(np.array([5] * 50 + [20] * 60), classify)(np.arange(100), np.arange(100))
    for examples in ([100, 101, 102], [100, 101, 102], [103, 104, 0]):
        episode(np.array(examples), np.array([109]))

    assert drawn[0] == drawn[1]
    assert [len(set(humans)) for humans in drawn] == [3, 3, 2]
    assert drawn[2] != drawn[0][:2]
    assert min(map(min, drawn)) >= 50
    assert episode(np.array([0]), np.array([109])).refused


def test_support_and_query_share_no_session():
    sessions = np.arange(20).reshape(2, 2 * SHOTS, 1).repeat(4, axis=2)
    drawn = Task(*sessions).draw(np.random.default_rng(0))
    assert sorted(drawn[:, :SHOTS].ravel()) == list(range(10))
    assert sorted(drawn[:, SHOTS:].ravel()) == list(range(10, 20))


def test_each_point_of_the_sweep_adds_one_pattern_to_the_last():
    one, two = (few_patterns([], n, 20, np.random.default_rng(0), flat=False) for n in (1, 2))
    assert (len(one), len(two)) == (1, 2)
    np.testing.assert_array_equal(one[0].cheats, two[0].cheats)


def test_clustering_parts_two_machines_and_leaves_out_a_short_session():
    sessions = [swiper(0, 3), *map(swiper, range(6)), *map(clicker, range(6))]
    assert cluster_sessions(sessions, steps=2).tolist() == [NOISE] + [0] * 6 + [1] * 6
    assert cluster_sessions([]).tolist() == []


def test_a_wrong_name_and_wrong_weights_give_clear_errors(tmp_path):
    with pytest.raises(TapwatchError, match="choose from fcdgame, "):
        train_method("fcd", [], 0)
    (tmp_path / "weights").write_bytes(pack("paper method", {}, {"name": "fcdgame"}))
    with pytest.raises(FormatError, match="train it again"):
        load_method(tmp_path / "weights")
