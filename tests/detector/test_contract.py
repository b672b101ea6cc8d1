"""What every scorer promises the runtime, on simulated play."""

import json
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pytest

from detector.avatar.scorer import AvatarScorer
from detector.core import references
from detector.core.sketches import Sketch
from detector.errors import FormatError, RefusedError
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, Recording
from detector.touch.scorer import TouchScorer
from replay.data import arena, simulator


@dataclass
class Lane:
    scorer: object
    cheat: str
    play: object

    def sessions(self, label, count, seed=0):
        return [self.play(label, np.random.default_rng([seed, n])) for n in range(count)]

    @cached_property
    def humans(self):
        played = enumerate(self.sessions(HUMAN, 40, 1))
        return [Recording(f"s{n}", f"p{n}", HUMAN, points) for n, points in played]

    @cached_property
    def encoded(self):
        return self.scorer.encode_reference(self.humans)

    @cached_property
    def reference(self):
        return self.scorer.open_reference(self.encoded)

    @cached_property
    def heads(self):
        return {"bot": self.scorer.fit(self.sessions(self.cheat, 5, 2), self.reference)}

    @cached_property
    def traffic(self):
        return self.sessions(HUMAN, 4, 3) + self.sessions(self.cheat, 4, 4)

    def watch(self, sessions, heads=None):
        """Score whole sessions, and return their looks and their sketches."""
        live = self.scorer.new_sessions()
        slots = [live.open() for _ in sessions]
        heads = self.heads if heads is None else heads
        looks = self.scorer.step(live, Uploads.of(sessions, slots), heads, DEFAULT_BUDGET)
        return looks, self.scorer.sketch(live, slots)

    def flags(self, plays, heads=None):
        return self.scorer.judge(plays, heads or self.heads, DEFAULT_BUDGET).passed.any(1).tolist()


TRUTH = [False] * 4 + [True] * 4


@pytest.fixture(scope="module", params=["touches", "avatars"])
def lane(request):
    if request.param == "avatars":
        return Lane(
            AvatarScorer.load(), "waypoint_bot", lambda label, rng: arena.play(label, 150, rng, 50)
        )
    return Lane(
        TouchScorer.load(),
        "recoil-script",
        lambda label, rng: simulator.play(label, 160, rng).points(typed=True),
    )


def test_a_pattern_flags_its_cheat_and_no_human(lane):
    looks, _ = lane.watch(lane.traffic)
    assert np.isin(np.arange(8), looks.uploads[looks.passed.any(1)]).tolist() == TRUTH


def test_every_worker_fits_the_same_head(lane):
    reference = lane.scorer.open_reference(lane.scorer.encode_reference(lane.humans))
    again = {"bot": lane.scorer.fit(lane.sessions(lane.cheat, 5, 2), reference)}
    assert (
        lane.watch(lane.traffic, again)[0].margins.tolist()
        == lane.watch(lane.traffic)[0].margins.tolist()
    )


def test_a_session_in_pieces_and_stored_between_them_scores_as_the_whole(lane):
    points, scores, live = lane.traffic[-1], [], lane.scorer.new_sessions()
    slot = live.open()
    for number, part in enumerate(np.array_split(points, 13), 1):
        uploads = Uploads.of([part], [slot], number == 13)
        scores += lane.scorer.step(live, uploads, lane.heads, DEFAULT_BUDGET).scores.tolist()
        state, live = live.dump(slot), lane.scorer.new_sessions()
        slot = live.load(state)
    np.testing.assert_allclose(scores, lane.watch([points])[0].scores, rtol=1e-3, atol=1e-2)
    assert len(state) < 40_000


def test_judging_afterwards_gives_the_highest_score_of_the_live_looks(lane):
    looks, _ = lane.watch(lane.traffic)
    judged = lane.scorer.judge([*lane.traffic, lane.traffic[0][:5]], lane.heads, DEFAULT_BUDGET)
    highest = [looks.scores[looks.uploads == n].max(0) for n in range(8)]
    np.testing.assert_allclose(judged.scores[:8], highest, rtol=1e-3, atol=1e-2)
    assert judged.judged.tolist() == [True] * 8 + [False]
    assert judged.reasons(7, 0)


def test_a_sketch_is_small_and_scores_as_its_last_look(lane):
    looks, sketches = lane.watch(lane.traffic)
    stored = [sketch.to_bytes() for sketch in sketches]
    judged = lane.scorer.judge(list(map(Sketch.from_bytes, stored)), lane.heads, DEFAULT_BUDGET)
    last = [looks.scores[looks.uploads == n][-1] for n in range(8)]
    np.testing.assert_allclose(judged.scores, last, atol=0.2)
    assert max(map(len, stored)) < 6000


def test_a_sketch_of_another_model_is_judged_by_its_excerpt(lane):
    model = lane.scorer.model.encode()
    sketches = [
        replace(s, embedding=s.embedding.replace(model, b"0" * 16))
        for s in lane.watch(lane.traffic)[1]
    ]
    judged = lane.scorer.judge(sketches, lane.heads, DEFAULT_BUDGET)
    assert judged.judged.all()
    assert judged.scores[4:].min() > judged.scores[:4].max()


def test_sketches_make_a_reference_and_a_pattern(lane):
    sketches = lane.watch([each.points for each in lane.humans], {})[1]
    humans = [replace(sketch, session=f"s{n}") for n, sketch in enumerate(sketches)]
    reference = lane.scorer.open_reference(lane.scorer.encode_reference(humans))
    head = lane.scorer.fit(lane.watch(lane.sessions(lane.cheat, 5, 2))[1], reference)
    assert lane.flags(lane.traffic, {"bot": head}) == TRUTH


def test_a_reference_names_its_members_and_can_lose_one(lane):
    smaller = references.without(lane.encoded, lambda member: member.player == "p3")
    before, after = (
        lane.scorer.describe_reference(lane.scorer.open_reference(each))
        for each in (lane.encoded, smaller)
    )
    assert set(before["members"]) - set(after["members"]) == {("s3", "p3")}
    assert b'"p3"' not in smaller
    assert references.without(smaller, lambda member: member.player == "p3") is None


def test_a_large_reference_keeps_stretches_from_all_over_its_sessions(lane, monkeypatch):
    whole = references.unpack(None, None, lane.encoded).views[0]
    size = len(lane.scorer.encode_reference(lane.humans, fitted=False))
    monkeypatch.setattr(references, "MOST_BYTES", 32_768 + size // 2)
    encoded = lane.scorer.encode_reference(lane.humans, fitted=False)
    kept = references.unpack(None, None, encoded).views[0]
    assert len(encoded) <= references.MOST_BYTES
    assert kept.counts.min() > 0
    begins_later = (kept.windows[kept.numbers == 1] != whole.windows[whole.numbers == 1]).any(1)
    assert begins_later.mean() > 0.5


def test_what_cannot_be_used_is_refused(lane):
    with pytest.raises(RefusedError, match="at least 3 human sessions"):
        lane.scorer.encode_reference(lane.humans[:2])
    with pytest.raises(RefusedError, match="ordinary"):
        lane.scorer.fit(lane.sessions(HUMAN, 5, 5), lane.reference)
    with pytest.raises(FormatError, match="publish it again"):
        lane.scorer.open_reference(lane.encoded.replace(lane.scorer.model.encode(), b"0" * 16))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda state: b"\x63" + state[1:], "upgrade"), (lambda state: state[:-9], "damaged")],
)
def test_newer_or_damaged_state_is_refused(lane, spoil, message):
    live = lane.scorer.new_sessions()
    with pytest.raises(FormatError, match=message):
        live.load(spoil(live.dump(live.open())))


def test_evidence_is_plain_json_with_reasons_and_points(lane):
    looks, _ = lane.watch(lane.traffic)
    look, matches = next(looks.matches())
    evidence = json.loads(json.dumps(looks.evidence(look, matches[0], matches), allow_nan=False))
    assert "; players: " in evidence["reasons"][0]
    assert len(evidence["trajectory"]["t"]) >= 20
    assert evidence["other_matches"] == []
