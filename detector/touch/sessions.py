"""The state of live touch sessions, in slots of bounded size."""

import struct

import numpy as np

from detector.core.slots import Slots
from detector.core.strings import Strings
from detector.interface import Summary
from detector.recording.log import STROKE
from detector.recording.strokes import RECENT_STROKES
from detector.touch.features.closing import MAX_POINTERS, OPEN_EVENTS, new_paths
from detector.touch.features.excerpts import STEP
from detector.touch.features.filling import RECENT_EVENTS, WINDOW, new_measures
from detector.touch.features.shapes import MISSING, WIDTH
from detector.touch.features.units import UNITS

_RING_BYTES = 2 * WINDOW * WIDTH


class TouchSessions(Slots):
    """`paths` holds the points of each session's open events. The pools count their windows."""

    def __init__(self, model: str, dimensions: int) -> None:
        self.open_events = np.zeros(0, OPEN_EVENTS)
        self.recent_events = np.zeros(0, RECENT_EVENTS)
        self.recent_strokes = np.zeros(0, RECENT_STROKES)
        self.paths, self.trails, self.logs = new_paths(), Strings(STEP), Strings(STROKE)
        self.measures = new_measures()
        arrays = (self.open_events, self.recent_events, self.recent_strokes)
        strings = (self.paths, self.trails, self.logs, self.measures)
        super().__init__(model, dimensions, arrays, strings)

    def summary(self, slot: int) -> Summary:
        points, recent = self.open_events[slot], self.recent_events[slot]
        faulty = 2 * points["dropped"] > points["points"] or recent["repeats"] > recent["events"]
        reason = UNITS[recent["unit"]] or ("faulty_points" if faulty else "too_few_events")
        looks = int(recent["looks"])
        return Summary(
            int(points["points"]), int(recent["events"]), looks, None if looks else reason
        )

    def _split_format_1(self, data: bytes) -> tuple[list[bytes], bytes, bytes]:
        """It had no log of strokes, did not count fingers, and kept measures in a ring."""
        sizes = (8, *struct.unpack_from("<2I", data), OPEN_EVENTS.itemsize, RECENT_EVENTS.itemsize)
        parts = np.split(np.frombuffer(bytearray(data), np.uint8), np.cumsum([*sizes, _RING_BYTES]))
        _, paths, trail, opened, recent, ring, pools = parts
        opened.view(OPEN_EVENTS)["fingers"] = MAX_POINTERS
        events = recent.view(RECENT_EVENTS)
        count = int(events["events"][0])
        rows = np.roll(ring.view(np.int16).reshape(WINDOW, WIDTH), -count, 0)
        rows = rows[WINDOW - min(count, WINDOW) :]
        measured = rows[:, 0] != MISSING
        events["measured"] = (1 << np.flatnonzero(measured[::-1])).sum()
        records = b"".join([opened.tobytes(), recent.tobytes(), bytes(RECENT_STROKES.itemsize)])
        strings = [paths.tobytes(), trail.tobytes(), b"", rows[measured].tobytes()]
        return strings, records, pools.tobytes()
