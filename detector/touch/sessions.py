"""The state of live touch sessions, in slots of bounded size."""

import numpy as np

from detector.core.slots import Slots
from detector.core.strings import Strings
from detector.interface import Summary
from detector.recording.log import STROKE
from detector.recording.strokes import RECENT_STROKES
from detector.touch.features.closing import MAX_POINTERS, OPEN_EVENTS, new_paths
from detector.touch.features.excerpts import STEP
from detector.touch.features.filling import RECENT_EVENTS
from detector.touch.features.units import UNITS


class TouchSessions(Slots):
    """`paths` holds the points of each session's open events. The pools count their windows."""

    FORMAT_1 = (2, 2)

    def __init__(self, model: str, dimensions: int) -> None:
        self.open_events = np.zeros(0, OPEN_EVENTS)
        self.recent_events = np.zeros(0, RECENT_EVENTS)
        self.recent_strokes = np.zeros(0, RECENT_STROKES)
        self.paths, self.trails, self.logs = new_paths(), Strings(STEP), Strings(STROKE)
        arrays = (self.open_events, self.recent_events, self.recent_strokes)
        super().__init__(model, dimensions, arrays, (self.paths, self.trails, self.logs))

    def load(self, state: bytes) -> int:
        slot = super().load(state)
        if not (known := self.open_events[slot])["fingers"]:  # Format 1 did not count them.
            known["fingers"] = MAX_POINTERS * bool(known["points"])
        return slot

    def summary(self, slot: int) -> Summary:
        points, recent = self.open_events[slot], self.recent_events[slot]
        faulty = 2 * points["dropped"] > points["points"] or recent["repeats"] > recent["events"]
        reason = UNITS[recent["unit"]] or ("faulty_points" if faulty else "too_few_events")
        looks = int(recent["looks"])
        return Summary(
            int(points["points"]), int(recent["events"]), looks, None if looks else reason
        )
