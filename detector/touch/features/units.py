"""Notice a clock that does not count milliseconds. `state` is a session's `OPEN_EVENTS`."""

from typing import Any

import numpy as np

from detector.core.kernels import inlined, kernel

UNITS = (None, "t_in_seconds", "t_in_microseconds", "t_in_nanoseconds")
_MILLISECONDS, _SECONDS, _MICROSECONDS, _NANOSECONDS = range(len(UNITS))

SPACING = np.dtype(
    [(name, "f4") for name in ("count", "total", "short", "fractional", "long", "huge")]
)


@inlined
def note_spacing(state: Any, point: Any, pointer: Any, follows: bool, drags: bool) -> None:
    """Tally the steps within strokes and the gaps between them, which betray the unit of `t`."""
    spacing = state.steps if follows else state.gaps
    step = point.t - (pointer.t if follows else state.t)
    if step < 0 or (step == 0 and not follows):
        return
    state.moves += follows and drags
    spacing.count += 1
    spacing.total += min(step, 100.0)
    spacing.short += step < 30
    spacing.fractional += abs(step - np.rint(step)) > 1e-3
    spacing.long += step > (3e3 if follows else 5e4)
    spacing.huge += step > (1e6 if follows else 2e7)


@kernel
def likely_unit(state: Any) -> int:
    """Guess the unit of `t`. Close spacing alone is never enough: cheats click 1 ms apart."""
    steps, gaps, t = state.steps, state.gaps, abs(state.t)
    epoch_ms, epoch_s = 1e12 < t < 4e12, 1.4e9 < t < 2.2e9
    spacing = steps if steps.count >= 10 else gaps
    # Points may come several to a frame, while only a long press makes a tap's step long.
    most = (0.3 if state.moves > max(10, 0.5 * steps.count) else 0.8) * spacing.count
    if t > 1e17 or spacing.huge > 0.9 * most:
        return _NANOSECONDS
    if t > 1e14 or (spacing.long > most and (steps.count >= 10 or not epoch_ms)):
        return _MICROSECONDS
    hurried = steps.total <= 0.8 * steps.count and gaps.short >= 0.75 * gaps.count
    second_sign = epoch_s or state.moves >= 30 or gaps.fractional > 0.5 * gaps.count
    return _SECONDS if hurried and second_sign and not epoch_ms else _MILLISECONDS
