import numpy as np
import pytest

from detector.interface import Uploads
from detector.recording.evidence import passage_points
from detector.recording.log import CAPACITY
from detector.recording.tracker import Tracker, track_whole
from replay.data import repetition
from replay.data.playbacks import Tool, count_strokes, cut, in_turn
from replay.data.simulator import simulate

BAR = np.log(4 / 0.001)
"""The threshold where four patterns share the default budget."""


def caught_at(points):
    """The count of strokes at which the session is first flagged, or None."""
    loops, _ = track_whole([points])
    stops = loops.matches["stop"][loops.scores > BAR]
    return int(stops[0]) if len(stops) else None


def looped(recording, tool, rng, passes=2):
    return in_turn([tool.play(recording, rng) for _ in range(passes)], [900] * (passes - 1))


@pytest.mark.parametrize("length", [25, 100, 1000])
def test_a_recording_is_caught_within_40_strokes_of_starting_over(person, rng, length):
    for seed in range(4):
        session = looped(person(length, seed), Tool(), rng, 3)
        assert length < caught_at(cut(session, 0, length + 40)) <= length + 40


@pytest.mark.parametrize(
    "tool",
    [
        Tool(frame=1000 / 30),
        Tool(speed=1.2),
        Tool(speed=0.8),
        Tool(scale=(0.0006, 0.0008)),
        Tool(scale=(2.0, 1.7), shift=-5000 + 300j),
        Tool(moved=0.02, delay=60),
    ],
    ids=["30 Hz", "faster", "slower", "0 to 1", "another screen", "jitter"],
)
def test_a_tool_cannot_hide_the_copy_of_an_original(person, rng, tool):
    for seed in range(4):
        original = person(80, seed)
        assert caught_at(in_turn([original, tool.play(original, rng)], [2000]))


def test_a_pass_from_the_middle_is_found_between_live_play(person, rng):
    recording = person(90)
    again = Tool().play(cut(recording, 40, 70), rng)
    parts = [person(30, 1), recording, person(47, 2), again, person(50, 3)]
    assert 167 < caught_at(in_turn(parts, [500, 90_000, 3_600_000, 500])) <= 200


def test_people_who_do_not_repeat_are_not_flagged():
    loops, _ = track_whole([each.points for each in simulate("battle", 200, 14, ["human"])])
    assert loops.scores.max() < BAR / 2


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (repetition.song, {}),
        (repetition.song, {"lanes": 4, "frame": 1.0}),
        (repetition.song, {"lanes": 1}),
        (repetition.song, {"frame": 100.0}),
        (repetition.tutorial, {}),
        (repetition.tutorial, {"aim": 0.0}),
        (repetition.one_button, {}),
        (repetition.one_button, {"frame": 100.0}),
    ],
)
def test_honest_repetition_is_not_flagged(rng, kind, options):
    for _ in range(10):
        perform = kind(120, rng, **options)
        assert caught_at(in_turn([perform(), perform(), perform()], [3000, 3000])) is None


def test_a_stretch_that_is_sent_again_later_is_no_loop(person):
    session = person(400)
    assert caught_at(np.concatenate([session, cut(session, 50, 150)])) is None


def test_a_short_round_is_left_to_the_named_macros(person, rng):
    for length in (3, 8, 15):
        assert caught_at(looped(person(length), Tool(), rng, 20)) is None


def test_the_log_is_bounded_and_counts_every_stroke(person):
    session = person(2500)
    _, [log] = track_whole([session])
    assert len(log) == CAPACITY
    assert log.stop == count_strokes(session)
    assert len(log.to_bytes()) < 8000


def test_how_points_are_cut_into_batches_changes_nothing(person, rng):
    sessions = [looped(person(size, size), Tool(), rng, 3) for size in (30, 60, 400)]
    whole, logs = track_whole(sessions)
    tracker, scores = Tracker(3), [[], [], []]
    for number, parts in enumerate(zip(*(np.array_split(s, 397) for s in sessions), strict=True)):
        counts = np.array([len(part) for part in parts])
        uploads = Uploads(np.arange(3), counts, np.full(3, number == 396), np.concatenate(parts))
        loops = tracker.step(uploads)
        for slot, score in zip(loops.slots, loops.scores, strict=True):
            scores[slot].append(score)
    assert whole.scores.max() > BAR
    assert np.concatenate(scores).tolist() == whole.scores.tolist()
    assert [tracker.log(slot).to_bytes() for slot in range(3)] == [g.to_bytes() for g in logs]


def test_evidence_lays_the_original_over_its_copy(person, rng):
    original = person(60)
    copy = Tool(speed=1.15, scale=(2, 2)).play(original, rng)
    loops, _ = track_whole([in_turn([original, copy], [1000])])
    evidence = loops.evidence(int(loops.scores.argmax()))
    earlier, later = evidence["passages"]
    assert later["stroke"] - earlier["stroke"] == 60
    assert "15% faster" in evidence["reasons"][-1]
    for name in ("t", "x", "y"):
        assert np.abs(np.subtract(earlier[name], later[name])).max() < 0.15 * np.ptp(later[name])
    assert count_strokes(passage_points(later)) == len(later["t"]) == 40
