from dataclasses import replace
from functools import partial
from io import BytesIO

import pytest

from detector.errors import TapwatchError
from replay.data.simulator import NOVEL
from replay.playback.games import SIMULATED
from replay.playback.scenario import Scenario, as_story, simulated, with_examples, with_shots
from replay.playback.spool import spool


@pytest.fixture
def game(entry):
    humans = [entry(f"h{n}", "human", f"person{n % 10}") for n in range(30)]
    bot = [entry(f"b{n}", "bot", "the-bot") for n in range(8)]
    macro = [entry(f"m{n}", "macro", f"person{n % 6}") for n in range(18)]
    return Scenario("game", False, [*humans, *bot, *macro, entry("unknown")])


def players(entries):
    return {entry.player for entry in entries}


def support_entries(scenario):
    return [entry for entries in scenario.support.values() for entry in entries]


@pytest.mark.parametrize("seed", range(5))
def test_shots_never_score_a_player_who_taught_except_a_lone_bot(game, seed):
    drawn = with_shots(game, 5, seed)
    assert len(drawn.support["bot"]) == len(drawn.support["macro"]) == 5
    assert len(players(drawn.support["human"])) == 5
    assert len(drawn.support["human"]) == 15
    assert players(support_entries(drawn)) & players(drawn.traffic) == {"the-bot"}
    assert not set(support_entries(drawn)) & set(drawn.traffic)
    assert sum(entry.label == "bot" for entry in drawn.traffic) == 3


def test_shots_depend_on_the_seed_and_not_on_the_order_of_the_file(game):
    backwards = Scenario("game", False, game.traffic[::-1])
    assert with_shots(game, 3, 1).support == with_shots(backwards, 3, 1).support
    assert with_shots(game, 3, 1).support != with_shots(game, 3, 2).support


def test_a_scarce_label_keeps_a_session_to_score_and_says_so(game):
    drawn = with_shots(game, 8, 0)
    assert len(drawn.support["bot"]) == 7
    assert any("bot gave 7 of 8 examples" in note for note in drawn.notes)


def test_players_who_gave_examples_are_sent_but_not_scored(game, entry):
    examples = [entry("e1", "human", "person9"), entry("e2", "bot", "the-bot"), game.traffic[30]]
    scenario = with_examples(game, examples, "examples.csv")
    assert scenario.traffic == game.traffic
    assert scenario.unscored == {"h9", "h19", "h29", "b0"}


def test_two_files_may_number_their_sessions_alike(entry):
    traffic = Scenario("game", False, [entry("1", "human")])
    assert not with_examples(traffic, [entry("1", "human", times=[1, 2])], "e.csv").unscored


def test_examples_need_labels(entry):
    unlabelled = Scenario("a.csv", False, [entry("s")])
    with pytest.raises(TapwatchError, match=r"a\.csv: --shots needs labels"):
        with_shots(unlabelled, 5, 0)
    with pytest.raises(TapwatchError, match=r"e\.csv: examples need labels"):
        with_examples(unlabelled, [entry("e")], "e.csv")


def test_in_the_story_new_cheats_appear_before_other_players_examples_are_published(monkeypatch):
    monkeypatch.setitem(SIMULATED, "battle", replace(SIMULATED["battle"], reference_sessions=20))
    keep = partial(spool, file=BytesIO())
    plain = simulated("battle", 200, 0, keep)
    story = as_story(plain, 0, keep)

    assert set(story.traffic) == set(plain.traffic)
    first_novel = min(at for at, entry in enumerate(story.traffic) if entry.label in NOVEL)
    assert 20 < first_novel < story.update_at
    assert {label: len(each) for label, each in story.support.items()} == (
        {"human": 20} | dict.fromkeys(NOVEL, 5)
    )
    assert len(players(support_entries(story))) == len(support_entries(story))
    assert not players(support_entries(story)) & players(story.traffic)
