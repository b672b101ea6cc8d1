"""Fitting, on simulated players."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from detector.core.embeddings import Embeddings
from detector.core.trajectory import from_trajectory
from detector.errors import FormatError, RefusedError
from detector.generation.strokes import Strokes
from detector.interface import ANOMALY, DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, POINT, EventType
from detector.touch.fitting import add_negatives, fit_head
from detector.touch.network.architecture import MACHINE
from detector.touch.packaged import SHIPPED
from detector.touch.reference import Reference
from detector.touch.scorer import TouchScorer
from replay.data.simulator import KNOWN, simulate


@pytest.fixture(scope="module")
def bot_head(touch, simulated, game_reference):
    return touch.fit(simulated("path-bot", 5), game_reference)


def test_five_examples_catch_a_new_cheat_and_no_human(simulated, flagged, bot_head):
    assert flagged(simulated("path-bot", 40, 2), {"bot": bot_head}).mean() >= 0.9
    assert not flagged(simulated(HUMAN, 200, 2), {"bot": bot_head}).any()


@pytest.mark.parametrize("pattern", KNOWN)
def test_each_shipped_pattern_names_its_own_kind_of_macro(watch, simulated, pattern):
    looks, _ = watch(simulated(pattern, 40))
    first = {looks.uploads[look]: found[0] for look, found in reversed(list(looks.matches()))}
    assert len(first) >= 36
    assert np.mean([looks.patterns[column] == pattern for column in first.values()]) >= 0.85


@pytest.mark.parametrize("interval", [1, 50, 1000])
def test_the_plainest_clicker_is_flagged_at_once(flagged, interval):
    clicks = np.zeros(40, POINT)
    clicks["t"], clicks["type"] = interval * np.arange(40), EventType.CLICK
    assert flagged([clicks]).all()


@pytest.mark.parametrize("own_reference", [True, False])
def test_24_taps_of_an_exact_clicker_are_flagged_at_any_rate_and_hold(
    touch, game_reference, flagged, own_reference
):
    clickers = [
        Strokes.sampled(interval * np.arange(24.0), np.full(24, hold + 0.01), 1e5)
        .moved(np.full(24, 300 + 200j))
        .points(typed=False)
        for interval in (20, 50, 77, 100, 150, 200, 333, 500, 1000, 2500, 10_000)
        for hold in (0, 1, 10, 30, 50, 80, 120)
        if hold < interval
    ]
    assert flagged(clickers, touch.shipped_heads(game_reference if own_reference else None)).all()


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
    assert min(facts["example_scores"][:4]) > facts["threshold"] > touch.upper_decile(head)


def test_plain_machines_in_a_reference_are_set_aside_and_named(touch):
    macros = list(simulate("battle", 6, 10, ["tap-macro"]))
    humans = [*simulate("battle", 94, 9, [HUMAN]), *macros]
    facts = touch.describe_reference(touch.open_reference(touch.encode_reference(humans)))
    assert {each.session for each in facts["suspects"]} == {each.session for each in macros}
    assert (facts["set_aside"], facts["sessions"]) == (6, 94)


def test_a_head_is_fitted_without_the_reference_sessions_of_its_own_cheat(touch, simulated):
    embedded = touch.embed(simulated(HUMAN, 60) + simulated("path-bot", 30, 7))
    embedded.pools[..., MACHINE] = -5  # This cheat does not look like a machine.
    sessions = np.arange(65)
    unclean = Reference(touch.file, lambda: embedded.select(sessions), sessions, sessions.tolist())
    head = fit_head(embedded.select(np.arange(65, 70)), unclean)
    assert set(head.lookalikes) <= {60, 61, 62, 63, 64}
    assert len(head.lookalikes) >= 4  # One may have played mostly by hand.
    assert (head.peaks(embedded.select(np.arange(70, 90))) > head.threshold(2e-4)).mean() >= 0.8


def test_with_a_reference_that_was_never_fitted_anomaly_sees_any_departure(touch, simulated):
    encoded = touch.encode_reference(simulate("battle", 300, 500, [HUMAN]), fitted=False)
    head = touch.shipped_heads(touch.open_reference(encoded))[ANOMALY]
    honest = touch.embed(simulated(HUMAN, 20, 2))
    offset = 6 * np.random.default_rng(0).choice([-1, 1], honest.pools.shape[-1]).astype(np.float32)
    offset[:2] = 0
    departed = replace(honest, pools=honest.pools + offset)
    assert head.peaks(departed).min() > head.threshold(2e-4) > head.peaks(honest).max()


def test_anomaly_needs_a_reference_and_no_example(touch, simulated, game_reference, flagged):
    assert ANOMALY not in touch.shipped_heads(None)
    heads = {ANOMALY: touch.shipped_heads(game_reference)[ANOMALY]}
    assert flagged(simulated("swipe-macro", 30), heads).mean() >= 0.8
    assert not flagged(simulated(HUMAN, 200, 2), heads).any()


def near_misses(head, humans, cheats):
    """Sessions that lie just far enough from honest play towards the cheat to be flagged."""
    for share in np.arange(0.05, 1, 0.02, dtype=np.float32):
        windows = (1 - share) * humans.windows + share * cheats.windows.mean(0)
        mixed = Embeddings.of(windows, humans.counts)
        if head.peaks(mixed).max() > head.threshold(2e-4):
            return mixed.select(head.peaks(mixed).argmax(keepdims=True))
    raise AssertionError("the head flags nothing")


@pytest.mark.parametrize("pattern", ["path-bot", "tap-macro", ANOMALY])
def test_a_negative_clears_play_like_it_and_the_cheat_is_still_caught(
    touch, simulated, game_reference, bot_head, pattern
):
    head = touch.shipped_heads(game_reference).get(pattern, bot_head)
    cheats = touch.embed(simulated("swipe-macro" if pattern == ANOMALY else pattern, 30, 2))
    wronged, bar = (
        near_misses(head, touch.embed(simulated(HUMAN, 5, 3)), cheats),
        head.threshold(2e-4),
    )
    taught = add_negatives(head, wronged)
    assert taught.peaks(wronged).max() < bar < head.peaks(wronged).max()
    assert (taught.peaks(cheats) > bar).sum() >= 0.9 * (head.peaks(cheats) > bar).sum()


def test_a_negative_that_is_the_cheat_itself_clears_only_itself(
    touch, simulated, game_reference, bot_head
):
    cheats = touch.embed(simulated("path-bot", 30, 2))
    taught = add_negatives(bot_head, cheats.select(np.argsort(-bot_head.peaks(cheats))[:5]))
    assert taught.negatives_ignored == 5
    assert (taught.peaks(cheats) != bot_head.peaks(cheats)).sum() == 5


def test_first_looks_are_ordinary_to_a_reference_that_is_made_of_sketches(touch, simulated, watch):
    live, played = touch.new_sessions(), simulated(HUMAN, 100, 8)
    slots = [live.open() for _ in played]
    touch.step(live, Uploads.of(played, slots), {}, DEFAULT_BUDGET)
    sketches = [replace(each, session=str(n)) for n, each in enumerate(touch.sketch(live, slots))]
    reference = touch.open_reference(touch.encode_reference(sketches))
    head = touch.shipped_heads(reference)[ANOMALY]
    looks, _ = watch(simulated(HUMAN, 200, 9), {ANOMALY: head})
    decile = touch.upper_decile(head)
    assert (looks.scores[looks.events == 20] > decile).mean() < 0.2


def test_evidence_gives_reasons_and_serves_as_an_example(
    touch, simulated, game_reference, watch, flagged, bot_head
):
    looks, _ = watch(simulated("path-bot", 5, 6), {"bot": bot_head})
    alerts = np.flatnonzero(looks.passed)
    firsts = alerts[np.unique(looks.uploads[alerts], return_index=True)[1]]
    evidence = json.loads(json.dumps([looks.evidence(i, 0) for i in firsts], allow_nan=False))
    channels = {reason.partition(":")[0] for each in evidence for reason in each["reasons"]}
    assert channels <= {"timing", "place", "speed", "path"}
    assert all(any("players: " in reason for reason in each["reasons"]) for each in evidence)
    head = touch.fit([from_trajectory(each["trajectory"]) for each in evidence], game_reference)
    assert flagged(simulated("path-bot", 40, 2), {"bot": head}).mean() >= 0.85


def test_the_shipped_model_is_small_and_round_trips(touch, tmp_path):
    touch.file.save(tmp_path / "copy")
    assert TouchScorer.load(tmp_path / "copy").model == touch.model
    assert SHIPPED.stat().st_size < 5_000_000


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: re.sub(rb'"format": \d', b'"format": 9', data), "upgrade"),
        (lambda data: data[:1000], "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, spoil, message):
    (tmp_path / "model").write_bytes(spoil(SHIPPED.read_bytes()))
    with pytest.raises(FormatError, match=message):
        TouchScorer.load(tmp_path / "model")
