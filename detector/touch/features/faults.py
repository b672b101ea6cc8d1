"""The faults of touch telemetry, and the kernels that drop broken and repeated points.

`state` is a session's `OPEN_EVENTS`.
"""

from typing import Any

import numpy as np

from detector.core.kernels import inlined, kernel
from detector.points import Action

MAX_COORDINATE, MAX_TIME = 1e9, 1e20
TWIN_MS = 20.0
"""An engine that reports a touch as a finger and as a mouse does so within a frame."""

FAULTS = (
    "bad_number",
    "repeated_point",
    "clock_step",
    "too_many_pointers",
    "cancelled_tap",
    "late_move",
)
_BAD_NUMBER, REPEATED, CLOCK_STEP, TOO_MANY, CANCELLED, LATE_MOVE = range(len(FAULTS))
_DOWN, _UP, _CANCEL = map(int, (Action.DOWN, Action.UP, Action.CANCEL))


@kernel
def _hash(point: Any) -> Any:
    mixed = np.uint64(point.action * 8 + point.type)
    for bits in (
        np.float64(point.t).view(np.uint64),
        np.float64(point.x).view(np.uint64),
        np.float64(point.y).view(np.uint64),
        np.uint64(point.pointer),
    ):
        mixed = (mixed ^ bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return np.uint32(mixed >> np.uint64(32)) | np.uint32(1)


@kernel
def holds(ring: Any, value: Any) -> bool:
    """With no branch, so that all are compared at once."""
    found = False
    for i in range(len(ring)):
        found |= ring[i] == value
    return found


@kernel
def is_resent(state: Any, points: Any) -> bool:
    """Recognise a whole upload, which may be longer than the memory of single points."""
    digest = np.uint32(1)
    for i in range(len(points)):
        digest = np.uint32(digest * 31 + _hash(points[i]))
    if holds(state.upload_hashes, digest):
        return True
    state.upload_hashes[state.uploads % len(state.upload_hashes)] = digest
    state.uploads += 1
    return False


@inlined
def _is_twin(state: Any, point: Any) -> bool:
    """Whether another pointer has just reported this very place, so that this is the same touch."""
    other = -1
    for finger in range(state.fingers):
        pointer = state.pointers[finger]
        if pointer.x == point.x and pointer.y == point.y and pointer.id != point.pointer:
            other = finger if other < 0 or pointer.t > state.pointers[other].t else other
    if other < 0 or point.action == _CANCEL:
        return False
    is_open = False
    for finger in range(state.fingers):
        is_open |= state.pointers[finger].used and state.pointers[finger].id == point.pointer
    pointer = state.pointers[other]
    if point.action == _UP:
        return not is_open
    at_once = abs(point.t - pointer.t) <= TWIN_MS
    if pointer.used:
        return bool(at_once or not (is_open or point.action == _DOWN or point.type))
    # A finished touch has one twin at most, so a clicker cannot hide behind fresh pointer ids.
    twin = bool(pointer.type or pointer.held) and not pointer.twinned
    twin &= abs(point.t - pointer.t) <= TWIN_MS / 4
    pointer.twinned |= twin
    return bool(twin)


@inlined
def is_sound(state: Any, point: Any, faults: Any) -> bool:
    """Count the point, and drop it if it has no usable numbers or has been reported before."""
    kept = state.points - state.dropped
    state.points += 1
    digest = _hash(point)
    placed = abs(point.x) < MAX_COORDINATE and abs(point.y) < MAX_COORDINATE
    if not (abs(point.t) < MAX_TIME and (placed or point.action == _CANCEL)):
        faults[_BAD_NUMBER] += 1
    elif kept and (
        (point.t <= state.newest and holds(state.point_hashes, digest)) or _is_twin(state, point)
    ):
        faults[REPEATED] += 1
    else:
        state.point_hashes[kept % len(state.point_hashes)] = digest
        state.newest = max(state.newest, point.t) if kept else point.t
        if not kept:
            state.t = point.t
        return True
    state.dropped += 1
    return False
