"""The state of live touch sessions, in slots of bounded size."""

import struct

import numpy as np

from detector.core.slots import Slots, are_counts
from detector.core.strings import Strings
from detector.interface import Summary
from detector.points import EventType
from detector.recording.log import CAPACITY, STROKE
from detector.recording.strokes import RECENT_STROKES
from detector.touch.features.closing import MAX_OPEN_POINTS, MAX_POINTERS, OPEN_EVENTS, new_paths
from detector.touch.features.excerpts import STEP
from detector.touch.features.faults import MAX_COORDINATE
from detector.touch.features.filling import HISTORY, RECENT_EVENTS, TRAIL, WINDOW, new_measures
from detector.touch.features.shapes import MISSING, OUTLINE, WIDTH
from detector.touch.features.units import UNITS

_OLD_WIDTH = WIDTH - OUTLINE
"""That of an event's measures in formats 1 and 2, which had no outline."""
_RING_BYTES = 2 * WINDOW * _OLD_WIDTH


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

    def _counts_agree(self, slot: int) -> bool:
        strokes = self.recent_strokes["count"].item(slot)
        return (
            are_counts(strokes)
            and self.logs.spans["size"][slot] == min(strokes, CAPACITY)
            and self._open_events_agree(slot)
            and self._recent_events_agree(slot)
            and self._places_are_numbers(slot)
        )

    def _places_are_numbers(self, slot: int) -> bool:
        """Kernels count an event as missing if its place or its length is NaN."""
        pointers, recent = self.open_events["pointers"][slot], self.recent_events[slot]
        rows = np.frombuffer(self.paths[slot], self.paths.items.dtype)
        places = [
            pointers["x0"],
            pointers["y0"],
            pointers["x"],
            pointers["y"],
            rows["x"],
            rows["y"],
        ]
        places += [recent["origin"], recent["extents"][:, 1:3].ravel()]
        return bool(np.abs(np.concatenate(places)).max() <= 2 * MAX_COORDINATE)

    def _open_events_agree(self, slot: int) -> bool:
        """Each open point belongs to a finger in use, which has counted it."""
        state = self.open_events[slot]
        owners = np.frombuffer(self.paths[slot], self.paths.items.dtype)["finger"].tolist()
        counts, fingers = state["pointers"]["count"].tolist(), state["fingers"]
        return bool(
            are_counts(state["dropped"], state["points"], state["uploads"])
            and state["dropped"] <= state["points"]
            and 0 <= fingers <= MAX_POINTERS
            and state["fill"] == len(owners) == sum(counts[:fingers]) <= MAX_OPEN_POINTS
            and counts == [owners.count(finger) for finger in range(MAX_POINTERS)]
            and max(state["pointers"]["type"].tolist()) < len(EventType)
        )

    def _recent_events_agree(self, slot: int) -> bool:
        """The trail has a step for each point but the first of each of the latest events."""
        state = self.recent_events[slot]
        events, kinds = int(state["events"]), state["kinds"]
        counts = kinds[:, -1].tolist()
        trail = sum(counts[each % HISTORY] - 1 for each in range(max(events - TRAIL, 0), events))
        measured = int(state["measured"]) % 2**WINDOW
        return bool(
            are_counts(events, state["steps"], state["repeats"], state["looks"])
            and 0 <= self.pools.counters[slot] <= state["looks"] < 2**32
            and state["unit"] < len(UNITS)
            and max(kinds[:, 0].tolist()) < len(EventType)
            and 0 not in counts[:events]
            and self.trails.spans["size"][slot] == state["trail"] == trail <= state["steps"]
            and self.measures.spans["size"][slot] == measured.bit_count()
        )

    def _from_format_2(self, data: memoryview) -> memoryview:
        """The measures are its last string."""
        count, *others, size = self._lengths.unpack_from(data)
        start = self._lengths.size + sum(others)
        rows = np.frombuffer(data[start : start + size], np.int16).reshape(-1, _OLD_WIDTH)
        wider = np.pad(rows, ((0, 0), (0, OUTLINE)), constant_values=MISSING).tobytes()
        lengths = self._lengths.pack(count, *others, len(wider))
        return memoryview(lengths + data[self._lengths.size : start] + wider + data[start + size :])

    def _split_format_1(self, data: bytes) -> tuple[list[bytes], bytes, bytes]:
        """It had no log of strokes, did not count fingers, and kept measures in a ring."""
        sizes = (8, *struct.unpack_from("<2I", data), OPEN_EVENTS.itemsize, RECENT_EVENTS.itemsize)
        parts = np.split(np.frombuffer(bytearray(data), np.uint8), np.cumsum([*sizes, _RING_BYTES]))
        _, paths, trail, opened, recent, ring, pools = parts
        opened.view(OPEN_EVENTS)["fingers"] = MAX_POINTERS
        events = recent.view(RECENT_EVENTS)
        count = int(events["events"][0])
        rows = np.roll(ring.view(np.int16).reshape(WINDOW, _OLD_WIDTH), -count, 0)
        rows = rows[WINDOW - min(count, WINDOW) :]
        measured = rows[:, 0] != MISSING
        events["measured"] = (1 << np.flatnonzero(measured[::-1])).sum()
        records = b"".join([opened.tobytes(), recent.tobytes(), bytes(RECENT_STROKES.itemsize)])
        strings = [paths.tobytes(), trail.tobytes(), b"", rows[measured].tobytes()]
        return strings, records, pools.tobytes()
