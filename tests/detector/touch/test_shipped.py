"""What the shipped heads cost at a start, and what they say of their reference."""

from dataclasses import replace

import numpy as np
import pytest

from detector.core.calibration import Tail
from detector.core.embeddings import Embeddings
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN
from detector.touch.batch import Batch
from detector.touch.heads import score_looks
from detector.touch.network import model
from detector.touch.network.architecture import MACHINE, MACRO
from detector.touch.network.metric import Metric
from detector.touch.reference import Reference
from detector.touch.scorer import TouchScorer
from detector.touch.shipped import without_machines


@pytest.fixture
def forbid(monkeypatch):
    def run(owner, name):
        monkeypatch.setattr(owner, name, lambda *_: pytest.fail(f"{name} was called"))

    return run


def reference_of(touch, humans):
    return Reference(touch.file, lambda: humans, np.arange(len(humans)))


def test_without_a_reference_nothing_is_pooled_or_fitted(simulated, forbid):
    forbid(model, "unpack_view")
    scorer = TouchScorer.load()
    found = scorer.judge(simulated("tap-macro", 3), scorer.shipped_heads(None), DEFAULT_BUDGET)
    row, (column, *_) = next(found.matches())
    assert "; players: " in found.reasons(row, column)[0]


def test_a_reference_is_fitted_once_and_no_known_example_is_scored(touch, simulated, forbid):
    reference = reference_of(touch, touch.embed(simulated(HUMAN, 20)))
    batch = Batch.of(touch.embed(simulated("tap-macro", 3)))
    forbid(model, "unpack_view")
    touch.shipped_heads(reference)
    forbid(Tail, "fit")
    forbid(Metric, "__call__")
    heads = touch.shipped_heads(reference)
    assert score_looks(heads, batch, DEFAULT_BUDGET).passed.any()
    assert all(np.isfinite(touch.upper_decile(head)) for head in heads.values())


def test_a_macros_held_out_scores_include_the_anomalies_that_it_would_name(touch, simulated):
    humans = touch.embed(simulated(HUMAN, 60))
    odd = humans.owners == 0
    humans.pools[odd, :, 2:] += 8
    humans.pools[odd, :, MACRO] = 0.1
    heads = touch.shipped_heads(reference_of(touch, humans))
    by_odds = heads[ANOMALY].reference.macros.score(humans.pools[..., MACRO], humans.depths)
    assert heads[ANOMALY].held_out[odd].max() > by_odds[odd].max()
    assert heads["tap-macro"].held_out[odd].max() == heads[ANOMALY].held_out[odd].max()


@pytest.mark.parametrize(("machines", "set_aside"), [(6, 6), (7, 0)])
def test_only_a_few_machines_are_set_aside(touch, machines, set_aside):
    windows = np.full((40, len(touch.network.dimensions)), -5, np.float32)
    windows[:machines, MACHINE] = 20
    reference = reference_of(touch, Embeddings.of(windows, np.ones(40, np.int64)))
    assert without_machines(reference).set_aside == set_aside


def test_pools_that_are_not_whitened_yet_change_no_score(touch, simulated, game_reference):
    bots = touch.embed(simulated("path-bot", 10))
    heads = touch.shipped_heads(game_reference)
    heads["own"] = touch.fit(simulated("path-bot", 5, 2), game_reference)
    whole, whitening = Batch.of(bots), game_reference.whitening
    whole.once(whitening, lambda: whitening(game_reference.describe(bots.pools, bots.depths)))
    scores = [score_looks(heads, each, DEFAULT_BUDGET).scores for each in (Batch.of(bots), whole)]
    np.testing.assert_allclose(*scores, atol=1e-3)


@pytest.mark.parametrize("own_reference", [True, False])
def test_a_shortlist_drops_the_humans_and_no_ceiling_is_under_its_score(
    touch, simulated, game_reference, own_reference
):
    reference = game_reference if own_reference else None
    plays = simulated(HUMAN, 40, 3) + simulated("tap-macro", 10) + simulated("path-bot", 10)
    heads = touch.shipped_heads(reference)
    heads["own"] = touch.fit(simulated("tap-macro", 5, 2), reference)
    played = touch.embed(plays)
    noise = np.random.default_rng(0).standard_t(2, played.pools.shape).astype(np.float32)
    for name, head in heads.items():
        for batch in (Batch.of(played), Batch(played.pools + noise, played.depths)):
            assert (head.ceiling(batch) >= head.score(batch) - 1e-3).all()
        flagged = np.flatnonzero(touch.judge(plays, {name: head}, DEFAULT_BUDGET).passed)
        listed = touch.shortlist(plays, head, DEFAULT_BUDGET)
        assert set(flagged) <= set(listed)
        assert name == ANOMALY or (listed < 40).sum() <= 4


def test_a_session_is_located_by_its_stretches_that_are_most_like_a_machine(touch, monkeypatch):
    windows = np.random.default_rng(0).normal(size=(2, len(touch.network.dimensions))).astype("f4")
    windows[:, MACHINE] = 9, -9
    pools = windows[:, None].repeat(4, 1)
    alone = Embeddings(pools, np.array([1, 1]), np.array([1, 1]))
    both = replace(alone, counts=np.array([2]))
    monkeypatch.setattr(TouchScorer, "embed", lambda *_: Embeddings.join([alone, both]))
    machine, human, mixed = touch.locate([], None)
    assert mixed @ machine > 0.9 > 0.6 > mixed @ human
