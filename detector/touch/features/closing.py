"""Close each session's points into events.

Every decision is taken point by point from the session's state, so that how points are grouped
into uploads and batches changes nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.intrinsics import prefetch
from detector.core.kernels import inlined, kernel
from detector.core.strings import Strings, start_of
from detector.interface import Uploads
from detector.points import Action, EventType
from detector.touch.features.faults import (
    CANCELLED,
    CLOCK_STEP,
    FAULTS,
    LATE_MOVE,
    REPEATED,
    TOO_MANY,
    is_resent,
    is_sound,
)
from detector.touch.features.units import SPACING, likely_unit, note_spacing

MAX_POINTERS = 10
MAX_OPEN_POINTS = 192
CAP_MS, CAP_POINTS = 1200.0, 16
"""A stroke is cut once it has lasted this long and holds this many points."""
HELD_PAUSE_MS = 10_000.0
"""A finger that went down may rest this long."""
SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS = 200.0, 1000.0
"""With no `down`, four sampling intervals are a pause, within these bounds."""
STEP_BACK_MS = 100.0
"""A clock that steps back further than this breaks the event."""
REST_MS = 100.0
LATE_MOVE_MS = 70.0
"""A press where the pointer last lifted takes its place from a move within a slow frame."""

_NO_ACTION, _DOWN, _MOVE, _UP, _CANCEL = map(int, Action)
_NO_TYPE, _CLICK, _DOWN_UP, _DOWN_CLICK_UP, _DRAG, _DRAG_CLICK = map(int, EventType)

_POINTER = np.dtype(
    [("id", "i8")]
    + [(name, "f8") for name in ("t0", "x0", "y0", "t", "x", "y")]
    + [("elapsed", "f4"), ("count", "i2")]
    + [(name, "u1") for name in ("used", "held", "type", "continued", "twinned", "stale")],
    align=True,
)
OPEN_EVENTS = np.dtype(
    [
        ("points", "i8"),
        ("dropped", "i8"),
        ("t", "f8"),
        ("newest", "f8"),
        ("fill", "i2"),
        ("fingers", "i2"),
        ("moves", "f4"),
        ("steps", SPACING),
        ("gaps", SPACING),
        ("pointers", _POINTER, (MAX_POINTERS,)),
        ("uploads", "i8"),
        ("upload_hashes", "u4", (32,)),
        ("point_hashes", "u4", (128,)),
    ],
    align=True,
)
"""A session's unfinished events. Their `fill` points are kept apart, as most have few.

Only the first `fingers` of its `pointers` have ever been used.
"""
_ROW = np.dtype([("t", "f4"), ("x", "f4"), ("y", "f4"), ("finger", "u4")])
"""A point of an unfinished event, measured from that event's first."""

EVENT = np.dtype(
    [(name, "i8") for name in ("upload", "start", "count")]
    + [(name, "f8") for name in ("t", "x", "y", "closed_at")]
    + [(name, "u1") for name in ("type", "held", "continued", "finger", "unit")],
    align=True,
)

_AHEAD, _LINE_BYTES = 6, 64
"""A session's state is fetched into the cache this many uploads before it is needed."""
_HASHES_AT = OPEN_EVENTS.fields["point_hashes"][1]  # type: ignore[index]

Records = NDArray[np.void]


@dataclass(frozen=True)
class Events:
    """Closed events, in order. Each owns `count` rows of `paths` from `start`.

    `paths` is [points, 3]: t, x and y, measured from the event's first point.
    """

    table: Records
    paths: NDArray[np.float32]
    faults: dict[str, int]


def new_paths(slots: int = 0) -> Strings:
    return Strings(_ROW, slots, MAX_OPEN_POINTS)


def close_events(states: Records, uploads: Uploads, paths: Strings | None = None) -> Events:
    """Feed the uploads to their sessions' `OPEN_EVENTS`, and return the events that closed.

    `paths` keeps each slot's open points between calls. Sessions that come whole need none.
    """
    paths = paths or new_paths(len(states))
    room = paths.reserve(uploads.slots, uploads.counts) + 2 * len(uploads.points)
    table, closed = np.empty(room, EVENT), np.empty((room, 3), np.float32)
    used, faults = np.zeros(3, np.int64), np.zeros(len(FAULTS), np.int64)
    points = np.require(uploads.points, requirements=["C", "W"])
    given = (uploads.slots, uploads.counts, uploads.ends, points)
    _feed(states, *given, paths.items, paths.spans, table, closed, used, faults)
    counted = {reason: n for reason, n in zip(FAULTS, faults.tolist(), strict=True) if n}
    return Events(table[: used[0]], closed[: used[1]], counted)


@kernel
def _feed(
    states: Any, slots: Any, counts: Any, ends: Any, points: Any, rows: Any, spans: Any, *into: Any
) -> None:
    """`into` is (events, paths, [events used, path rows used, current upload], faults).

    The other kernels get it as `out`, with the session's open points added.
    """
    stop = 0
    for upload in range(len(slots)):
        _look_ahead(states, slots, upload, rows, spans)
        state, span = states[slots[upload]], spans[slots[upload]]
        out = (*into, rows[start_of(span) :])
        start, stop = stop, stop + counts[upload]
        out[2][2] = upload
        if stop - start > 1 and is_resent(state, points[start:stop]):
            state.points += stop - start
            state.dropped += stop - start
            out[3][REPEATED] += stop - start
        else:
            for i in range(start, stop):
                if is_sound(state, points[i], out[3]):
                    _take(state, points[i], out)
        if ends[upload]:
            for finger in range(state.fingers):
                _close(state, finger, out)
        span.size = state.fill


@inlined
def _look_ahead(states: Any, slots: Any, upload: int, rows: Any, spans: Any) -> None:
    """At one point a message, waiting for memory would otherwise take most of the time."""
    if upload + 2 * _AHEAD < len(slots):
        soon, later = slots[upload + _AHEAD], slots[upload + 2 * _AHEAD]
        for line in range(4):
            prefetch(states, later, line * _LINE_BYTES)
        state, span = states[soon], spans[soon]
        kept = (state.points - state.dropped) % len(state.point_hashes)
        prefetch(states, soon, _HASHES_AT + 4 * kept)
        prefetch(rows, span.base + span.size, 0)


@inlined
def _take(state: Any, point: Any, out: Any) -> None:
    if point.action == _CANCEL:
        _cancel(state, out)
        return
    finger = _find_finger(state, point.pointer, out)
    pointer = state.pointers[finger]
    follows = pointer.used and point.action != _DOWN
    drags = point.action == _MOVE or (point.action == _NO_ACTION and _is_drag(point.type))
    if follows and drags and point.x == pointer.x and point.y == pointer.y:
        return  # A resting finger leaves no trace, whether or not it repeats its position.
    if point.action == _MOVE and _repair(state, pointer, point, out[3]):
        return
    note_spacing(state, point, pointer, follows, drags)
    state.t = point.t
    _close_stale(state, finger, point.t, out)
    retyped = point.type != _NO_TYPE and pointer.type != _NO_TYPE and point.type != pointer.type
    if pointer.count and (point.action == _DOWN or point.type == _CLICK or retyped):
        _close(state, finger, out)
    if follows and point.action == _UP and pointer.held and not pointer.count and not retyped:
        pointer.used = False  # Its event has closed already; lifting the finger is not a new tap.
        return
    _make_room(state, finger, point, out)
    unmoved = pointer.held and point.x == pointer.x and point.y == pointer.y
    pointer.stale = point.action == _DOWN and unmoved
    pointer.held = point.action == _DOWN or (follows and pointer.held)
    pointer.id, pointer.used, pointer.twinned = point.pointer, True, False
    if point.type != _NO_TYPE or not pointer.count:
        pointer.type = point.type
    _append(state, finger, point.t, point.x, point.y, out[4])
    if point.action == _UP or _is_complete(pointer, point):
        _close(state, finger, out)
        pointer.used = point.action == _DOWN


@inlined
def _repair(state: Any, pointer: Any, move: Any, faults: Any) -> bool:
    """Take in a move that only tells where its press was, or that echoes a lift."""
    if pointer.used:
        late = pointer.stale and pointer.count == 1 and 0 <= move.t - pointer.t <= LATE_MOVE_MS
        if late:
            pointer.x0, pointer.y0, pointer.x, pointer.y = move.x, move.y, move.x, move.y
            pointer.stale = False
            faults[LATE_MOVE] += 1
        return bool(late)
    for finger in range(state.fingers):
        lifted = state.pointers[finger]
        if lifted.id == move.pointer and lifted.held and lifted.x == move.x and lifted.y == move.y:
            faults[REPEATED] += 1
            return True
    return False


@kernel
def _is_drag(kind: int) -> bool:
    return kind in (_NO_TYPE, _DRAG, _DRAG_CLICK)


@kernel
def _is_complete(pointer: Any, point: Any) -> bool:
    """Without actions, the short types end by their number of points: one, two and three."""
    counted = point.action == _NO_ACTION and not _is_drag(point.type)
    return bool(point.type == _CLICK or (counted and pointer.count >= point.type))


@inlined
def _find_finger(state: Any, identifier: int, out: Any) -> int:
    """Return the pointer's place; else a free one; else that of the longest idle, now freed."""
    free, idle = -1, 0
    for finger in range(state.fingers):
        pointer = state.pointers[finger]
        if not pointer.used:
            free = finger if free < 0 else free
        elif pointer.id == identifier:
            return finger
        elif pointer.t < state.pointers[idle].t:
            idle = finger
    if free >= 0:
        return free
    if state.fingers < MAX_POINTERS:
        state.fingers += 1
        return int(state.fingers - 1)
    out[3][TOO_MANY] += state.pointers[idle].count > 0
    _close(state, idle, out)
    state.pointers[idle].used = False
    return idle


@inlined
def _close_stale(state: Any, own: int, t: float, out: Any) -> None:
    """Close the events that a pause or a step of the clock has ended."""
    for finger in range(state.fingers):
        pointer = state.pointers[finger]
        if not pointer.count:
            continue
        pause = HELD_PAUSE_MS if pointer.held else LONGEST_PAUSE_MS
        if not pointer.held and pointer.type == _NO_TYPE and pointer.count > 1:
            pause = min(pause, max(SHORTEST_PAUSE_MS, 4 * pointer.elapsed / (pointer.count - 1)))
        # Fingers may be uploaded one after the other, so only its own points date a pointer.
        if finger == own and t < pointer.t - STEP_BACK_MS:
            out[3][CLOCK_STEP] += 1
            _close(state, finger, out)
        elif t > pointer.t + pause:
            _close(state, finger, out)


@inlined
def _make_room(state: Any, own: int, point: Any, out: Any) -> None:
    """Cut the stroke at its cap, and the longest stroke when the shared buffer is full."""
    pointer = state.pointers[own]
    if point.action != _UP and pointer.elapsed >= CAP_MS and pointer.count >= CAP_POINTS:
        _cut(state, own, out)
    if state.fill == MAX_OPEN_POINTS:
        longest = own
        for finger in range(state.fingers):
            if state.pointers[finger].count > state.pointers[longest].count:
                longest = finger
        _cut(state, longest, out)


@kernel
def _cut(state: Any, finger: int, out: Any) -> None:
    pointer = state.pointers[finger]
    _close(state, finger, out)
    _append(state, finger, pointer.t, pointer.x, pointer.y, out[4])
    pointer.continued = True


@inlined
def _append(state: Any, finger: int, t: float, x: float, y: float, rows: Any) -> None:
    pointer = state.pointers[finger]
    if pointer.count:
        pointer.elapsed += max(t - pointer.t, 0.0)
    else:
        pointer.t0, pointer.x0, pointer.y0, pointer.elapsed = t, x, y, 0.0
    pointer.t, pointer.x, pointer.y = t, x, y
    row = rows[state.fill]
    row.t, row.x, row.y, row.finger = pointer.elapsed, x - pointer.x0, y - pointer.y0, finger
    state.fill += 1
    pointer.count += 1


@kernel
def _cancel(state: Any, out: Any) -> None:
    """End the gesture of every finger. What has not become a drag is no event."""
    for finger in range(state.fingers):
        pointer = state.pointers[finger]
        count, pointer.type = pointer.count, _DRAG
        _close(state, finger, out)
        if 0 < count < 3:
            out[2][0] -= 1
            out[3][CANCELLED] += 1
        pointer.used = pointer.used and pointer.held


@kernel
def _close(state: Any, finger: int, out: Any) -> None:
    """Move the pointer's points, if it has any, from the session's buffer to a closed event."""
    pointer = state.pointers[finger]
    if not pointer.count:
        return
    events, paths, used, _, rows = out
    start, kept = used[1], 0
    for row in rows[: state.fill]:
        if row.finger == finger:
            paths[used[1], 0], paths[used[1], 1], paths[used[1], 2] = row.t, row.x, row.y
            used[1] += 1
        else:
            rows[kept] = row
            kept += 1
    event = events[used[0]]
    event.upload, event.start, event.count = used[2], start, pointer.count
    event.t, event.x, event.y, event.closed_at = pointer.t0, pointer.x0, pointer.y0, state.t
    event.held = pointer.held or pointer.type != _NO_TYPE
    event.type = pointer.type or _derive_type(paths[start : used[1]], pointer.held)
    event.continued, event.finger, event.unit = pointer.continued, finger, likely_unit(state)
    used[0] += 1
    state.fill, pointer.count, pointer.continued, pointer.elapsed = kept, 0, False, 0.0


@kernel
def _derive_type(path: Any, held: bool) -> int:
    if not held:
        return _DRAG
    if len(path) == 1:
        return _CLICK
    still = path[-1, 1] == path[-2, 1] and path[-1, 2] == path[-2, 2]
    if len(path) == 2:
        return _CLICK if still else _DOWN_UP
    rested = still and path[-1, 0] - path[-2, 0] >= REST_MS
    if len(path) == 3 and still:
        return _DOWN_CLICK_UP if rested else _DOWN_UP
    return _DRAG_CLICK if rested else _DRAG
