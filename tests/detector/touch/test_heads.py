"""Fitting, on simulated players."""

import json
from dataclasses import replace

import numpy as np
import pytest

from detector.core.trajectory import from_trajectory
from detector.errors import FormatError, RefusedError
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN, POINT, EventType
from detector.touch.fitting import fit_head
from detector.touch.network.encoder import MACHINE
from detector.touch.reference import fit_reference
from detector.touch.scorer import SHIPPED, TouchScorer
from replay.data.simulator import KNOWN, simulate


@pytest.fixture(scope="module")
def bot_head(touch, simulated, game_reference):
    return touch.fit(simulated("path-bot", 5), game_reference)


def test_five_examples_catch_a_new_cheat_and_no_human(simulated, flagged, bot_head):
    assert flagged(simulated("path-bot", 40, 2), {"bot": bot_head}).mean() >= 0.9
    assert not flagged(simulated(HUMAN, 200, 2), {"bot": bot_head}).any()


def test_a_fit_is_the_same_on_every_worker(simulated, game_reference, bot_head):
    again = TouchScorer.load().fit(simulated("path-bot", 5), game_reference)
    assert (again.aim.tolist(), again.threshold) == (bot_head.aim.tolist(), bot_head.threshold)


@pytest.mark.parametrize("pattern", KNOWN)
def test_the_shipped_patterns_work_at_once(touch, simulated, flagged, pattern):
    heads = {pattern: touch.shipped_heads(None)[pattern]}
    assert flagged(simulated(pattern, 40), heads).mean() >= 0.9


@pytest.mark.parametrize("interval", [1, 50, 1000])
def test_the_plainest_clicker_is_flagged_at_once(flagged, interval):
    clicks = np.zeros(40, POINT)
    clicks["t"], clicks["type"] = interval * np.arange(40), EventType.CLICK
    assert flagged([clicks]).all()


@pytest.mark.parametrize("own_reference", [True, False])
@pytest.mark.parametrize("shots", [1, 5])
def test_ordinary_play_is_refused(touch, simulated, game_reference, shots, own_reference):
    with pytest.raises(RefusedError, match="ordinary play"):
        touch.fit(simulated(HUMAN, shots, 3), game_reference if own_reference else None)


def test_examples_too_short_to_judge_are_refused(touch, simulated, game_reference):
    with pytest.raises(RefusedError, match="20 events"):
        touch.fit([simulated("path-bot", 1)[0][:10]], game_reference)


def test_a_human_among_the_examples_is_set_aside(touch, simulated, game_reference):
    head = touch.fit(simulated("path-bot", 4) + simulated(HUMAN, 1, 4), game_reference)
    facts = touch.describe_head(head, game_reference, DEFAULT_BUDGET)
    assert (facts["examples_set_aside"], facts["reference_flagged"]) == (1, 0)
    assert min(facts["example_scores"][:4]) > facts["threshold"] > facts["upper_decile"]


def test_cheats_in_a_reference_are_set_aside(touch):
    humans = [*simulate("battle", 97, 9, [HUMAN]), *simulate("battle", 3, 10, ["tap-macro"])]
    facts = touch.describe_reference(touch.open_reference(touch.encode_reference(humans)))
    assert facts["set_aside"] >= 3
    assert facts["sessions"] >= 94


def test_a_head_is_fitted_without_the_reference_sessions_of_its_own_cheat(touch, simulated):
    embedded = touch.network.embed(simulated(HUMAN, 60) + simulated("path-bot", 7, 7))
    embedded.windows[:, MACHINE] = -5  # A cheat that does not look like a machine.
    clean, unclean = (
        fit_reference(touch.network.metric, embedded.select(sessions), sessions)
        for sessions in (np.arange(60), np.append(np.arange(60), 66))
    )
    examples = embedded.select(np.arange(62, 66))
    assert unclean.set_aside == 0
    assert fit_head(examples, unclean).whitening.scale.tolist() == clean.whitening.scale.tolist()


def test_a_smaller_budget_or_a_longer_session_raises_the_threshold(bot_head):
    threshold, looks = replace(bot_head.threshold, floor=0), np.array([1, 100])
    (short, long), (strict, _) = threshold.at(looks, 1e-3), threshold.at(looks, 1e-5)
    assert min(long, strict) > short


def test_anomaly_needs_a_reference_and_no_example(touch, simulated, game_reference, flagged):
    assert ANOMALY not in touch.shipped_heads(None)
    heads = {ANOMALY: touch.shipped_heads(game_reference)[ANOMALY]}
    assert flagged(simulated("swipe-macro", 30), heads).mean() >= 0.8
    assert not flagged(simulated(HUMAN, 200, 2), heads).any()


def test_a_counter_example_is_respected_and_the_cheat_is_still_caught(
    touch, simulated, game_reference, flagged, bot_head
):
    lookalikes = simulated("recoil-script", 20, 5)
    eager = replace(bot_head.threshold, floor=0, start=bot_head.threshold.start - 2)
    head = replace(bot_head, threshold=eager)
    wronged = [lookalikes[flagged(lookalikes, {"bot": head}).argmax()]]
    assert flagged(wronged, {"bot": head}).all()
    heads = {"bot": touch.fit(simulated("path-bot", 5), game_reference, wronged)}
    assert not flagged(wronged, heads).any()
    assert flagged(simulated("path-bot", 40, 2), heads).mean() >= 0.85


@pytest.mark.parametrize("pattern", ["tap-macro", ANOMALY])
def test_shipped_heads_respect_counter_examples(touch, simulated, game_reference, flagged, pattern):
    device = simulated("tap-macro", 1)
    assert flagged(device, {pattern: touch.shipped_heads(game_reference)[pattern]}).all()
    heads = touch.shipped_heads(game_reference, {pattern: device})
    assert not flagged(device, {pattern: heads[pattern]}).any()


def test_evidence_gives_reasons_and_serves_as_an_example(
    touch, simulated, game_reference, watch, flagged, bot_head
):
    looks, _ = watch(simulated("path-bot", 5, 6), {"bot": bot_head})
    alerts = np.flatnonzero(looks.scores > looks.thresholds)
    firsts = alerts[np.unique(looks.uploads[alerts], return_index=True)[1]]
    evidence = json.loads(json.dumps([looks.evidence(i, 0) for i in firsts], allow_nan=False))
    assert all("; players: " in each["reasons"][0] for each in evidence)
    head = touch.fit([from_trajectory(each["trajectory"]) for each in evidence], game_reference)
    assert flagged(simulated("path-bot", 40, 2), {"bot": head}).mean() >= 0.85


def test_a_reference_of_another_model_is_refused(touch):
    encoded = touch.encode_reference(simulate("battle", 5, 0, [HUMAN]))
    with pytest.raises(FormatError, match="publish it again"):
        touch.open_reference(encoded.replace(touch.model.encode(), b"0" * 16))


def test_the_shipped_model_is_small_and_round_trips(touch, tmp_path):
    touch.save(tmp_path / "copy")
    assert TouchScorer.load(tmp_path / "copy").model == touch.model
    assert SHIPPED.stat().st_size < 5_000_000


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.replace(b'"format": 1', b'"format": 9'), "upgrade"),
        (lambda data: data[:1000], "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, spoil, message):
    (tmp_path / "model").write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(FormatError, match=message):
        TouchScorer.load(tmp_path / "model")
