import json
import os
from pathlib import Path

import pytest

from detector.errors import TapwatchError
from replay.commands.evaluate import evaluate


def test_the_command_reports_recorded_and_generated_cheats_apart(tmp_path):
    if not (data := os.environ.get("TAPWATCH_DATA")):
        pytest.skip("TAPWATCH_DATA is not set")
    evaluate(
        dataset=[str(Path(data) / "webbots.parquet")],
        seeds=1,
        families=2,
        report=tmp_path,
        paper=["angles"],
        paper_models=tmp_path,
    )
    tables = {t["title"]: t["rows"] for t in json.loads((tmp_path / "evaluation.json").read_text())}
    for origin in ("recorded", "generated"):
        methods = tables[f"Mean F1 on {origin} cheats, by method and shots"]
        assert [row[0] for row in methods] == ["Tapwatch", "Statistics", "angles"]
    assert [row[0] for row in tables["Tapwatch on recorded cheats"]] == [*"12345", "10"]
    assert tables["F1 of each recorded family, by shots"][0][3] == "1.00"  # The set's shortcut.
    assert {"adaptation.png", "f1-recorded.png"} < {path.name for path in tmp_path.iterdir()}


def test_simulated_figures_say_so(capsys, monkeypatch):
    monkeypatch.setattr("replay.commands.evaluate._SIMULATED_SESSIONS", 200)
    monkeypatch.setattr("replay.evaluation.touch.discovery._SIMULATED_SESSIONS", 60)
    monkeypatch.setattr("replay.evaluation.touch.conditions._HOURS", 2)
    evaluate(dataset=["rookie"], seeds=1)
    shown = capsys.readouterr().out
    assert "Tapwatch on simulated cheats" in shown
    assert "recorded" not in shown


def test_a_file_without_labels_is_refused(tmp_path):
    (tmp_path / "points.csv").write_text("session,t,x,y,action\ns,0,1,1,down\n")
    with pytest.raises(TapwatchError, match="needs labels"):
        evaluate(dataset=[str(tmp_path / "points.csv")])
