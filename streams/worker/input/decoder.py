"""Fetched records to arrays. A kernel scans the ordinary ones, and the rest are parsed singly."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.points import OPAQUE_POINT, POINT, Points
from streams.kafka.columns import Record, Records
from streams.lanes import Lane
from streams.messages import Message
from streams.worker.input.lexer import UNREAD
from streams.worker.input.parser import RejectError, parse, points_in, to_array
from streams.worker.input.scanner import LEAST_POINT_BYTES, scan_touches

_PARSED_AT_ONCE = 256
"""So few messages that their objects become arrays while they are still in the CPU's cache."""


class Reject(NamedTuple):
    record: Record
    length: int
    """Of its whole value."""
    reason: str
    detail: str


@dataclass
class Decoded:
    """Message `i` came in `records[i]`, and owns the next `counts[i]` points."""

    lane: Lane
    records: Records
    counts: NDArray[np.int64]
    ends: NDArray[np.bool_]
    labels: NDArray[np.int64]
    """A digest of the player, the segment and the device that each names, or 0 for none."""
    points: Points
    rejects: list[Reject] = field(default_factory=list)

    def parse(self, record: Record) -> Message:
        return parse(record.key, record.value, self.lane)


def decode(records: Records, lane: Lane) -> Decoded:
    decoded = scan(records, lane)
    if len(unread := np.flatnonzero(decoded.counts == UNREAD)):
        _complete(decoded, unread)
    return decoded


def scan(records: Records, lane: Lane) -> Decoded:
    """Positions come from a server, in uploads, and are all left `UNREAD`."""
    counts, labels = np.full(len(records), UNREAD), np.zeros(len(records), np.int64)
    ends, points = np.zeros(len(records), np.bool_), np.empty(0, POINT)
    if lane is Lane.TOUCHES:
        size = int(records.table["value_size"].sum()) + len(records)
        points = np.empty(size // LEAST_POINT_BYTES + 2, POINT)
        out = (counts, ends, labels, np.empty(1, np.int64))
        points = points[: scan_touches(records.octets, records.table, points, *out)]
    return Decoded(lane, records, counts, ends, labels, points)


def _complete(decoded: Decoded, unread: NDArray[np.int64]) -> None:
    """Put the points of the unread messages in their places, and take out the rejects."""
    scanned = decoded.counts != UNREAD
    pieces = np.split(unread, range(_PARSED_AT_ONCE, len(unread), _PARSED_AT_ONCE))
    parsed = np.concatenate([_parse_some(decoded, rows) for rows in pieces], dtype=POINT)
    if decoded.rejects:
        kept = decoded.counts != UNREAD
        decoded.records, decoded.counts = decoded.records[kept], decoded.counts[kept]
        decoded.ends, decoded.labels = decoded.ends[kept], decoded.labels[kept]
        scanned = scanned[kept]
    if not len(decoded.points):
        decoded.points = parsed
    elif len(parsed):
        places = np.cumsum(decoded.counts * scanned)[~scanned].repeat(decoded.counts[~scanned])
        opaque = (decoded.points.view(OPAQUE_POINT), places, parsed.view(OPAQUE_POINT))
        decoded.points = np.insert(*opaque).view(POINT)


def _parse_some(decoded: Decoded, rows: NDArray[np.int64]) -> Points:
    points: list[Any] = []
    facts, lengths = [], decoded.records.lengths
    for record in decoded.records[rows]:
        try:
            message = parse(record.key, record.value, decoded.lane)
        except RejectError as error:
            length = lengths.get(record.offset, len(record.value or b""))
            decoded.rejects.append(Reject(record, length, error.reason, error.detail))
            facts.append((UNREAD, False, 0))
            continue
        points += (own := points_in(message))
        # Python gives some integers one hash, so the names go in as text.
        named = (message.player, message.segment, message.device)
        labels = 0 if named == (None, None, None) else hash(repr(named)) | 1
        facts.append((len(own), bool(message.end), labels))
    decoded.counts[rows], decoded.ends[rows], decoded.labels[rows] = zip(*facts, strict=True)
    return to_array(points, decoded.lane)
