import json
from dataclasses import replace

import pytest

from detector.errors import TapwatchError
from detector.points import HUMAN
from replay.commands.evaluate import evaluate
from replay.data.simulator import simulate
from replay.evaluation.touch.stress import CONDITIONS
from replay.evaluation.touch.trials import GROWN


def bots(count):
    return [replace(each, label="bot") for each in simulate("battle", count, 1, ["auto-clicker"])]


def test_the_command_reports_each_origin_of_cheats_apart(tmp_path, save_table, monkeypatch):
    monkeypatch.setattr("detector.touch.bank.MOST_SESSIONS", 1000)  # It makes eight fits.
    game = save_table("game.parquet", [*simulate("battle", 40, 0, [HUMAN]), *bots(24)])
    evaluate(
        dataset=[str(game), str(save_table("macros.parquet", bots(3)))],
        seeds=2,
        families=4,
        report=tmp_path,
        paper=["angles"],
        paper_models=tmp_path,
    )

    tables = {t["title"]: t["rows"] for t in json.loads((tmp_path / "evaluation.json").read_text())}
    assert [row[:2] for row in tables["Caught with no example: mean recall"]] == [
        ["recorded", "1"],
        ["generated", "2"],
        ["generated, reserved", "2"],
    ]
    taught = [row for row in tables["A pattern from examples"] if row[0] == "recorded"]
    assert [row[1] for row in taught] == ["1", "5", "10", GROWN]
    grown = {row[0]: row for row in tables["One example, grown from the history"]}
    assert int(grown["A cheat"][3]) > 0 == int(grown["Honest play"][3])
    assert float(taught[1][3]) > 0.8
    assert {row[1] for row in tables["Harder conditions"]} == set(CONDITIONS)
    assert {row[1] for row in tables["Beside the paper's methods"]} == {"Tapwatch", "angles"}
    assert [row[:2] for row in tables["Data sets with no people, with no set-up"]] == [
        ["macros: bot", "100 ms clock"],
        ["macros: bot", "plain client"],
    ]
    assert {"no-example.png", "baselines.png"} < {path.name for path in tmp_path.iterdir()}


def test_simulated_figures_say_so_and_a_quick_run_leaves_out_the_slow_parts(capsys, monkeypatch):
    monkeypatch.setattr("replay.commands.evaluate._SIMULATED_SESSIONS", 120)
    evaluate(dataset=["rookie"], seeds=1, quick=True)
    shown = capsys.readouterr().out
    assert "rookie (simulated)" in shown
    assert "recorded" not in shown
    assert "Harder conditions" not in shown


def test_tuning_refuses_a_file_that_has_only_test_players(save_table):
    game = save_table("game.parquet", simulate("battle", 8, 0, [HUMAN]))
    with pytest.raises(TapwatchError, match="no data set has a player that the model was tuned on"):
        evaluate(dataset=[str(game)], tuning=True)


def test_too_few_people_for_a_reference_are_still_judged_with_no_setup(save_table, capsys):
    evaluate(dataset=[str(save_table("few.parquet", simulate("battle", 2, 0, [HUMAN])))])
    shown = capsys.readouterr().out
    assert "few: too few people" in shown
    assert "0 of 2" in shown


def test_a_file_without_labels_is_refused(tmp_path):
    (tmp_path / "points.csv").write_text("session,t,x,y,action\ns,0,1,1,down\n")
    with pytest.raises(TapwatchError, match="needs labels"):
        evaluate(dataset=[str(tmp_path / "points.csv")])
