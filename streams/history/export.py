"""Past sessions as Parquet: a table of their excerpts' points, or one row for each session."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from detector.files.rows import NUMERIC
from detector.points import ACTIONS, EVENT_TYPES, POINT, Points
from streams.history.conditions import Where
from streams.history.database import chunks
from streams.history.queries import History, StoredSession
from streams.lanes import Lane

_AT_ONCE = 500
_TIME = pa.timestamp("ms", "UTC")
_FACTS = pa.schema(
    {
        **dict.fromkeys(("session", "player", "device", "segment", "lane"), pa.string()),
        **dict.fromkeys(("started", "time"), _TIME),
        "ended": pa.bool_(),
        **dict.fromkeys(("points", "events"), pa.int64()),
        **dict.fromkeys(("unjudged", "model", "pattern"), pa.string()),
        **dict.fromkeys(("score", "threshold"), pa.float64()),
        "alerted": pa.list_(pa.string()),
    }
)
_NAMES = ("session", "player", "device", "segment")


def write_sessions(history: History, where: Where, file: BinaryIO) -> int:
    """Write one row for each session, and say how many."""
    count = 0
    with parquet.ParquetWriter(file, _FACTS, compression="zstd") as writer:
        for page in history.pages(where):
            writer.write_table(_facts(page))
            count += len(page)
    return count


def write_points(history: History, where: Where, file: BinaryIO) -> int:
    """Write one lane's excerpts as a table that Tapwatch can read, and count their sessions."""
    count, lane = 0, where.lane or Lane.TOUCHES
    schema = _points(_facts([]), [], lane).schema
    # Text is repeated by its number, and reads back as plain text. Coordinates seldom repeat.
    repeating = [name for name in schema.names if name not in NUMERIC]
    options = {"compression": "zstd", "use_dictionary": repeating, "store_schema": False}
    with parquet.ParquetWriter(file, schema, **options) as writer:
        for facts, excerpts in _excerpts(history, where):
            writer.write_table(_points(facts, excerpts, lane))
            count += sum(len(each) > 0 for each in excerpts)
    return count


def _excerpts(history: History, where: Where) -> Iterator[tuple[pa.Table, list[Points]]]:
    """A file's sessions need distinct ids, so the earlier uses of one are numbered."""
    uses: dict[str, int] = {}
    for page in history.pages(where):
        for some in chunks(page, _AT_ONCE):
            names = []
            for each in some:
                uses[each.session] = use = uses.get(each.session, 0) + 1
                names.append(each.session if use == 1 else f"{each.session}#{use}")
            facts = _facts(some).set_column(0, "session", pa.array(names))
            yield facts, [sketch.points() for sketch in history.sketches(some)]


def _facts(sessions: Sequence[StoredSession]) -> pa.Table:
    columns = {name: [getattr(each, name) for each in sessions] for name in _FACTS.names}
    return pa.table(columns, _FACTS)


def _points(facts: pa.Table, excerpts: Sequence[Points], lane: Lane) -> pa.Table:
    points = np.concatenate([np.empty(0, POINT), *excerpts], dtype=POINT)
    owners = np.repeat(np.arange(len(excerpts)), np.array(list(map(len, excerpts)), np.int64))
    columns = {axis: pa.array(points[axis]) for axis in "txy"}
    if lane is Lane.POSITIONS:  # A map's name is lost, so its code names it.
        columns |= {"z": pa.array(points["z"]), "map": pa.array(points["pointer"])}
    else:
        columns["pointer"] = pa.array(points["pointer"])
        for name, words in (("action", ACTIONS), ("type", EVENT_TYPES)):
            by_code = {int(code): word for word, code in words.items()}
            spelt = pa.array([by_code.get(code) for code in range(max(by_code) + 1)], pa.string())
            columns[name] = spelt.dictionary_encode().take(points[name])
    beside = {name: facts[name].combine_chunks().dictionary_encode() for name in _NAMES}
    beside["time"] = facts["time"]
    return pa.table({name: each.take(owners) for name, each in beside.items()} | columns)
