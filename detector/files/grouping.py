"""Turns rows in file order into whole sessions, by a counting sort through temporary files."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from numpy.typing import NDArray

from detector.errors import TapwatchError
from detector.files import words
from detector.files.numeric import NumberReader
from detector.files.rows import PER_SESSION, Rows, keyword, quote
from detector.points import ACTIONS, EVENT_TYPES, POINT, Points, Recording, map_code

MAX_SESSION_POINTS = 20_000_000
"""This is two days of unbroken play at 120 Hz."""

_ROW = np.dtype([("session", "i8"), ("point", POINT)])
_CHUNK_ROWS = 1 << 18
_TOTALS = ("total", "totals", "grand total", "sum")


def group_by_session(path: Path, batches: Iterable[Rows]) -> Iterator[Recording]:
    """Yield each session with its rows in file order, however the sessions are interleaved."""
    numbers, sessions = NumberReader(), _Sessions()
    with TemporaryFile() as in_file_order, TemporaryFile() as by_session:
        for rows in batches:
            spooled = np.zeros(len(rows.lines), _ROW)
            fill_points(spooled["point"], rows, numbers)
            spooled["session"] = sessions.add(rows)
            in_file_order.write(spooled.data)
        if not (ids := list(sessions.numbers)):
            raise TapwatchError(f"{path}: the file holds no points")
        last = spooled["session"][-1]
        if sessions.counts[last] == 1 and keyword(ids[last]) in _TOTALS:
            raise rows.cell_error(len(spooled) - 1, "session", "a row of totals; remove it")
        _sort(in_file_order, by_session, sessions.counts)
        for number, session in enumerate(ids):
            points = np.empty(sessions.counts[number], POINT)
            by_session.readinto(points.view(np.uint8).data)
            player, label, device = (sessions.names[column].get(number) for column in PER_SESSION)
            yield Recording(session, player or session, label, points, device)


def fill_points(points: Points, rows: Rows, numbers: NumberReader) -> None:
    with np.errstate(over="ignore"):  # A height past float32 becomes infinite, and so missing.
        for column, values in numbers.read(rows).items():
            points[column] = values
    if "z" in rows.columns:
        points["pointer"] = words.read(rows, "map", lambda cell: map_code(keyword(cell)))
        return
    points["pointer"] = words.read(rows, "pointer", words.pointer)
    points["action"] = words.read(rows, "action", partial(words.choice, ACTIONS))
    points["type"] = words.read(rows, "type", partial(words.choice, EVENT_TYPES))
    if len(bare := np.flatnonzero((points["action"] == 0) & (points["type"] == 0))):
        raise rows.error(bare[0], "the row has neither an action nor a type")


def _sort(source: IO[bytes], target: IO[bytes], counts: NDArray[np.int64]) -> None:
    source.seek(0)
    output = np.memmap(target, POINT, "w+", shape=(int(counts.sum()),))
    free = np.cumsum(counts) - counts
    while len(chunk := np.frombuffer(source.read(_CHUNK_ROWS * _ROW.itemsize), _ROW)):
        order = np.argsort(chunk["session"], kind="stable")
        sessions = chunk["session"][order]
        rank = np.arange(len(chunk)) - np.searchsorted(sessions, sessions)
        output[free[sessions] + rank] = chunk["point"][order]
        free += np.bincount(sessions, minlength=len(free))
    target.seek(0)


class _Sessions:
    """Numbers a file's sessions from 0, and keeps each one's count of points and its names."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.counts = np.zeros(0, np.int64)
        self.names: dict[str, dict[int, str]] = {column: {} for column in PER_SESSION}

    def add(self, rows: Rows) -> NDArray[np.int64]:
        """Take note of a batch, and return each row's session number."""
        sessions = words.read(rows, "session", self._number)
        if len(unnamed := np.flatnonzero(sessions < 0)):
            raise rows.error(unnamed[0], "the row has no session")
        for column in PER_SESSION:
            if column in rows.columns:
                self._add_names(rows, column, sessions)
        counts = np.bincount(sessions, minlength=len(self.numbers))
        counts[: len(self.counts)] += self.counts
        self.counts = counts
        if len(over := np.flatnonzero(counts[sessions] > MAX_SESSION_POINTS)):
            cause = f"a session of over {MAX_SESSION_POINTS:,} points; split it"
            raise rows.cell_error(over[-1], "session", cause)
        return sessions

    def _number(self, cell: str) -> int:
        name = words.name(cell)
        return self.numbers.setdefault(name, len(self.numbers)) if name else -1

    def _add_names(self, rows: Rows, column: str, sessions: NDArray[np.int64]) -> None:
        """Any row may give its session's name, so each distinct pair of the two is looked at."""
        parse, seen = words.label if column == "label" else words.name, dict[str, int]()
        codes = words.read(rows, column, lambda cell: seen.setdefault(parse(cell), len(seen)))
        names, known = list(seen), self.names[column]
        at = np.sort(np.unique(sessions * len(names) + codes, return_index=True)[1])
        for row, session, code in zip(at, sessions[at].tolist(), codes[at].tolist(), strict=True):
            if names[code] and (earlier := known.setdefault(session, names[code])) != names[code]:
                cause = f"but earlier rows of its session say {quote(earlier)}; a session has one"
                raise rows.cell_error(row, column, cause)
