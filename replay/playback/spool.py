"""Sessions kept in a temporary file, so that a data set is read once and never held whole."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from io import SEEK_END
from typing import IO

import numpy as np

from detector.points import POINT, Points, Recording
from streams.lanes import Lane, lane_of


@dataclass(frozen=True, slots=True)
class Entry:
    """A spooled session of `size` points."""

    session: str
    player: str
    label: str | None
    size: int
    file: IO[bytes] = field(repr=False)
    offset: int
    device: str | None = None
    segment: str | None = None
    """It is sent in place of the replay's own."""

    @property
    def lane(self) -> Lane:
        return lane_of(self.points())

    def points(self) -> Points:
        self.file.seek(self.offset)
        return np.frombuffer(bytearray(self.file.read(self.size * POINT.itemsize)), POINT)

    def recording(self) -> Recording:
        return Recording(self.session, self.player, self.label, self.points(), self.device)


def spool(recordings: Iterable[Recording], file: IO[bytes]) -> list[Entry]:
    """Append sessions to a file. Their entries can be read for as long as it is open."""
    entries = []
    for each in recordings:
        offset = file.seek(0, SEEK_END)
        file.write(each.points.tobytes())
        names = each.session, each.player, each.label
        entries.append(Entry(*names, len(each.points), file, offset, each.device))
    return entries
