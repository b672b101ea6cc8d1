import numpy as np
import pytest

from detector.points import HUMAN, POINT, Recording
from replay.evaluation.method import Verdicts
from replay.evaluation.touch.episodes import draw, run_episodes, split_humans
from replay.evaluation.touch.grounds import Ground
from replay.evaluation.touch.hours import HOUR_MS, an_hour
from replay.evaluation.touch.summary import Rate, comparable, precision_at_prevalence


@pytest.fixture
def ground():
    """Twenty humans, of whom five were trained on; a cheat of eight players; a bot."""
    cast = [(HUMAN, f"h{i // 2}") for i in range(40)]
    cast += [("aim", f"a{i // 2}") for i in range(16)] + [("bot", "b")] * 8
    recordings = [
        Recording(str(i), p, label, np.zeros(0, POINT)) for i, (label, p) in enumerate(cast)
    ]
    return Ground("set", "recorded", recordings, {f"h{i}" for i in range(5)}.__contains__)


def against(judged, flagged):
    def episode(examples, tests):
        return Verdicts(judged(tests), np.where(flagged(tests), 20.0, np.inf))

    return lambda humans, players: episode


@pytest.mark.parametrize("seed", range(5))
def test_no_tested_player_was_trained_on_or_taught_the_head(ground, seed):
    drawn, reference = draw(ground, "aim", 3, seed), split_humans(ground, seed)[0]
    tested = np.concatenate([drawn.cheats, drawn.humans])
    assert ground.unseen[tested].all()
    assert not set(ground.players[tested]) & set(ground.players[[*drawn.examples, *reference]])


def test_a_bot_is_split_by_session_and_needs_five_left(ground):
    assert len(draw(ground, "bot", 3, 0).cheats) == 5
    assert draw(ground, "bot", 4, 0) is None


def test_shot_counts_are_compared_on_the_same_families(ground):
    results = list(run_episodes(ground, against(lambda t: t >= 0, lambda t: t >= 40), 2))
    assert {result.family for result in results} == {"aim", "bot"}
    assert {(result.family, result.f1) for result in comparable(results)} == {("aim", 1.0)}


def test_an_unjudged_cheat_is_a_miss_and_an_unjudged_human_is_not_counted(ground):
    def even(tests):
        return tests % 2 == 0

    results = [r for r in run_episodes(ground, against(even, even), 1, [2]) if r.family == "aim"]
    assert (results[0].recall, Rate.of(results).share) == (0.5, 1.0)
    assert precision_at_prevalence(results) == pytest.approx(0.015 / 0.985)


def test_a_few_hundred_clean_humans_do_not_prove_one_in_a_thousand():
    assert str(Rate(0.0, 300)) == "0.0 (0-12)"


def test_a_spliced_hour_is_an_hour_of_play_on_one_clock():
    minute = np.zeros(61, POINT)
    minute["t"] = 5e9 + 1000 * np.arange(61)
    hour = an_hour([minute], np.random.default_rng(0))
    assert len(hour) == 60 * 61
    assert (np.diff(hour["t"]) > 0).all()
    assert hour["t"][-1] >= HOUR_MS
