import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from detector.errors import TapwatchError
from detector.files import read_recordings
from detector.points import HUMAN, POINT, Recording, are_positions
from replay.data.arena import BOTS, play, simulate
from replay.evaluation.avatar import live, study, traces, trials
from replay.evaluation.avatar.methods import METHODS, SERVED, Stretches
from replay.evaluation.avatar.rates import rate
from replay.evaluation.avatar.split import map_of, split


def line(seconds):
    points = np.zeros(20 * seconds + 1, POINT)
    points["t"] = 50 * np.arange(len(points))
    points["x"] = 0.3 * points["t"]
    return points


def test_the_simulator_is_seeded_and_makes_positions_of_every_label():
    first, again, other = (list(simulate(6, seed)) for seed in (1, 1, 2))
    assert {trace.label for trace in first} == {HUMAN, *BOTS}
    assert all(are_positions(trace.points) for trace in first)
    assert all(np.array_equal(a.points, b.points) for a, b in zip(first, again, strict=True))
    assert not {trace.player for trace in first} & {trace.player for trace in other}


def test_the_sides_share_no_player_and_no_map_in_any_order():
    everyone = [replace(t, player=f"{t.label}{n % 8}") for n, t in enumerate(simulate(60))]
    sides = split(everyone)
    for key in (lambda trace: trace.player, map_of):
        assert not set(map(key, sides.train)) & set(map(key, sides.test))
    assert {trace.label for trace in sides.test} == {HUMAN, *BOTS}
    assert {t.session for t in split(everyone[::-1]).test} == {t.session for t in sides.test}


def test_one_bot_on_no_named_map_is_split_by_session():
    sides = split([Recording(str(n), "bot", "bot", line(1)) for n in range(6)])
    assert (len(sides.train), len(sides.test)) == (3, 3)


def test_paces_are_distances_in_each_second_and_gaps_are_not_play():
    points = line(20)
    points["t"][201:] += 60_000
    np.testing.assert_allclose(traces.paces(points), [300] * 19)
    assert len(traces.cut(points, 5)) == 3


def test_noise_resampling_and_normalising_do_what_they_say():
    rng, points = np.random.default_rng(0), line(200)
    assert traces.add_noise(10, False, rng)(points)["y"].std() == pytest.approx(10, rel=0.1)
    smooth = traces.add_noise(10, True, rng)(points)["y"]
    assert np.diff(smooth).std() < 1 < smooth.std()
    slower = traces.resample(125, 0, rng)(points)
    assert set(np.diff(slower["t"])) == {125}
    np.testing.assert_allclose(slower["x"], 0.3 * slower["t"])
    np.testing.assert_allclose(traces.paces(traces.normalise_speed(points)), 1)


def test_rates_are_averaged_per_player():
    players = np.array(["keen"] * 9 + ["rare", "bot"])
    rates = rate(Stretches([], players, players == "bot"), players != "keen")
    assert (rates.false_positives, rates.false_negatives) == (0.5, 0)
    assert rates.error == pytest.approx(1 / 3)


def test_the_study_prints_and_draws_everything_marked_simulated(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(trials, "LENGTHS", (30, 60))
    monkeypatch.setattr(trials, "NOISE", (0.1,))
    monkeypatch.setattr(live, "DRAWS", 2)
    rng, labels = np.random.default_rng(0), [HUMAN, "waypoint_bot"] * 10
    recordings = [
        Recording(f"s{n}", f"p{n}", label, play(label, 130, rng, 100))
        for n, label in enumerate(labels)
    ]
    study.run_study(recordings, seed=0, report=tmp_path, simulated=True)
    assert "Bots caught live under the false-alert budget (simulated)" in capsys.readouterr().out
    results = json.loads((tmp_path / "avatar-study.json").read_text())
    assert results["simulated"]
    assert tuple(results["lengths"][0]["rates"]) == METHODS
    assert results["lengths"][1]["rates"][SERVED]["error"] < 0.1
    caught = {(row["head"], row["condition"]): row["ever"] for row in results["live"]["caught"]}
    assert min(caught[head, "As recorded"] for head in ("1 shot", "3 shot", "anomaly")) > 0.9
    assert {row["by_anomaly"] + row["by_patterns"] for row in results["live"]["flagged"]} == {0}
    pictures = {path.stem.removeprefix("avatar-") for path in tmp_path.glob("*.png")}
    assert pictures == {"trails", "paces", "embedding", "lengths", "noise", "unseen-noise", "maps"}


@pytest.mark.parametrize("label", [None, HUMAN, "bot"])
def test_data_without_both_humans_and_bots_get_one_clear_error(label):
    recordings = [Recording(str(n), str(n), label, line(100)) for n in range(4)]
    with pytest.raises(TapwatchError, match="too little labelled play"):
        study.run_study(recordings, seed=0, report=None, simulated=False)


@pytest.mark.skipif("TAPWATCH_DATA" not in os.environ, reason="TAPWATCH_DATA is not set")
def test_three_real_traces_find_the_bot_among_held_out_players(monkeypatch):
    for name in ("FOR_HUMANS", "FOR_BOTS"):
        monkeypatch.setattr(live, name, {"As recorded": lambda points, rng: points})
    recordings = read_recordings(Path(os.environ["TAPWATCH_DATA"]) / "arena.parquet")
    sides = split([replace(r, points=traces.tidy(r.points)) for r in recordings])
    results = live.measure_live(sides, seed=0)
    assert next(each for each in results.caught if each.head == "3 shot").soon >= 0.9
    assert (results.flagged[0].by_anomaly, results.flagged[0].by_patterns) == (0, 0)
