"""Resample each session's positions into its trail: steps of equal duration, of play alone.

Gaps, teleports, changes of map and standing idle leave nothing in a trail but a break, and no
feature reaches across a break. Every decision is taken position by position from the session's
state, so that how positions are grouped into uploads changes nothing.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.avatar.features import describe
from detector.core.kernels import compiled
from detector.interface import Uploads
from detector.points import Points

STEP_MS = (200.0, 500.0, 1000.0)
"""A step's duration at each resolution. A session takes the finest that its tick rate can fill."""
KEPT, FIRST_LOOK, STRIDE = 300, 100, 50
"""Steps: how many a trail keeps, the first look's, and those from one look to the next."""
SLACK, GAP = 1.1, 1.6
"""In steps: a tick this long still suits a resolution, and a silence this long is a gap."""
LONGEST_PAUSE = 3
"""Steps. Standing for longer is idling or death."""
STILL, TELEPORT = 0.03, 4.0
"""Distances, in the session's usual steps."""
LATE_MS = 10_000.0
"""A position up to this much older than the newest is a repeat; beyond, the clock was reset."""
MAX_COORDINATE, MAX_TIME = 1e9, 1e20

FAULTS = ("bad_number", "repeated_point", "clock_step")
_BAD_NUMBER, _REPEATED, _CLOCK_STEP = range(len(FAULTS))
CADENCES = (None, None, None, "too_sparse", "t_in_microseconds", "t_in_nanoseconds", "t_in_seconds")
"""The resolutions, then the reasons why ticks fit none."""
_LONGEST_TICKS = (*(SLACK * step for step in STEP_MS), 6e3, 6e6, np.inf)
_SECONDS, _RESOLUTIONS = len(_LONGEST_TICKS), len(STEP_MS)

TRAIL = np.dtype(
    [(name, "i8") for name in ("points", "dropped", "uploads", "map", "steps", "looks")]
    + [(name, "i8") for name in ("filled", "moves", "standing", "cadence", "finest")]
    + [(name, "f8") for name in ("t", "due", "kept_t", "usual")]
    + [(name, "f8", (3,)) for name in ("origin", "place", "sample", "stood")]
    + [("votes", "f4", (len(CADENCES),)), ("upload_hashes", "u4", (16,))]
    + [("rows", "f4", (KEPT, 4)), ("joined", "u1")],
    align=True,
)
"""`rows` is a ring of (ms since the row before, x, y, z), the last three from `origin`.

`t` and `place` are the newest position, `sample` the newest resampled one, and the next is `due`.
"""

LOOK = np.dtype(
    [(name, "i8") for name in ("upload", "slot", "number", "steps", "resolution", "filled")]
    + [("t", "f8"), ("origin", "f8", (3,))],
    align=True,
)
"""`filled` counts the steps at this resolution, of which the look's trail holds the last `KEPT`."""

Records = NDArray[np.void]


@dataclass(frozen=True)
class Trails:
    """The looks that a batch brought, and the trail at each: `rows` [looks, KEPT, 4]."""

    looks: Records
    rows: NDArray[np.float32]
    faults: dict[str, int]

    def describe(self) -> NDArray[np.float32]:
        """[looks, FEATURES]"""
        step_ms = np.array(STEP_MS)[self.looks["resolution"]]
        return describe(self.rows, np.minimum(self.looks["filled"], KEPT), step_ms)

    def runs(self, number: int) -> tuple[list[NDArray[np.float32]], float]:
        """One look's trail as unbroken runs [steps, 3], and the seconds of play that it holds."""
        look = self.looks[number]
        rows, step_ms = self.rows[number, : look["filled"]], STEP_MS[look["resolution"]]
        breaks = np.flatnonzero(rows[1:, 0] > step_ms) + 1
        return np.split(rows[:, 1:], breaks), len(rows) * step_ms / 1000


def count_windows(looks: Records) -> NDArray[np.int64]:
    """How many windows each look's pools hold."""
    return np.asarray((looks["filled"] - FIRST_LOOK) // STRIDE + 1)


def follow(states: Records, uploads: Uploads) -> Trails:
    """Feed the uploads to their sessions' `TRAIL`, and return the looks that fell due."""
    points = np.require(uploads.points, requirements=["C", "W"])
    # The kernel checks no bounds. Positions add at most two rows each, and a pause held back.
    per_slot = np.bincount(uploads.slots, uploads.counts)
    steps = 2 * per_slot[per_slot > 0] + LONGEST_PAUSE + 1
    room = int((steps // STRIDE + 1).sum())
    looks, rows = np.empty(room, LOOK), np.empty((room, KEPT, 4), np.float32)
    cursor, faults = np.zeros(3, np.int64), np.zeros(len(FAULTS), np.int64)
    _feed(states, uploads.slots, uploads.counts, points, looks, rows, cursor, faults)
    counted = {reason: int(n) for reason, n in zip(FAULTS, faults, strict=True) if n}
    return Trails(looks[: cursor[0]], rows[: cursor[0]], counted)


def follow_session(points: Points, finest: int = 0) -> tuple[Trails, np.void]:
    """The looks of one whole session, at resolution `finest` or coarser, and its last state."""
    states = np.zeros(1, TRAIL)
    states["finest"] = finest
    counts = np.array([len(points)], np.int64)
    uploads = Uploads(np.zeros(1, np.int64), counts, np.ones(1, np.bool_), points)
    return follow(states, uploads), states[0]


@compiled
def _feed(
    states: Any, slots: Any, counts: Any, points: Any, looks: Any, rows: Any, at: Any, faults: Any
) -> None:
    """`at` is [looks so far, the current upload, its slot]."""
    stop = 0
    for upload in range(len(slots)):
        state = states[slots[upload]]
        start, stop = stop, stop + counts[upload]
        at[1], at[2] = upload, slots[upload]
        resent = stop - start > 1 and _is_resent(state, points[start], points[stop - 1])
        for i in range(start, stop):
            point = points[i]
            fault = _REPEATED if resent else _fault(state, point)
            if fault >= 0:
                faults[fault] += 1
            if fault in (_BAD_NUMBER, _REPEATED):
                state.dropped += 1
            elif _continues(state, point):
                while state.due <= point.t:
                    _sample(state, point, looks, rows, at)
                _arrive(state, point)
            else:
                _restart(state, point)
            state.points += 1


@compiled
def _is_resent(state: Any, first: Any, last: Any) -> bool:
    mixed = np.uint64(0)
    for value in (first.t, first.x, first.y, last.t, last.x, last.y):
        mixed = (mixed ^ np.float64(value).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    mark = np.uint32(mixed >> np.uint64(32)) | np.uint32(1)
    for known in state.upload_hashes:
        if known == mark and state.t - first.t > LATE_MS:  # A newer one is dropped by its times.
            return True
    state.upload_hashes[state.uploads % len(state.upload_hashes)] = mark
    state.uploads += 1
    return False


@compiled
def _fault(state: Any, point: Any) -> int:
    if not (
        abs(point.x) + abs(point.y) + abs(point.z) <= MAX_COORDINATE and abs(point.t) <= MAX_TIME
    ):
        return _BAD_NUMBER
    if state.points == state.dropped or point.t > state.t:
        return -1
    return _REPEATED if state.t - point.t <= LATE_MS else _CLOCK_STEP


@compiled
def _continues(state: Any, point: Any) -> bool:
    """Whether the avatar went from the newest position to this one by play."""
    tick = point.t - state.t
    if state.points == state.dropped:
        state.origin[0], state.origin[1], state.origin[2] = point.x, point.y, point.z
        state.cadence = state.finest
        return False
    if tick <= 0 or point.pointer != state.map:
        return False
    hop = _distance(state.place, point.x, point.y, point.z)
    if (hop > 0 and _changes_cadence(state, tick)) or state.cadence >= _RESOLUTIONS:
        return False
    step = STEP_MS[state.cadence]
    # The last test keeps out a clock so large that adding a step would not move it.
    return bool(tick <= GAP * step and not _is_teleport(state, hop) and abs(point.t) < 1e16)


@compiled
def _changes_cadence(state: Any, tick: float) -> bool:
    """Let the tick vote. A cadence takes over when it has twice the votes of the one in force."""
    vote = state.finest
    while tick > _LONGEST_TICKS[vote]:
        vote += 1
    if tick <= 1:
        vote = _SECONDS
    for cadence in range(len(state.votes)):
        state.votes[cadence] = 0.99 * state.votes[cadence] if state.votes[cadence] > 0.01 else 0
    state.votes[vote] += 1
    if state.votes[vote] <= 2 * state.votes[state.cadence]:
        return False
    state.cadence, state.filled, state.moves, state.usual = vote, 0, 0, 0
    return True


@compiled
def _is_teleport(state: Any, distance: float) -> bool:
    if state.moves == 0 or distance <= TELEPORT * state.usual:
        return False
    # Teleport upon teleport is faster travel: a vehicle, or a run after a crawl.
    if not state.joined:
        state.usual *= 1.5
    return True


@compiled
def _distance(place: Any, x: float, y: float, z: float) -> Any:
    return np.sqrt((x - place[0]) ** 2 + (y - place[1]) ** 2 + (z - place[2]) ** 2)


@compiled
def _arrive(state: Any, point: Any) -> None:
    state.t, state.map = point.t, point.pointer
    state.place[0], state.place[1], state.place[2] = point.x, point.y, point.z


@compiled
def _restart(state: Any, point: Any) -> None:
    _arrive(state, point)
    state.sample[0], state.sample[1], state.sample[2] = point.x, point.y, point.z
    state.due = point.t + STEP_MS[min(state.cadence, _RESOLUTIONS - 1)]
    state.joined, state.standing = False, 0


@compiled
def _sample(state: Any, point: Any, looks: Any, rows: Any, at: Any) -> None:
    """Take the step that is due, which ends between the newest position and this one."""
    share, step = (state.due - state.t) / (point.t - state.t), STEP_MS[state.cadence]
    x = state.place[0] + share * (point.x - state.place[0])
    y = state.place[1] + share * (point.y - state.place[1])
    z = state.place[2] + share * (point.z - state.place[2])
    distance, rest = _distance(state.sample, x, y, z), state.standing
    moved = distance > STILL * state.usual or (distance > 0 and state.moves < 10)
    if not moved:
        _stand(state, distance)
    elif _is_teleport(state, distance):
        moved, state.joined, state.standing = False, False, 0
    else:
        state.moves += 1
        rate = max(1 / state.moves, 0.1 if distance > state.usual else 0.02)
        state.usual += rate * (distance - state.usual)
        if not state.joined or rest > LONGEST_PAUSE:
            since = max(state.due - step - state.kept_t, 2 * step)
            _keep(state, state.due - step, since, looks, rows, at)
        else:
            for pause in range(rest):
                _keep(state, state.due - (rest - pause) * step, step, looks, rows, at)
        state.joined, state.standing = True, 0
    state.sample[0], state.sample[1], state.sample[2] = x, y, z
    if moved:
        _keep(state, state.due, step, looks, rows, at)
    state.due += step


@compiled
def _stand(state: Any, distance: float) -> None:
    """Steps that seem no steps, yet lead somewhere, mean that the usual step must be relearned."""
    if state.standing % 10 == 0:
        x, y, z = state.sample[0], state.sample[1], state.sample[2]
        if state.standing and 0 < 6 * distance < _distance(state.stood, x, y, z) < 20 * distance:
            state.moves, state.usual = 0, 0
        state.stood[0], state.stood[1], state.stood[2] = x, y, z
    state.standing += 1


@compiled
def _keep(state: Any, t: float, since: float, looks: Any, rows: Any, at: Any) -> None:
    """Add `sample` to the trail, and give the trail a look if one is due."""
    row = state.filled % KEPT
    state.rows[row, 0] = since
    for axis in range(3):
        state.rows[row, axis + 1] = state.sample[axis] - state.origin[axis]
    state.kept_t = t
    state.filled += 1
    state.steps += 1
    if state.filled < FIRST_LOOK or state.filled % STRIDE:
        return
    state.looks += 1
    look, length = looks[at[0]], min(state.filled, KEPT)
    look.upload, look.slot, look.number, look.steps = at[1], at[2], state.looks, state.steps
    look.resolution, look.filled, look.t = state.cadence, state.filled, t
    for axis in range(3):
        look.origin[axis] = state.origin[axis]
    for i in range(length):
        for column in range(4):
            rows[at[0], i, column] = state.rows[(state.filled - length + i) % KEPT, column]
    at[0] += 1
