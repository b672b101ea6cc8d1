"""`tapwatch export`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from detector.errors import TapwatchError
from streams.commands.common import say
from streams.commands.options import Flag, Players, Segment, Sessions, Since, Until
from streams.commands.search import warn_if_stale
from streams.history.conditions import Where
from streams.history.export import write_points, write_sessions
from streams.history.queries import History
from streams.indexer.access import open_history
from streams.lanes import Lane
from streams.settings import Connection


def export(
    output: Path,
    *,
    since: Since = None,
    until: Until = None,
    player: Players = None,
    session: Sessions = None,
    segment: Segment = None,
    lane: Lane | None = None,
    summaries: Flag = False,
    connection: Connection | None = None,
) -> None:
    """Write past sessions as a Parquet table of points, which `replay` and `patterns add` read.

    The history keeps an excerpt of each session: its last events.

    Parameters
    ----------
    output
        The file to write. Only its owner can read it.
    lane
        A table of points holds one lane, so this is needed if both have sessions.
    summaries
        Write one row for each session, with its counts and its highest score, and no points.
    """
    where = Where(lane=lane, since=since, until=until, segment=segment)
    where = replace(where, players=player or None, sessions=session or None)
    with open_history(connection or Connection()) as history:
        if history.database.file and output.exists() and output.samefile(history.database.file):
            raise TapwatchError(f"{output}: this is the database itself")
        if not (summaries or lane):
            where = replace(where, lane=_only_lane(history, where))
        with _replacing(output) as file:
            count = (write_sessions if summaries else write_points)(history, where, file)
        say(f"Wrote {output}. Sessions in it: {count:,}.")
        if not summaries and (empty := history.count(where) - count) > 0:
            say(f"Sessions with no points to write, which --summaries lists too: {empty:,}.")
        warn_if_stale(history)


def _only_lane(history: History, where: Where) -> Lane:
    lanes = [lane for lane in Lane if history.sessions(replace(where, lane=lane), limit=1)]
    if len(lanes) > 1:
        raise TapwatchError("a table of points holds touches or positions; choose with --lane")
    return lanes[0] if lanes else Lane.TOUCHES


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """An earlier file stays until the new one is whole."""
    try:
        if path.exists() and not path.is_file():
            raise TapwatchError(f"{path}: give the name of a file")
        with TemporaryDirectory(prefix=".tapwatch-", dir=(path := path.resolve()).parent) as folder:
            draft = Path(folder, "export")
            with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                yield file
            draft.replace(path)
    except OSError as error:
        raise TapwatchError(f"{path}: cannot be written: {error.strerror or error}") from None
