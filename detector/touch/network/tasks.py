"""What training learns from: games, each with its humans and its cheats."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detector.core.pooling import Integers
from detector.touch.features.windows import Windows

HUMANS, FAMILIES, MEMBERS, RUN = 48, 9, 5, 3
"""A task's human sessions, its families, each one's sessions, and each session's windows."""
ODD_HUMANS = 12
"""The last humans of a task have clients or habits that its other players lack."""


@dataclass(frozen=True)
class Task:
    """One game: `HUMANS` human sessions, then `MEMBERS` sessions of each family."""

    windows: Windows
    """`RUN` of them for each session."""
    judged: NDArray[np.bool_]
    """[sessions]: false where the session was too short, and its windows are filler."""
    players: Integers
    """[HUMANS]"""
    patterns: Integers
    """[FAMILIES]: the number of the shipped pattern that should name the family, or -1."""
    by_hand: NDArray[np.bool_]
    """[FAMILIES]: a person still chooses when and where to touch, so it is no macro."""
    traits: NDArray[np.bool_]
    """[FAMILIES, traits]: those that the family alters."""
