import numpy as np
import pytest

from detector.interface import Uploads
from detector.points import ACTIONS, EVENT_TYPES, POINT, EventType
from detector.touch.features.closing import MAX_POINTERS, OPEN_EVENTS, close_events


def close(*rows, end=True):
    """Rows are (t, x, y, action or type, pointer)."""
    points = np.zeros(len(rows), POINT)
    for point, (t, x, y, word, *pointer) in zip(points, rows, strict=True):
        point["t"], point["x"], point["y"], point["pointer"] = t, x, y, sum(pointer)
        point["action"], point["type"] = ACTIONS.get(word, 0), EVENT_TYPES.get(word, 0)
    uploads = Uploads.of([points])
    uploads.ends[:] = end
    return close_events(np.zeros(1, OPEN_EVENTS), uploads)


def counts(events):
    return events.table["count"].tolist()


def drag(start, pointer=0, count=4):
    return [(start + 16 * i, 10 * i, i * i, "move" if i else "down", pointer) for i in range(count)]


def test_a_click_closes_at_once():
    assert counts(close((0, 1, 1, "click"), end=False)) == [1]


def test_an_event_closes_when_its_type_changes():
    rows = [(400 * i, i, 0, "drag" if i < 3 else "drag-click") for i in range(7)]
    assert close(*rows).table["type"].tolist() == [EventType.DRAG, EventType.DRAG_CLICK]


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        ([(0, 5, 5, "down"), (80, 5, 5, "up")], EventType.CLICK),
        ([(0, 5, 5, "down"), (80, 50, 5, "up")], EventType.DOWN_UP),
        ([(0, 5, 5, "down"), (80, 50, 5, "move"), (400, 50, 5, "up")], EventType.DOWN_CLICK_UP),
        ([*drag(0), (64, 50, 20, "up")], EventType.DRAG),
        ([*drag(0), (500, 30, 9, "up")], EventType.DRAG_CLICK),
    ],
)
def test_a_missing_type_is_derived(rows, kind):
    assert close(*rows, end=False).table["type"].tolist() == [kind]


def test_interleaved_fingers_make_an_event_each():
    other = [(t, x + 300, y, *rest) for t, x, y, *rest in drag(5, 2, count=6)]
    assert counts(close(*sorted(drag(0, 1) + other))) == [4, 6]


@pytest.mark.parametrize("delay", [0, 1, 12])
def test_a_touch_that_is_reported_as_a_finger_and_as_a_mouse_counts_once(delay):
    finger = [
        *drag(0, 1, count=6),
        (100, 50, 25, "up", 1),
        (300, 7, 7, "down", 1),
        (380, 7, 7, "up", 1),
    ]
    mouse = [(t + delay, x, y, action, -1) for t, x, y, action, _ in finger]
    events = close(*sorted(finger + mouse, key=lambda row: row[0]))
    assert counts(events) == counts(close(*finger)) == [7, 2]
    assert events.faults == {"repeated_point": len(mouse)}


def test_a_mouse_click_that_a_browser_adds_after_a_tap_counts_once():
    tap = [(0, 7, 7, "down", 1), (80, 7, 7, "up", 1)]
    assert counts(close(*tap, (81, 7, 7, "down", 0), (81, 7, 7, "up", 0))) == [2]


@pytest.mark.parametrize("delay", [0, 1, 17, 33, 66])
def test_a_press_where_the_pointer_last_was_takes_the_place_of_its_move(delay):
    first = [(0, 7, 7, "down"), (80, 7, 7, "up")]
    late = close(*first, (300, 7, 7, "down"), (300 + delay, 90, 40, "move"), (380, 90, 40, "up"))
    clean = close(*first, (300, 90, 40, "down"), (380, 90, 40, "up"))
    assert late.table[["type", "count"]].tolist() == clean.table[["type", "count"]].tolist()
    np.testing.assert_array_equal(late.paths, clean.paths)
    assert late.faults == {"late_move": 1}


def test_a_drag_that_rests_where_the_last_one_ended_keeps_its_start():
    rows = (0, 0, 0, "down"), (80, 0, 0, "up"), (240, 0, 0, "down"), *drag(300)[1:]
    assert (counts(events := close(*rows)), events.faults) == ([2, 4], {})


def test_moves_of_no_distance_after_a_lift_make_no_event():
    lifted = [*drag(0), (64, 50, 20, "up")]
    events = close(*lifted, *[(80 + 16 * i, 50, 20, "move") for i in range(3)], *drag(500))
    assert counts(events) == counts(close(*lifted, *drag(500))) == [5, 4]
    assert events.faults == {"repeated_point": 3}


def test_a_clicker_cannot_hide_behind_fresh_pointer_ids():
    assert len(close(*[(n, 7, 7, "click", n) for n in range(100)]).table) >= 50


def test_a_cancel_ends_both_fingers_and_neither_is_a_tap():
    events = close((0, 1, 1, "down", 1), (5, 9, 9, "down", 2), (30, 1, 1, "cancel", 1))
    assert counts(events) == []
    assert events.faults == {"cancelled_tap": 2}


def test_a_cancelled_drag_is_kept():
    assert counts(close(*drag(0), (70, np.nan, np.nan, "cancel"), end=False)) == [4]


def test_an_event_without_an_up_closes_on_its_own():
    assert counts(close(*drag(0, 1), (60_000, 0, 0, "down", 2), end=False)) == [4]


def test_open_pointers_are_bounded():
    events = close(*[(i, i, i, "down", i) for i in range(500)], end=False)
    assert len(events.table) == events.faults["too_many_pointers"] == 500 - MAX_POINTERS


def test_a_move_or_an_up_without_a_down_starts_an_event():
    assert counts(close(*drag(0)[1:], (64, 0, 0, "up"), (900, 7, 7, "up"), end=False)) == [4, 1]


def test_a_second_down_starts_an_event():
    assert counts(close(*drag(0), *drag(100, count=3))) == [4, 3]


def test_bare_moves_are_cut_at_pauses():
    assert counts(close(*drag(0)[1:], *drag(900, count=6)[1:])) == [3, 5]


def test_an_endless_stroke_is_cut_at_the_cap():
    events = close(*drag(0, count=400))
    assert max(counts(events)) <= 80
    assert events.table["continued"].tolist() == [0] + [1] * (len(events.table) - 1)


def test_a_resting_finger_gives_the_same_event_whether_or_not_it_repeats_itself():
    lift, rest = (3048, 30, 9, "up"), [(48 + 16 * i, 30, 9, "move") for i in range(1, 180)]
    silent, repeating = close(*drag(0), lift), close(*drag(0), *rest, lift)
    assert silent.table.tolist() == repeating.table.tolist()
    assert silent.paths.tolist() == repeating.paths.tolist()


def test_a_clock_that_steps_back_breaks_the_event():
    events = close(*drag(10_000), *drag(0)[1:])
    assert counts(events) == [4, 3]
    assert events.faults == {"clock_step": 1}


def test_points_with_one_timestamp_are_all_kept():
    assert counts(close((0, 0, 0, "down"), (8, 1, 0, "move"), (8, 2, 0, "move"))) == [3]


def test_a_point_without_a_coordinate_is_dropped_alone():
    events = close(*drag(0), (70, np.nan, 3, "move"), (80, 9, 9, "up"))
    assert counts(events) == [5]
    assert events.faults == {"bad_number": 1}
