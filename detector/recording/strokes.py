"""Join a session's events into strokes, and write them to its log.

Where the cap cuts a stroke into events, and which of two fingers lifts first, both depend on the
speed of playback. Whole strokes in the order of their starts do not.
"""

from typing import Any

import numpy as np

from detector.core.kernels import kernel
from detector.recording.log import encode_time, encode_vector

RECENT = 6
"""No event changes a stroke further back in the log than this."""
_STROKE = np.dtype(
    [(name, "f8") for name in ("t", "x", "y")]
    + [(name, "f4") for name in ("duration", "dx", "dy")]
    + [("finger", "u1"), ("stamp", "u1")],
    align=True,
)
RECENT_STROKES = np.dtype(
    [("count", "i8"), ("presses", "u1"), ("recent", _STROKE, (RECENT,))], align=True
)
"""The latest strokes exactly, newest first: they may yet grow, or have one put before them."""


@kernel
def add_event(state: Any, event: Any, path: Any, log: Any, size: int) -> int:
    """Add an event to a `log` that holds `size` strokes, and return how many it holds now.

    A mouse's travel between clicks has no clear ends, so it counts only until the first press.
    """
    if state.presses and not event.held:
        return size
    state.presses |= event.held
    recent, known = state.recent, min(state.count, RECENT - 1)
    if event.continued:
        for age in range(known):
            if recent[age].finger == event.finger:
                _extend(recent[age], event, path)
                _write(recent, age, state.count, log[size - 1 - age])
                break
        return size

    age = 0
    while age < min(known, RECENT - 2) and _overtook(recent[age], event):
        age += 1
    for older in range(RECENT - 1, age, -1):
        recent[older] = recent[older - 1]
    stroke = recent[age]
    stroke.t, stroke.x, stroke.y, stroke.finger = event.t, event.x, event.y, event.finger
    stroke.stamp = 0
    _extend(stroke, event, path)
    state.count += 1
    for changed in range(age + 1):
        _write(recent, changed, state.count, log[size - changed])
    return size + 1


@kernel
def _overtook(stroke: Any, event: Any) -> bool:
    """Whether another finger's stroke began after the event, and closed before it."""
    return bool(stroke.finger != event.finger and stroke.t > event.t)


@kernel
def _extend(stroke: Any, event: Any, path: Any) -> None:
    stroke.duration = event.t - stroke.t + path[-1, 0]
    stroke.dx, stroke.dy = event.x - stroke.x + path[-1, 1], event.y - stroke.y + path[-1, 2]
    digest = np.uint64(stroke.stamp)
    for point in range(len(path)):
        digest ^= np.float64(event.t + path[point, 0]).view(np.uint64)
        digest = (digest ^ (digest >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    stroke.stamp = digest >> np.uint64(56)


@kernel
def _write(recent: Any, age: int, count: int, entry: Any) -> None:
    stroke, before = recent[age], recent[age + 1]
    opens = age + 1 == count
    entry.interval = encode_time(-1.0 if opens else stroke.t - before.t)
    entry.step = 0 if opens else encode_vector(stroke.x - before.x, stroke.y - before.y)
    entry.duration = encode_time(np.float64(stroke.duration))
    entry.chord = encode_vector(np.float64(stroke.dx), np.float64(stroke.dy))
    entry.stamp = stroke.stamp
