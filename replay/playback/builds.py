"""A simulated game update, after which honest play looks like none in the reference."""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from detector.generation.cheats.motion import straight
from detector.points import HUMAN, Recording
from replay.data import simulator

SEGMENT = "simulated-new-build"
TESTERS, PLAYERS = 10, 30
"""The drift guard needs six players to see a move. Exempt testers show it, and none is accused."""
_EVENTS, _SAMPLING_MS = 100, 30.0


def on_new_build(seed: int) -> Iterator[Recording]:
    """The testers, and then the players, of a build that reports each swipe as a straight line."""
    rngs = (np.random.default_rng([len(simulator.GAMES), seed, number]) for number in count())
    played = (simulator.play(HUMAN, _EVENTS, rng, period=_SAMPLING_MS) for rng in rngs)
    swiping = (strokes for strokes in played if strokes.counts.max() > 2)  # Taps do not change.
    for number, strokes in enumerate(islice(swiping, TESTERS + PLAYERS)):
        name, role = f"build-{seed}-{number}", "tester" if number < TESTERS else "player"
        rng = np.random.default_rng([seed, number])
        points = straight(strokes, rng, rng).points(typed=True)
        yield Recording(f"sim-{name}", f"sim-{role}-{name}", HUMAN, points)
