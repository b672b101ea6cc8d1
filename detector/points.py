"""Touch points and avatar positions as arrays, and recorded sessions of them."""

import hashlib
import zlib
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

HUMAN = "human"
"""The label of honest play. Every other label names a pattern."""


class Action(IntEnum):
    NONE = 0
    DOWN = 1
    MOVE = 2
    UP = 3
    CANCEL = 4


class EventType(IntEnum):
    NONE = 0
    CLICK = 1
    DOWN_UP = 2
    DOWN_CLICK_UP = 3
    DRAG = 4
    DRAG_CLICK = 5


ACTIONS = {action.name.lower(): action for action in Action if action}
EVENT_TYPES = {kind.name.lower().replace("_", "-"): kind for kind in EventType if kind}

POINT = np.dtype(
    [
        *[(name, "f8") for name in ("t", "x", "y")],
        ("pointer", "i8"),
        ("z", "f4"),
        ("action", "u1"),
        ("type", "u1"),
    ],
    align=True,
)
"""`t` is in milliseconds. A missing number is NaN; the detector drops and counts that point.

A touch has an action or a type, and `z` 0. A position has neither, and its `pointer` is its map.
"""

OPAQUE_POINT = np.dtype((np.void, POINT.itemsize))
"""NumPy copies points many times faster when it does not see their fields."""

Points = NDArray[np.void]
"""A one-dimensional array of `POINT`, in the order of arrival."""


def are_positions(points: Points) -> bool:
    return bool(len(points)) and not (points["action"].any() or points["type"].any())


def map_code(name: str | None) -> int:
    """What stands for a map in `pointer`; 0 where none is named."""
    return zlib.crc32(name.encode(errors="replace")) if name else 0


def player_key(player: str) -> str:
    """A short hash, by which a model file remembers whom it was trained on."""
    return hashlib.sha256(player.encode(errors="replace")).hexdigest()[:10]


@dataclass(frozen=True)
class Recording:
    """One whole session. `label` is None where nobody has said what it is."""

    session: str
    player: str
    label: str | None
    points: Points
    device: str | None = None
