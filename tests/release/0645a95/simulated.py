"""The simulated play behind the fixtures. It runs only on commit 0645a95."""

# isort: skip_file

import zlib

import numpy as np

from detector.points import HUMAN, Action, Recording
from replay.avatar.simulator import play as move
from replay.simulator import play as touch
from streams.lanes import Lane

SESSIONS = {
    Lane.TOUCHES: {
        "open-human": HUMAN,
        "open-typed": HUMAN,
        "open-early": "path-bot",
        "open-alerted": "path-bot",
        "open-marked": "path-bot",
        **{f"human-{number}": HUMAN for number in range(5)},
        "path-bot": "path-bot",
        "recoil-script": "recoil-script",
        "auto-clicker": "auto-clicker",
        "exempt": "path-bot",
    },
    Lane.POSITIONS: {
        "open-human": HUMAN,
        "open-early": "waypoint_bot",
        "open-alerted": "waypoint_bot",
        "open-marked": "waypoint_bot",
        **{f"human-{number}": HUMAN for number in range(3)},
        "waypoint_bot": "waypoint_bot",
        "patrol_bot": "patrol_bot",
    },
}
"""The label of each session that the tests go on with."""


def recording(lane, name, label, length):
    """A session of `length` events or seconds. Its name is its seed."""
    rng = np.random.default_rng(zlib.crc32(f"{lane}/{name}".encode()))
    if lane is Lane.TOUCHES:
        points = touch(label, length, rng).points(typed=name == "open-typed")
    else:
        points = move(label, length, rng, tick_ms=100)
        for axis in "xyz":  # Quake's resolution, which also keeps the files small.
            points[axis] = np.round(8 * points[axis]) / 8
    points["t"] += 1_619_000_000_000
    return Recording(name, f"player-{name}", label, points)


def several(lane, name, label, count, length):
    return [recording(lane, f"{name}-{number}", label, length) for number in range(count)]


def sessions(lane):
    return [recording(lane, name, label, 110) for name, label in SESSIONS[lane].items()]


def cut(points, share):
    """How many points make this share of a session. Touches are cut inside a stroke."""
    start = int(share * len(points))
    moves = np.flatnonzero(points["action"][start:] == Action.MOVE)
    return start + (int(moves[0]) + 1 if len(moves) else 0)
