"""A game's own patterns, on simulated play."""

import numpy as np
import pytest

from detector.errors import RefusedError
from detector.interface import DEFAULT_BUDGET
from detector.points import HUMAN, Recording
from replay.data.arena import BOTS, MAPS
from replay.evaluation.avatar.conditions import HELD_OUT, HONEST, noise, scaled

BOT = "waypoint_bot"


@pytest.fixture
def facts(scorer, reference):
    return lambda head: scorer.describe_head(head, reference, DEFAULT_BUDGET)


@pytest.mark.parametrize("label", BOTS)
@pytest.mark.parametrize("share", [0, 0.03])
def test_a_pattern_catches_its_bot_on_another_map_and_tick_within_70_s(
    label, share, scorer, reference, trace, alerts
):
    heads = {label: scorer.fit([trace(label, 50 + n) for n in range(3)], reference)}
    for seed, (tick_ms, map_name) in enumerate(zip((33, 100, 125), MAPS[1:], strict=True)):
        bot, human = (
            noise(share)(trace(who, seed, 70, tick_ms, map_name), np.random.default_rng(seed))
            for who in (label, HUMAN)
        )
        assert (alerts(bot, heads), alerts(human, heads)) == (True, False)


@pytest.mark.parametrize("smooth", [False, True])
def test_heavy_noise_does_not_hide_a_known_bot(smooth, trace, alerts):
    assert alerts(noise(0.15, smooth)(trace(BOT, 1), np.random.default_rng(0)))


@pytest.mark.parametrize("name", HONEST | HELD_OUT)
def test_no_connection_or_mode_makes_a_human_a_bot(name, scorer, small, trace):
    rng, change = np.random.default_rng(0), (HONEST | HELD_OUT)[name]
    sessions = [change(trace(HUMAN, n, 240), rng) for n in range(3)]
    judged = scorer.judge(sessions, small, DEFAULT_BUDGET)
    assert judged.judged.all()
    assert not judged.passed.any()


@pytest.fixture(scope="module")
def small(scorer, reference_of, humans, examples):
    """A pattern and `anomaly`, from a reference of ten players."""
    reference = reference_of(humans[:10])
    return scorer.shipped_heads(reference) | {"runner": scorer.fit(examples, reference)}


def test_a_bot_that_walks_is_not_taken_for_an_idle_avatar(scorer, reference, trace, alerts):
    *examples, walker = (scaled(x=0.2, y=0.2)(trace(BOT, n), None) for n in range(4))
    assert alerts(walker, {"walker": scorer.fit(examples, reference)})


@pytest.mark.parametrize("count", [1, 3, 8])
def test_examples_of_ordinary_play_are_refused(count, scorer, reference, trace):
    with pytest.raises(RefusedError, match="move like ordinary players"):
        scorer.fit([trace(HUMAN, 70 + n) for n in range(count)], reference)


def test_a_mislabelled_example_is_set_aside(scorer, reference, examples, trace, facts):
    found = facts(scorer.fit([*examples, trace(HUMAN, 80)], reference))
    assert (found["examples_set_aside"], found["reference_flagged"]) == (1, 0)
    assert [score > found["threshold"] for score in found["example_scores"]] == [1, 1, 1, 0]
    assert found["lookalikes"] == []


@pytest.mark.parametrize("label", BOTS)
@pytest.mark.parametrize("honest", [9, 27])
def test_uncaught_bots_in_a_tenth_of_the_reference_are_named_and_hide_nothing(
    label, honest, scorer, reference_of, humans, trace, alerts, facts
):
    names = [(f"bot{n}", f"owner{n}") for n in range(honest // 9)]
    bots = [Recording(*name, HUMAN, trace(label, 81 + n, 200)) for n, name in enumerate(names)]
    reference = reference_of([*bots, *humans[:honest]])
    head = scorer.fit([trace(label, 50 + n) for n in range(3)], reference)
    assert (facts(head)["lookalikes"], facts(head)["reference_flagged"]) == (names, 0)
    assert all(alerts(trace(label, 90 + n, 70), {label: head}) for n in range(3))


def test_a_negative_that_is_the_bot_clears_only_itself(
    scorer, reference, examples, trace, watch, alerts, facts
):
    accused = trace(BOT, 83)
    heads = {"runner": scorer.fit(examples, reference, [accused])}
    assert (alerts(accused), alerts(accused, heads)) == (True, False)
    assert facts(heads["runner"])["negatives_ignored"] == 1
    other = trace(BOT, 84)
    np.testing.assert_array_equal(watch(other, heads=heads)[0].scores, watch(other)[0].scores)


def test_a_negative_clears_play_like_itself_and_leaves_the_bot_caught(
    scorer, reference, examples, trace, alerts, facts
):
    rng = np.random.default_rng(0)
    *accused, alike = (noise(0.12)(trace(BOT, 85 + n), rng) for n in range(3))
    heads = {"runner": scorer.fit(examples, reference, accused)}
    assert (alerts(alike), alerts(alike, heads)) == (True, False)
    assert facts(heads["runner"])["negatives_ignored"] == 0
    assert alerts(trace(BOT, 84, 70), heads)
