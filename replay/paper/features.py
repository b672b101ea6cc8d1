"""The paper's input: min-max scaled x, y and time gaps, by event or as one flat sequence."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detector.interface import Uploads
from detector.points import Points
from detector.touch.features.closing import OPEN_EVENTS, Events, close_events

LEAST_EVENTS = 20
EXCERPTS, EXCERPT_EVENTS, EVENT_STEPS, FLAT_STEPS = 4, 32, 12, 192
CHANNELS = 3
"""Time gap, x and y. The event's type follows them as one more column."""

Excerpts = NDArray[np.float16]
"""[..., EXCERPT_EVENTS, EVENT_STEPS, CHANNELS + 1], or flat: [..., FLAT_STEPS, CHANNELS + 1]."""


@dataclass(frozen=True)
class Trajectories:
    """`EXCERPTS` excerpts of each session, and how many events it has in all."""

    excerpts: Excerpts
    events: NDArray[np.int64]

    @property
    def judged(self) -> Excerpts:
        return self.excerpts[self.events >= LEAST_EVENTS]


def events_of(points: Points) -> Events:
    return close_events(np.zeros(1, OPEN_EVENTS), Uploads.of([points]))


def describe(sessions: Iterable[Points], *, flat: bool) -> Trajectories:
    steps = (FLAT_STEPS,) if flat else (EXCERPT_EVENTS, EVENT_STEPS)
    blank = np.zeros((EXCERPTS, *steps, CHANNELS + 1), np.float16)
    excerpts, counts = [], []
    for events in map(events_of, sessions):
        excerpts.append(_excerpts(events, flat) if len(events.table) else blank)
        counts.append(len(events.table))
    stacked = np.array(excerpts, np.float16).reshape(-1, *blank.shape)
    return Trajectories(stacked, np.array(counts, np.int64))


def _excerpts(events: Events, flat: bool) -> Excerpts:
    """Excerpts are spread evenly over the session, and the points kept over their event."""
    count = len(events.table)
    firsts = np.linspace(0, max(count - EXCERPT_EVENTS, 0), EXCERPTS).astype(int)
    table = events.table[(firsts[:, None] + np.arange(EXCERPT_EVENTS)) % count][..., None]
    places = np.rint(np.linspace(0, 1, EVENT_STEPS) * (table["count"] - 1)).astype(int)
    steps = events.paths[table["start"] + places].astype(np.float64)
    durations = steps[..., -1, 0].copy()
    steps[..., 0] -= events.paths[table["start"] + np.maximum(places - 1, 0), 0]
    types = np.broadcast_to(table["type"], places.shape)[..., None]
    if flat:
        starts = table["t"][..., 0]
        steps[:, 1:, 0, 0] = np.maximum(starts[:, 1:] - (starts + durations)[:, :-1], 0)
        steps[..., 1] += table["x"]
        steps[..., 2] += table["y"]
        distinct = (np.diff(places, prepend=-1) > 0).reshape(EXCERPTS, -1)
        rows = np.array([np.resize(np.flatnonzero(row), FLAT_STEPS) for row in distinct])
        kept = np.arange(EXCERPTS)[:, None], *np.divmod(rows, EVENT_STEPS)
        steps, types = steps[kept], types[kept]
    return np.concatenate([_min_max(steps), types], axis=-1).astype(np.float16)


def _min_max(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale [..., steps, channels] along its steps. The paper's 0/0 is taken as 0."""
    raised = steps - steps.min(-2, keepdims=True)
    scaled: NDArray[np.float64] = raised / np.maximum(raised.max(-2, keepdims=True), 1e-9)
    return scaled
