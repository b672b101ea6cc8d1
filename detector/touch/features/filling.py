"""Fill each session's window with its closed events, and hand over the windows that are full."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.intrinsics import move_bytes, prefetch
from detector.core.kernels import kernel
from detector.core.strings import Strings, keep_last, start_of
from detector.interface import Uploads
from detector.touch.features.closing import Events, Records
from detector.touch.features.faults import holds
from detector.touch.features.shapes import MISSING, WIDTH, measure_shapes

WINDOW = 20
"""Events in a window, and between two looks."""
HISTORY = 64
"""Events that a window's are compared with, its own included."""
LEAST_NEW = 5
"""A session's end makes a last, overlapping window if this many events are unjudged."""

TRAIL = 25
"""Events whose points are kept as evidence."""

TRACE = (
    *("interval", "duration", "x", "y", "dx", "dy", "length"),
    *("type", "held", "continued", "finger", "count"),
)
"""What is remembered of an event. `interval` runs from the previous event's start."""
_INTERVAL, _DURATION, _TYPE = map(TRACE.index, ("interval", "duration", "type"))
_AHEAD = 2

RECENT_EVENTS = np.dtype(
    [
        ("events", "i8"),
        ("steps", "i8"),
        ("trail", "i8"),
        ("repeats", "i8"),
        ("looks", "i8"),
        ("origin", "f8", (2,)),
        ("closed_at", "f8"),
        ("unit", "u1"),
        ("measured", "u4"),
        ("starts", "f8", (HISTORY,)),
        ("extents", "f4", (HISTORY, _TYPE - _DURATION)),
        ("kinds", "u1", (HISTORY, len(TRACE) - _TYPE)),
    ],
    align=True,
)
"""Bit `n` of `measured` says whether the event before the last `n` has measures, as no tap has.

Those of the last `WINDOW` events are kept apart, oldest first.
"""
LOOK = np.dtype(
    [(name, "i8") for name in ("upload", "slot", "events", "steps", "number", "taken")]
    + [("t", "f8"), ("origin", "f8", (2,)), ("fresh", "?")],
    align=True,
)
"""`number` counts a session's looks from 1. One that is not `fresh` brings no new window.

It came after the first `taken` of its batch's events.
"""


@dataclass(frozen=True)
class Filled:
    """One batch's looks, and their windows.

    `traces` is [looks, HISTORY, TRACE], oldest first and NaN before the session's start.
    `measures` is [looks, WINDOW, WIDTH], for the last events of each trace.
    `lengths` is [events]: the length of each event's path, or NaN where it was a repeat.
    """

    looks: Records
    traces: NDArray[np.float32]
    measures: NDArray[np.int16]
    lengths: NDArray[np.float32]
    faults: dict[str, int]


def new_measures(slots: int = 0) -> Strings:
    return Strings(f"V{2 * WIDTH}", slots)


def fill_windows(
    states: Records, uploads: Uploads, events: Events, kept: Strings | None = None
) -> Filled:
    """Add the events to their sessions' `RECENT_EVENTS`.

    `kept` holds each slot's latest measures between calls. Sessions that come whole need none.
    """
    kept, (measures, extents) = kept or new_measures(len(states)), measure_shapes(events)
    owners = uploads.slots[events.table["upload"]]
    kept.reserve(owners, (measures[:, 0] != MISSING).astype(np.int64))
    slots, added = np.unique(owners, return_counts=True)
    room = int(((states["events"][slots] % WINDOW + added) // WINDOW).sum() + uploads.ends.sum())
    out = (
        np.empty(room, LOOK),
        np.empty((room, HISTORY, len(TRACE)), np.float32),
        np.empty((room, WINDOW, WIDTH), np.int16),
        np.zeros(3, np.int64),
    )
    given = (uploads.slots, uploads.ends, events.table, measures, extents)
    _fill(states, *given, kept.items.view(np.int16), kept.spans, out)
    looks, repeats, misread = out[3].tolist()
    faults = {"repeated_event": repeats, "wrong_time_unit": misread}
    faults = events.faults | {reason: count for reason, count in faults.items() if count}
    return Filled(out[0][:looks], out[1][:looks], out[2][:looks], extents[:, 3], faults)


def latest_traces(states: Records, slots: NDArray[np.int64]) -> tuple[Records, NDArray[np.float32]]:
    """A `LOOK` and a trace for each of these sessions as it stands, whether or not one is due."""
    looks, traces = (
        np.zeros(len(slots), LOOK),
        np.empty((len(slots), HISTORY, len(TRACE)), np.float32),
    )
    looks["slot"] = slots
    for name in ("events", "steps", "origin"):
        looks[name] = states[name][slots]
    _copy_traces(states, slots, traces)
    return looks, traces


@kernel
def _copy_traces(states: Any, slots: Any, traces: Any) -> None:
    for i in range(len(slots)):
        _copy_trace(states[slots[i]], traces[i])


@kernel
def _fill(
    states: Any, slots: Any, ends: Any, table: Any, measures: Any, extents: Any, *rest: Any
) -> None:
    """`out` is (looks, traces, measures, [looks, repeated events, withheld looks])."""
    (kept, spans, out), i = rest, 0
    for upload in range(len(slots)):
        state, span = states[slots[upload]], spans[slots[upload]]
        while i < len(table) and table[i].upload == upload:
            if i + _AHEAD < len(table):
                prefetch(states, slots[table[i + _AHEAD].upload], 0)
            if not _remember(state, table[i], extents[i]):
                out[3][1] += 1
                extents[i, 3] = np.nan
            else:
                _keep_measures(state, measures[i], kept, span)
                if state.events % WINDOW == 0:
                    _look(state, (upload, slots[upload], i + 1, True), kept, span, out)
            i += 1
        if ends[upload] and state.events >= WINDOW:
            fresh = state.events % WINDOW >= LEAST_NEW
            if fresh or state.looks:
                _look(state, (upload, slots[upload], i, fresh), kept, span, out)


@kernel
def _remember(state: Any, event: Any, extent: Any) -> bool:
    """Add the event, unless it was logged before: at the same time, in the same place."""
    if not state.events:
        state.origin[0], state.origin[1] = event.x, event.y
    x, y = np.float32(event.x - state.origin[0]), np.float32(event.y - state.origin[1])
    if holds(state.starts, event.t):
        for k in range(min(state.events, HISTORY)):
            if state.starts[k] == event.t and state.extents[k, 1] == x and state.extents[k, 2] == y:
                state.repeats += 1
                return False
    k = state.events % HISTORY
    state.starts[k], state.closed_at, state.unit = event.t, event.closed_at, event.unit
    for column, value in enumerate((extent[0], x, y, extent[1], extent[2], extent[3])):
        state.extents[k, column] = value
    kinds = (event.type, event.held, event.continued, event.finger, np.uint8(event.count))
    for column, kind in enumerate(kinds):
        state.kinds[k, column] = kind
    state.steps += event.count - 1
    state.trail += event.count - 1
    if state.events >= TRAIL:
        state.trail -= np.int64(state.kinds[(state.events - TRAIL) % HISTORY, -1]) - 1
    state.events += 1
    return True


@kernel
def _keep_measures(state: Any, measures: Any, kept: Any, span: Any) -> None:
    measured = measures[0] != MISSING
    state.measured = state.measured << 1 | measured
    keep_last(span, span.size - (state.measured >> WINDOW & 1))
    if measured:
        move_bytes(kept, (start_of(span) + span.size) * WIDTH, measures, 0, 2 * WIDTH)
        span.size += 1


@kernel
def _look(state: Any, cause: Any, kept: Any, span: Any, out: Any) -> None:
    (upload, slot, taken, fresh), (looks, traces, measures, used) = cause, out
    if state.unit:
        used[2] += 1
        return
    state.looks += fresh
    look = looks[used[0]]
    look.upload, look.slot, look.events, look.number = upload, slot, state.events, state.looks
    look.t, look.steps, look.taken, look.fresh = state.closed_at, state.steps, taken, fresh
    look.origin[0], look.origin[1] = state.origin[0], state.origin[1]
    _copy_trace(state, traces[used[0]])
    at = start_of(span) * WIDTH
    for row in range(WINDOW):
        if state.measured >> WINDOW - 1 - row & 1:
            move_bytes(measures[used[0], row], 0, kept, at, 2 * WIDTH)
            at += WIDTH
        else:
            measures[used[0], row] = MISSING
    used[0] += 1


@kernel
def _copy_trace(state: Any, trace: Any) -> None:
    for row in range(HISTORY):
        event = state.events - HISTORY + row
        k = event % HISTORY
        for column in range(_DURATION, _TYPE):
            trace[row, column] = state.extents[k, column - _DURATION] if event >= 0 else np.nan
        for column in range(_TYPE, len(TRACE)):
            trace[row, column] = state.kinds[k, column - _TYPE] if event >= 0 else np.nan
        interval = state.starts[k] - state.starts[(k - 1) % HISTORY]
        trace[row, _INTERVAL] = interval if row and event > 0 else np.nan
