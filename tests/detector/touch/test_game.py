"""Fitting the detector to a game, on simulated players."""

from dataclasses import replace

import numpy as np
import pytest

from detector.core import references
from detector.core.relatives import find_relatives
from detector.generation.cheats import routine
from detector.generation.cheats.families import Family
from detector.generation.hosts import Host
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN, POINT, Recording
from detector.touch import bank
from replay.data.simulator import simulate


@pytest.fixture(scope="module")
def humans():
    return list(simulate("battle", 30, 11, [HUMAN]))


@pytest.fixture(scope="module")
def encoded(touch, humans):
    return touch.encode_reference(humans)


def test_the_same_players_give_the_same_reference(touch, humans, encoded):
    assert touch.encode_reference(humans) == encoded


def test_a_fit_takes_its_room_from_the_references_own_sessions(touch, encoded, monkeypatch):
    monkeypatch.setattr(references, "MOST_BYTES", len(encoded) - 2**20 - 10_000)
    smaller = references.pack("reference", touch.model, references.unpack(None, None, encoded))
    assert len(smaller) <= references.MOST_BYTES + 2**20


def test_a_reference_says_whether_it_was_fitted(touch, humans, encoded):
    quick = touch.encode_reference(humans, fitted=False)
    facts = [touch.describe_reference(touch.open_reference(each)) for each in (encoded, quick)]
    assert [each["fitted"] for each in facts] == [True, False]


def test_a_forgotten_player_leaves_no_embedding_of_theirs_or_of_play_made_from_theirs(
    touch, humans, encoded
):
    gone = humans[0].player
    smaller = references.without(encoded, lambda member: member.player == gone)
    before, after = (references.unpack(None, None, each) for each in (encoded, smaller))
    own = np.flatnonzero([each.player == gone for each in before.members])
    generated = before.fit.bank.select(np.flatnonzero(np.isin(before.fit.hosts, own)))
    theirs = [*before.views[0].select(own).windows, *generated.windows]
    assert len(generated) > 0
    assert not any(row.astype(np.float16).tobytes() in smaller for row in theirs)
    assert len(after.fit.bank) == len(before.fit.bank) - len(generated)
    assert touch.describe_reference(touch.open_reference(smaller))["fitted"]


@pytest.mark.parametrize("events", [20, 23])
def test_a_game_of_the_shortest_sessions_can_be_fitted(touch, events):
    rng, humans = np.random.default_rng(0), []
    for number in range(3):
        points = np.zeros(events, POINT)
        points["t"], points["type"] = rng.lognormal(6, 0.6, events).cumsum().round(), 1
        points["x"], points["y"] = rng.integers(500, size=(2, events))
        humans.append(Recording(str(number), "the only player", HUMAN, points))
    heads = touch.shipped_heads(touch.open_reference(touch.encode_reference(humans)))
    assert not touch.judge([each.points for each in humans], heads, DEFAULT_BUDGET).passed.any()


def habitual(count, seed):
    """People of whom every one has a habit that a game's classifier would take for a tool's."""
    family, rng = Family((routine.hurried,), 3), np.random.default_rng(seed)
    return [
        replace(each, session=f"habit {seed} {n}", points=Host(each).play(100, rng, family.apply))
        for n, each in enumerate(simulate("battle", count, 20 + seed, [HUMAN]))
    ]


def test_play_like_that_which_was_cleared_is_tolerated_after_the_next_fit(touch, humans, encoded):
    cleared, later = habitual(4, 0), touch.embed([each.points for each in habitual(20, 1)])
    taught = touch.encode_reference([*humans, *cleared], [each.session for each in cleared])
    before, after = (
        (head := touch.shipped_heads(touch.open_reference(each))[ANOMALY]).peaks(later)
        > head.threshold(2e-4)
        for each in (encoded, taught)
    )
    assert before.sum() >= 10
    assert after.sum() <= 1


def test_a_bank_holds_every_trait_and_none_of_the_operators_that_it_must_lack(
    touch, humans, monkeypatch
):
    drawn = []
    monkeypatch.setattr(Family, "apply", lambda self, strokes, _: drawn.append(self) or strokes)
    sources = [bank.Source(n, n, n % 3, each.points, False) for n, each in enumerate(humans)]
    built = bank.build_bank(touch.network, sources, {routine.loop}, lambda _: None)
    assert 0.3 < built.traits.any(1).mean() < 0.7
    assert any(family.reserved for family in drawn)
    assert not any(routine.loop in family.transforms for family in drawn)


@pytest.fixture(scope="module")
def history(simulated):
    """The first ten are one cheat, and the next ten another."""
    return simulated("path-bot", 10, 5) + simulated("tap-macro", 10, 5) + simulated(HUMAN, 300, 5)


def relatives(touch, reference, examples, plays):
    players = list(map(str, range(len(plays))))
    return find_relatives(touch, reference, examples, plays, players, DEFAULT_BUDGET)


def test_one_example_gathers_other_users_of_its_cheat_and_nobody_else(
    touch, simulated, game_reference, history
):
    found = relatives(touch, game_reference, simulated("path-bot", 1, 6), history)
    assert len(found) >= 5
    assert max(found) < 10


def test_an_honest_example_gathers_nobody(touch, simulated, game_reference, history):
    for example in simulated(HUMAN, 10, 6):
        assert relatives(touch, game_reference, [example], history) == []


def test_the_sessions_of_one_player_are_no_group(touch, simulated, game_reference, history):
    players = ["one"] * 10 + list(map(str, range(len(history) - 10)))
    example = simulated("path-bot", 1, 6)
    assert not find_relatives(touch, game_reference, example, history, players, DEFAULT_BUDGET)
