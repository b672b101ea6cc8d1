import json
import re
import subprocess
import sys

import numpy as np
import pytest

from detector.avatar.examples import as_example
from detector.avatar.features import FEATURES
from detector.avatar.sessions import AvatarSessions
from detector.core import serialisation
from detector.core.embeddings import Embeddings
from detector.core.trajectory import from_trajectory
from detector.errors import FormatError, RefusedError
from detector.interface import DEFAULT_BUDGET, UNJUDGED
from detector.points import HUMAN, POINT, Action, Recording

BOT = "waypoint_bot"


def then(first, second):
    second = second.copy()
    second["t"] += first["t"][-1] + 50
    return np.concatenate([first, second], dtype=POINT)


def test_a_bot_that_takes_over_late_is_caught_then(trace, watch):
    looks, _ = watch(then(trace(HUMAN, 1, 1200), trace(BOT, 1, 90)))
    alerted = looks.t[looks.passed[:, 0]]
    assert 1_200_000 < alerted[0] < 1_260_000


@pytest.mark.parametrize("seed", range(3))
def test_scores_do_not_depend_on_uploads_batches_or_restarts(seed, scorer, trace, send, watch):
    rng = np.random.default_rng(seed)
    slowing = then(trace(BOT, 3, 45), trace(BOT, 4, 200, tick_ms=500))
    whole = [trace(HUMAN, 1), trace(BOT, 2, tick_ms=33), slowing]
    queues = [np.split(p, np.sort(rng.integers(len(p), size=40))) for p in whole]
    order = rng.permutation(np.repeat(range(3), 41))
    sessions = scorer.new_sessions()
    slots, scores = [sessions.open() for _ in whole], [[], [], []]
    for batch in filter(len, np.split(order, np.sort(rng.integers(len(order), size=12)))):
        looks = send(sessions, [(slots[owner], queues[owner].pop(0)) for owner in batch])
        for upload, score in zip(looks.uploads, looks.scores, strict=True):
            scores[batch[upload]].append(score)
        states, sessions = [sessions.dump(slot) for slot in slots], scorer.new_sessions()
        slots = [sessions.load(state) for state in states]
    for points, got in zip(whole, scores, strict=True):
        np.testing.assert_allclose(got, watch(points)[0].scores, atol=1e-4)


def test_state_stays_small_and_a_freed_slot_is_clean(scorer, trace, send):
    sessions = scorer.new_sessions()
    slot = sessions.open()
    empty = sessions.dump(slot)
    send(sessions, [(slot, trace(HUMAN, 1, 1200))])
    assert len(sessions.dump(slot)) < 6000
    sessions.close(slot)
    assert sessions.dump(sessions.open()) == empty


def test_state_is_refused_when_damaged_or_newer_and_taken_from_another_model(scorer, trace, send):
    sessions, (early, late) = AvatarSessions("0123456789abcdef"), np.split(trace(BOT, 1), 2)
    slot = sessions.open()
    send(sessions, [(slot, early)])
    state, ours = sessions.dump(slot), scorer.new_sessions()
    for bad, message in [(state[:-9], "damaged"), (b"", "damaged"), (b"\x09" + state, "upgrade")]:
        with pytest.raises(FormatError, match=message):
            ours.load(bad)
    slot = ours.load(state)
    looks = send(ours, [(slot, late)])
    assert looks.passed.any()
    assert ours.summary(slot).points == len(early) + len(late)


def test_without_a_reference_it_is_silent_and_says_why(scorer, examples, watch):
    with pytest.raises(RefusedError, match="needs this game's reference"):
        scorer.fit(examples, None)
    looks, summary = watch(examples[0], heads=scorer.shipped_heads(None))
    assert looks.scores.size == 0
    assert "reference" in UNJUDGED[summary.unjudged]


def test_a_game_in_other_units_is_judged_alike(scorer, humans, examples, trace, watch):
    def metres(points):
        points = points.copy()
        for axis in "xyz":
            points[axis] /= 32
        return points

    rescaled = [Recording(h.session, h.player, HUMAN, metres(h.points)) for h in humans]
    reference = scorer.open_reference(scorer.encode_reference(rescaled))
    heads = {"runner": scorer.fit([metres(points) for points in examples], reference)}
    looks, _ = watch(metres(trace(BOT, 1)), heads=heads)
    np.testing.assert_allclose(looks.scores, watch(trace(BOT, 1))[0].scores, rtol=0.01)


def test_short_examples_touches_and_a_tiny_reference_are_refused(scorer, reference, humans, trace):
    with pytest.raises(RefusedError, match="20 s"):
        scorer.fit([trace(BOT, 1, 10)], reference)
    touches = trace(BOT, 1)
    touches["action"] = Action.MOVE
    with pytest.raises(RefusedError, match="these are touches"):
        scorer.fit([touches], reference)
    for few in (humans[:2], []):
        with pytest.raises(RefusedError, match=f"at least 3 human sessions.*found {len(few)}"):
            scorer.encode_reference(few)


def test_patterns_share_the_budget(heads, trace, watch):
    one, many = (
        watch(trace(HUMAN, 1), heads=dict.fromkeys(names, heads["runner"]))[0].limits
        for names in ("a", "abcdefgh")
    )
    assert np.exp(-many).sum() == pytest.approx(np.exp(-one).sum()) == pytest.approx(DEFAULT_BUDGET)


def test_evidence_has_reasons_and_a_trail_that_serves_as_an_example(
    scorer, reference, trace, watch, alerts
):
    points = trace(BOT, 1)
    looks, _ = watch(points)
    text = json.dumps(looks.evidence(len(looks.t) - 1, 0), allow_nan=False)
    evidence = json.loads(text)
    assert len(text) < 20_000
    assert any("straight" in reason for reason in evidence["reasons"])
    assert all("; players: " in reason for reason in evidence["reasons"])
    example = from_trajectory(evidence["trajectory"])
    np.testing.assert_allclose(
        example["x"], np.interp(example["t"], points["t"], points["x"]), atol=1
    )
    assert alerts(trace(BOT, 2), {"learned": scorer.fit([example], reference)})


@pytest.mark.parametrize("tick_ms", [50, 400, 900])
def test_the_trail_of_a_first_look_is_judged_again_as_an_example(trace, watch, tick_ms):
    looks, _ = watch(trace(BOT, 1, 300, tick_ms))
    trail = from_trajectory(looks.evidence(0, 0)["trajectory"])
    assert len(watch(as_example(trail))[0].t) == 1


def test_no_reason_cites_what_never_happened_or_a_value_that_players_have(trace, watch):
    points = trace(BOT, 1)
    points["z"] = 0
    looks, _ = watch(points)
    for look in range(len(looks.t)):
        for reason in looks.evidence(look, 0)["reasons"]:
            value, low, high = map(int, re.findall(r"(\d+)%", reason))
            assert not low <= value <= high
            assert "when it is in the air" not in reason


def test_a_reference_of_another_kind_is_refused(scorer):
    with pytest.raises(FormatError, match="expected a"):
        scorer.open_reference(serialisation.pack("reference", {}, {}))


def test_a_large_reference_stays_under_three_mebibytes(scorer, monkeypatch):
    def embed(sessions):
        counts = np.full(len(sessions), 20)
        return [Embeddings.of(np.ones((counts.sum(), len(FEATURES)), np.float32), counts)] * 3

    monkeypatch.setattr("detector.avatar.scorer.embed_all", embed)
    many = (Recording(str(n), str(n), HUMAN, np.zeros(0, POINT)) for n in range(1200))
    assert len(scorer.encode_reference(many)) < 3 << 20


def test_a_worker_does_not_import_scikit_learn():
    code = "import sys, detector.avatar.scorer; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
