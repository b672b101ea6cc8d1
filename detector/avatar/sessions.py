"""The state of live avatar sessions, in slots of fixed size."""

import numpy as np

from detector.avatar.features import FEATURES
from detector.avatar.resampling import CADENCES, MAX_TIME, STEP_MS, TRAIL, Records, count_windows
from detector.core.pooling import Floats, advance
from detector.core.slots import Slots, are_counts
from detector.interface import Summary

_COUNTS = ("dropped", "points", "uploads", "looks", "filled", "moves", "standing")


class AvatarSessions(Slots):
    """A session's events are the steps of its trail. Its pools' counter is 1 once it is judged."""

    def __init__(self, model: str) -> None:
        self.trails = np.zeros(0, TRAIL)
        super().__init__(model, len(FEATURES), (self.trails,))

    def summary(self, slot: int) -> Summary:
        trail = self.trails[slot]
        if trail["looks"]:
            reason = None if self.pools.counters[slot] else "no_avatar_pattern"
        else:
            faulty = 2 * trail["dropped"] > trail["points"]
            reason = CADENCES[trail["cadence"]] or (
                "faulty_points" if faulty else "too_little_play"
            )
        return Summary(int(trail["points"]), int(trail["steps"]), int(trail["looks"]), reason)

    def pool(self, looks: Records, windows: Floats) -> Floats:
        """Add each look's window [looks, D], and return the pools after each [looks, SPANS, D]."""
        slots, before = looks["slot"], count_windows(looks) - 1
        order = np.argsort(slots, kind="stable")
        # A session that changes resolution pools afresh, so it counts as a second one here.
        starts = (np.diff(slots[order], prepend=-1) != 0) | (before[order] == 0)
        owners, firsts = np.empty(len(looks), np.int64), order[starts]
        owners[order] = np.cumsum(starts) - 1
        values = self.pools.read(slots[firsts]) * (before[firsts] > 0)[:, None, None]
        seen, _ = advance(values, before[firsts], owners, np.ones(len(looks), np.bool_), windows)
        last = np.diff(slots[firsts], append=-1) != 0
        self.pools.write(slots[firsts][last], values[last])
        return seen

    def _counts_agree(self, slot: int) -> bool:
        """A step that is due before the newest position would bring more looks than have room."""
        trail = self.trails[slot]
        return bool(
            are_counts(*(trail[name] for name in _COUNTS))
            and trail["dropped"] <= trail["points"]
            and trail["filled"] <= trail["steps"] < 2**32
            and 0 <= trail["cadence"] < len(CADENCES)
            and 0 <= trail["finest"] < len(STEP_MS)
            and -MAX_TIME <= trail["t"] <= trail["due"]
        )

    def _take_over(self, slot: int) -> None:
        """Another model's features mean nothing here: begin the trail afresh."""
        self.trails["filled"][slot] = self.trails["joined"][slot] = 0
