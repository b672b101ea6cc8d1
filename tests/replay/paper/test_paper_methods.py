import zlib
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
from replay.paper.classifier import Classifier
from replay.paper.clustering import NOISE
from replay.paper.features import describe
from replay.paper.finetuning import fit_classifier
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
    return method.read(SESSIONS).score(EXAMPLES, REFERENCE, TESTS)


@pytest.mark.parametrize("name", NAMES)
def test_a_method_tells_a_blatant_machine_from_people_also_once_saved(name, tmp_path):
    save_method(trained(name), tmp_path / "weights.safetensors")
    loaded = load_method(tmp_path / "weights.safetensors")

    scores = judge(loaded)

    assert loaded.name == name
    assert np.isfinite(scores).tolist() == [True] * 6 + [False] * 2
    assert scores[4:6].min() > max(scores[:4].max(), 0)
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
    scores = judge(replace(trained("fcdgame"), encoder_steps=2))
    assert scores[4:6].min() > max(scores[:4].max(), 0)
    assert (scores != judge(trained("fcdgame")))[:6].all()


@pytest.mark.parametrize("name", ["fcdgame", "h-lstm"])
def test_scores_are_even_where_the_features_show_no_difference(name):
    classifier = trained(name).read([clicker(seed) for seed in range(4)])
    scores = classifier.score(np.array([0]), np.array([1]), np.array([2, 3]))
    assert scores == pytest.approx([0, 0], abs=0.01)


def test_short_sessions_neither_teach_nor_are_judged():
    given = []

    def decide(examples, humans, tests):
        given.append((examples.tolist(), humans.tolist()))
        return np.ones(len(tests))

    score = Classifier(np.array([5, 20] * 3), decide).score

    assert score(*np.arange(6).reshape(3, 2)).tolist() == [-np.inf, 1]
    assert given == [([1], [3])]
    assert score(np.array([0]), np.array([3]), np.array([5])).tolist() == [-np.inf]


def test_one_example_weighs_as_much_as_a_whole_reference():
    cheats, humans = np.ones((1, 2), np.float32), np.zeros((200, 2), np.float32)
    line = fit_classifier(cheats, humans, np.zeros(3))
    assert line @ [1, 1, 1] == pytest.approx(-line @ [0, 0, 1])
    assert line @ [1, 1, 1] > 2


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


def test_weights_have_the_names_and_shapes_that_saved_files_hold():
    """The sums are those of the first release's networks."""
    released = {
        "fcdgame": 707875071,
        "bilstm": 861199882,
        "ablstm": 3117288596,
        "h-lstm": 1690236672,
        "encdec-ad": 920908420,
    }
    for name, expected in released.items():
        weights = sorted(new_network(RECIPES[name].network, 0).state_dict().items())
        assert zlib.crc32(repr([(k, tuple(v.shape)) for k, v in weights]).encode()) == expected
