import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, POINT
from detector.touch.sessions import TouchSessions
from replay.data.simulator import KNOWN, NOVEL, play

SEEDS = st.integers(0, 2**32 - 1)
QUICK = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def some_play(rng):
    period = rng.choice([400.0, 50.0])
    label = rng.choice([HUMAN, HUMAN, *KNOWN, *NOVEL])
    return play(label, int(rng.integers(10, 90)), rng, period=period).points(typed=period > 100)


def nonsense(rng):
    """Any actions, types and pointers, on a clock that mostly goes forward."""
    points = np.zeros(300, POINT)
    points["t"] = np.cumsum(
        rng.choice([0, 8, 16, 300, -500, 70_000], 300, p=[0.2, 0.3, 0.3, 0.1, 0.05, 0.05])
    )
    points["x"], points["y"] = rng.choice(
        [0, 1, 500, 1e8, np.nan], (2, 300), p=[0.3, 0.3, 0.3, 0.05, 0.05]
    )
    for name, choices in (("pointer", 14), ("action", 5), ("type", 6)):
        points[name] = rng.integers(choices, size=300)
    return points


def in_pieces(touch, recorded, rng):
    """Interleave random uploads in random batches, with every state dumped and loaded between."""
    pieces = [
        np.split(points, np.sort(rng.integers(len(points), size=rng.integers(40))))
        for points in recorded
    ]
    turns = rng.permutation(np.repeat(np.arange(len(pieces)), [len(each) for each in pieces]))
    sessions, seen = touch.new_sessions(), [[] for _ in recorded]
    slots = np.array([sessions.open() for _ in recorded])
    for batch in np.split(turns, np.sort(rng.integers(len(turns), size=rng.integers(12)))):
        taken = [(pieces[i].pop(0), not pieces[i]) for i in batch]
        parts, ends = [points for points, _ in taken], [end for _, end in taken]
        uploads = Uploads.of(parts, slots[batch], ends)
        looks = touch.step(sessions, uploads, touch.shipped_heads(None), DEFAULT_BUDGET)
        for look, upload in enumerate(looks.uploads):
            trajectory = looks.evidence(look, 0)["trajectory"]
            seen[batch[upload]].append((looks.events[look], looks.scores[look], trajectory))
        states = [sessions.dump(slot) for slot in slots]
        sessions = touch.new_sessions()
        slots = np.array([sessions.load(state) for state in states])
    return seen


@QUICK
@given(seed=SEEDS)
def test_however_input_is_cut_the_scores_are_those_of_the_whole(touch, watch, seed):
    rng = np.random.default_rng(seed)
    recorded = [some_play(rng), some_play(rng), nonsense(rng)]
    for points, seen in zip(recorded, in_pieces(touch, recorded, rng), strict=True):
        whole, _ = watch([points])
        assert [events for events, _, _ in seen] == whole.events.tolist()
        assert np.isfinite(whole.scores).all()
        for look, (_, scores, trajectory) in enumerate(seen):
            np.testing.assert_allclose(scores, whole.scores[look], rtol=1e-3, atol=1e-3)
            assert trajectory == whole.evidence(look, 0)["trajectory"]


def advance(touch, sessions, slot, points):
    uploads = Uploads.of([points], [slot], False)
    return touch.step(sessions, uploads, touch.shipped_heads(None), DEFAULT_BUDGET)


def test_state_stays_bounded_however_long_the_session(touch):
    points = play(HUMAN, 3000, np.random.default_rng(0), period=8.0).points()
    sessions = touch.new_sessions()
    advance(touch, sessions, slot := sessions.open(), points)
    assert sessions.summary(slot).events >= 3000
    assert len(sessions.dump(slot)) < 40_000


def test_a_session_goes_on_under_another_model(touch):
    clicks = play("auto-clicker", 60, np.random.default_rng(0)).points(typed=True)
    old = TouchSessions("an-earlier-model", len(touch.network.dimensions))
    advance(touch, old, slot := old.open(), clicks[:30])
    new = touch.new_sessions()
    looks = advance(touch, new, new.load(old.dump(slot)), clicks[30:])
    assert looks.events.tolist() == [40, 60]
    assert looks.passed.any()
