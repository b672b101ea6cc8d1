"""The rule-based baseline: a histogram of turning angles, and the nearest centroid."""

from collections.abc import Sequence

import numpy as np

from detector.generation.strokes import Indices, Reals
from detector.points import Points
from detector.touch.features.closing import Events
from replay.paper.classifier import Classifier
from replay.paper.features import events_of

_BINS = 18


class Angles:
    name = "angles"

    def read(self, sessions: Sequence[Points]) -> Classifier:
        histograms, counts = np.zeros((len(sessions), _BINS)), np.zeros(len(sessions), np.int64)
        for row, events in enumerate(map(events_of, sessions)):
            histograms[row], counts[row] = _histogram(events), len(events.table)

        def decide(examples: Indices, humans: Indices, tests: Indices) -> Reals:
            to_cheats, to_humans = (
                np.linalg.norm(histograms[tests] - histograms[group].mean(0), axis=1)
                for group in (examples, humans)
            )
            return np.asarray(to_humans - to_cheats)

        return Classifier(counts, decide)


def _histogram(events: Events) -> Reals:
    """The path runs on from each event to the next, so that taps have angles too."""
    table, counts = events.table, events.table["count"]
    rows = np.arange(counts.sum()) + np.repeat(table["start"] - np.cumsum(counts) + counts, counts)
    origins = np.repeat(table["x"] + 1j * table["y"], counts)
    moves = np.diff(origins + events.paths[rows, 1] + 1j * events.paths[rows, 2])
    moves = moves[moves != 0]
    turns = np.abs(np.angle(moves[1:] * moves[:-1].conj()))
    shares: Reals = np.histogram(turns, _BINS, (0, np.pi))[0] / max(len(turns), 1)
    return shares
