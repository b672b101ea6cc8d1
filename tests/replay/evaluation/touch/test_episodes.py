from types import SimpleNamespace

import numpy as np
import pytest

from detector.points import HUMAN, POINT, Recording, player_key
from replay.data.simulator import simulate
from replay.evaluation.touch.datasets import DataSet, Origin, Players
from replay.evaluation.touch.episodes import draw_episodes
from replay.evaluation.touch.generator import Generator
from replay.evaluation.touch.stress import an_hour

CAST = [(HUMAN, f"h{i // 2}") for i in range(40)]
CAST += [("aim", f"h{i // 2}") for i in range(0, 40, 3)] + [("bot", "b")] * 8
SESSIONS = [Recording(str(i), p, label, np.zeros(0, POINT)) for i, (label, p) in enumerate(CAST)]
TRAINED, TUNED = {f"h{i}" for i in range(5)}, {f"h{i}" for i in range(5, 9)}
PLAYERS = Players.of(
    {"trained": map(player_key, TRAINED)}, {"tuned": map(player_key, {*TUNED, "h0"})}
)
ACCEPTING = SimpleNamespace(
    encode_reference=list, open_reference=list, shipped_heads=lambda _: {"anomaly": None}
)


def players(sessions):
    return {each.player for each in sessions}


def test_players_that_made_the_model_are_only_ever_in_a_reference():
    data = PLAYERS.divide("set", SESSIONS, tuning=False)
    assert players(data.scored) == players(SESSIONS) - TRAINED - TUNED
    assert {(each.player, each.label) for each in data.others} == {
        (player, HUMAN) for player in TRAINED | TUNED
    }


def test_tuning_touches_no_test_player():
    data = PLAYERS.divide("set", SESSIONS, tuning=True)
    assert (players(data.scored), players(data.others)) == (TUNED, TRAINED)


def test_no_tested_player_gives_an_example_or_is_in_the_reference():
    data = PLAYERS.divide("set", SESSIONS, tuning=False)
    for episode in draw_episodes(data, ACCEPTING, 6, seed=0):
        (_, examples, cheats), _ = episode.tasks(data.families, 1)
        tested = players([*cheats, *episode.tested(data.humans)])
        assert not tested & players([*examples, *episode.humans])
        assert players(episode.humans) > TRAINED | TUNED


def test_a_pair_of_episodes_tests_every_session_once_and_splits_a_bot_by_session():
    data = PLAYERS.divide("set", SESSIONS, tuning=False)
    pair = draw_episodes(data, ACCEPTING, 2, seed=0)
    tested = [each.session for episode in pair for each in episode.tested(data.scored)]
    assert sorted(tested) == sorted(each.session for each in data.scored)
    bot = {kind: some for kind, some in data.families.items() if kind.name == "bot"}
    assert [len(cheats) for _, _, cheats in pair[0].tasks(bot, 4)] == [4]
    assert not list(pair[0].tasks(bot, 5))


@pytest.mark.parametrize("reserved", [True, False])
def test_generated_cheats_are_played_by_scored_players_and_reserved_only_on_request(reserved):
    people = list(simulate("battle", 6, 0, [HUMAN]))
    families = Generator(DataSet("set", people[:3], people[3:]), 0).families(8, reserved=reserved)
    assert {"clicker", "tap-bot"} < {kind.name for kind in families}
    assert sum(kind.origin is Origin.RESERVED for kind in families) == 4 * reserved
    assert players(each for some in families.values() for each in some) == players(people[:3])


def test_a_spliced_hour_is_on_one_clock_and_repeats_no_session():
    minute = np.zeros(61, POINT)
    minute["t"] = 5e9 + 1000 * np.arange(61)
    sessions = [Recording("s", "p", HUMAN, minute)] * 70
    assert len(an_hour(sessions).points) == 60 * 61
    assert (np.diff(an_hour(sessions).points["t"]) > 0).all()
    assert an_hour(sessions[:59]) is None
