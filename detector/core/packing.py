"""Packing a sketch's excerpt. It is apart from `unpack_excerpt`, whose users need no compiler."""

import math
from typing import Any

import numpy as np
from cramjam import zstd

from detector.core.kernels import kernel
from detector.core.sketches import EXCERPT, FORMAT, PLANES, TICKS_A_MS
from detector.points import OPAQUE_POINT, POINT, Action, Points

MOST_POINTS = 1000
"""An excerpt with more keeps only some of its moves."""
_FURTHEST = 2.0**61


def pack_excerpt(points: Points) -> bytes:
    """About three bytes a point. Whole pixels and milliseconds stay exact."""
    if not len(points):
        return b""
    kept = np.ones(len(points), np.bool_)
    if len(points) > MOST_POINTS:
        moves = np.flatnonzero(points["action"] == Action.MOVE)
        kept[moves], kept[moves[:: -(-len(points) // MOST_POINTS)]] = False, True
    points = points.view(OPAQUE_POINT)[kept].view(POINT)
    planes = np.empty((PLANES, len(points)), np.uint8)
    unit, (t, x, y, _, z, _, _) = _fill_planes(points, planes), points.item(0)
    return EXCERPT.pack(FORMAT, len(points), t, x, y, z, unit) + zstd.compress(planes.tobytes(), 1)


@kernel
def _fill_planes(points: Any, planes: Any) -> float:
    """Write each field's steps, zigzag-encoded, a plane a byte. Returns the unit of places."""
    first, whole, reach = points[0], True, 0.0
    for point in points:
        for offset in (point.x - first.x, point.y - first.y, np.float64(point.z - first.z)):
            whole, reach = whole and offset == np.rint(offset), max(reach, abs(offset))
    unit = 1.0 if whole and reach < 2**24 else math.ldexp(1.0, math.frexp(reach)[1] - 14)
    before = (0, 0, 0, 0, 0)
    for i in range(len(points)):
        point = points[i]
        now = (
            _rounded((point.t - first.t) * TICKS_A_MS),
            _rounded((point.x - first.x) / unit),
            _rounded((point.y - first.y) / unit),
            _rounded((point.z - first.z) / unit),
            point.pointer,
        )
        for field in range(len(now)):
            step = now[field] - before[field]
            for byte in range(8):
                planes[8 * field + byte, i] = (step << 1 ^ step >> 63) >> 8 * byte
        planes[PLANES - 1, i], before = point.action * 8 + point.type, now
    return unit


@kernel
def _rounded(number: float) -> int:
    return int(max(min(np.rint(number), _FURTHEST), -_FURTHEST))
