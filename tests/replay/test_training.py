import numpy as np
import pytest

from detector import Detector
from detector.errors import TapwatchError
from detector.points import HUMAN, player_key
from detector.touch.network.model import Model
from detector.touch.network.tasks import HUMANS, MEMBERS, RUN
from detector.touch.network.training import train_encoder
from replay.commands.train import train
from replay.data.simulator import KNOWN, simulate
from replay.data.splits import split_players
from replay.training import recipe
from replay.training import tasks as drawing


def test_the_encoder_learns_and_training_is_reproducible():
    tasks, losses = [drawing.draw_task([], (0, 1))], []
    train_encoder(tasks, 16, 0, losses.append)
    assert np.mean(losses[-4:]) < np.mean(losses[:4])
    again = [train_encoder(tasks, 2, 0, lambda _: None).state_dict() for _ in range(2)]
    assert all((weights == again[1][name]).all() for name, weights in again[0].items())


def test_players_to_train_on_and_to_tune_on_are_apart_and_leave_some_to_test():
    trained, tuned = split_players(map(str, range(100)))
    assert (len(trained), len(tuned), trained & tuned) == (45, 15, set())


def test_labelled_cheats_of_the_training_players_become_families(monkeypatch):
    sessions = [*simulate("battle", 8, 3, [HUMAN]), *simulate("battle", 6, 4, ["path-bot"])]
    source, trained, _ = recipe.split_source(sessions, 0.5)
    assert [each.player in trained for each in source.cheats["path-bot"]] == [True] * 3
    monkeypatch.setattr(drawing, "_SIMULATED_SHARE", 0)
    recorded = drawing.session_windows([each.points for each in source.cheats["path-bot"]])[0]
    known = {row.tobytes() for row in recorded.series}
    drawn = (
        drawing.draw_task([source], (0, seed)).windows.series[HUMANS * RUN :] for seed in range(4)
    )
    assert any(sum(row.tobytes() in known for row in rows) >= MEMBERS for rows in drawn)


def test_the_command_trains_a_model_that_can_judge(tmp_path, monkeypatch, capsys, save_table):
    monkeypatch.setattr(recipe, "_SHIPPED_HUMANS", 40)
    monkeypatch.setattr(recipe, "_SHIPPED_EXAMPLES", 5)
    humans = list(simulate("battle", 12, 3, [HUMAN]))
    train(output=tmp_path / "model", dataset=[save_table("game.csv", humans)], steps=10)
    model = Model.load(tmp_path / "model")
    trained, _ = split_players(each.player for each in humans)
    assert set(model.notes["trained"]) == set(map(player_key, trained))
    assert tuple(model.patterns) == KNOWN
    assert "step 10 of 10" in capsys.readouterr().out
    assert all(each.unjudged is None for each in Detector(model=tmp_path / "model").scan(humans))
    with pytest.raises(TapwatchError, match="exists already"):
        train(output=tmp_path / "model")
