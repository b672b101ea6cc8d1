"""The index of recordings: a lookup among a million sessions, and matches that come by chance."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from detector.generation.strokes import Rng
from detector.points import HUMAN, Points
from detector.recording.fingerprints import COARSE, WINDOW, fingerprint
from detector.recording.log import Log
from detector.recording.matching import INDEXED_SESSIONS, THRESHOLD
from detector.recording.tracker import track_whole
from replay.data import repetition
from replay.data.playbacks import Tool
from replay.data.simulator import play
from replay.harness.recordings import RecordingIndex, summarise
from streams.farms.index import BUCKET
from streams.farms.tables import fingerprints, stroke_logs
from streams.history.tables import deployment, sessions

SESSIONS = 1_000_000
_PEOPLE, _STROKES, _RUN = 500, 400, 4
_AT_ONCE = 2000
_TAIL_SHARE, _COPIES = 0.1, 100


def lookups(
    folder: Path, size: int = SESSIONS, trials: int = 500, runs: int = 1
) -> list[dict[str, float]]:
    """Time lookups of new sessions and of jittered copies, verification included."""
    rng, people = np.random.default_rng(0), min(_PEOPLE, size)
    _, logs = track_whole([play(HUMAN, _STROKES, rng).points() for _ in range(people)])
    pool = np.stack([np.resize(log.strokes, _STROKES) for log in logs])
    with RecordingIndex(folder / "million.sqlite") as index:
        _fill(index, pool, size, rng)
        return [
            _look_up(index, pool, range(n * trials, (n + 1) * trials), rng) for n in range(runs)
        ]


def _look_up(
    index: RecordingIndex, pool: NDArray[np.void], numbers: range, rng: Rng
) -> dict[str, float]:
    authors, trials = [play(HUMAN, 130, rng).points() for _ in numbers], len(numbers)
    _, copies = track_whole([Tool.draw(rng, jitter=True).play(each, rng) for each in authors])
    originals, began = track_whole(authors)[1], time.perf_counter()
    index.add(summarise(f"author-{n}", log, n) for n, log in zip(numbers, originals, strict=True))
    rate, seconds, found = trials / (time.perf_counter() - began), [], []
    wanted, cpu = [*_shuffled(pool, trials, rng), *copies], time.process_time()
    for log in wanted:
        began = time.perf_counter()
        match = index.best_match(log)
        seconds.append(time.perf_counter() - began)
        found.append(match is not None and match[1].score > THRESHOLD)
    cpu = time.process_time() - cpu
    return {
        "recording_lookup_ms": 1000 * float(np.mean(seconds)),
        "recording_lookup_cpu_ms": 1000 * cpu / len(wanted),
        "recording_lookup_p99_ms": 1000 * float(np.quantile(seconds, 0.99)),
        "recordings_indexed_per_s": rate,
        "recording_copies_found": float(np.mean(found[trials:])),
        "recording_false_matches": sum(found[:trials]),
    }


def chance(folder: Path, size: int = 10_000, trials: int = 1000) -> list[dict[str, Any]]:
    """The best scores of honest sessions in the hardest crowd, at a tenth of `size` and at all.

    Half of the crowd follow one tutorial, and half play one song on four keys. `found` is for
    jittered copies of the latest tutorials. The last row is a projection: the upper decile goes
    on rising as it did, and the tail is the longer one.
    """
    rng = np.random.default_rng(1)
    plays = [repetition.tutorial(130, rng), repetition.song(130, rng, lanes=4, frame=1.0)]

    def crowd(count: int) -> list[Points]:
        return [plays[number % 2]() for number in range(count)]

    def best_scores(played: list[Points]) -> NDArray[np.float64]:
        found = map(index.best_match, track_whole(played)[1])
        return np.sort([each[1].score if each else 0.0 for each in found])

    rows: list[dict[str, Any]] = []
    with RecordingIndex(folder / "crowd.sqlite") as index:
        for start, stop in ((0, size // 10), (size // 10, size)):
            _, logs = track_whole(members := crowd(stop - start))
            index.add(summarise(f"{n}", log, n) for n, log in enumerate(logs, start))
            tutorials = members[::2][-_COPIES:]
            copies = best_scores(
                [Tool.draw(rng, jitter=True).play(each, rng) for each in tutorials]
            )
            scores = best_scores(crowd(trials))
            decile, *above = scores[-round(_TAIL_SHARE * trials) - 1 :].tolist()
            tail = float(np.mean(above)) - decile
            rows.append({"sessions": stop, "decile": decile, "tail": tail, "highest": above[-1]})
            rows[-1]["found"] = float(np.mean(copies > THRESHOLD))
    rise = max(rows[1]["decile"] - rows[0]["decile"], 0) * math.log10(INDEXED_SESSIONS / size)
    tail = max(row["tail"] for row in rows)
    rows.append({"sessions": INDEXED_SESSIONS, "decile": rows[1]["decile"] + rise, "tail": tail})
    for row in rows:
        beyond = (THRESHOLD - row["decile"]) / max(row["tail"], 1e-9)
        row["flagged"] = _TAIL_SHARE * math.exp(-max(beyond, 0))
    return rows


def _shuffled(pool: NDArray[np.void], count: int, rng: Rng) -> Iterator[Log]:
    """Sessions as long as Battle's, each of one person's strokes in short runs and a new order."""
    for length in np.clip(130 * rng.lognormal(0, 0.6, count), 25, 900).astype(int).tolist():
        runs = rng.integers(_STROKES - _RUN, size=(length // _RUN, 1)) + np.arange(_RUN)
        yield Log(pool[rng.integers(len(pool))].take(runs.ravel()))


def _fill(index: RecordingIndex, pool: NDArray[np.void], size: int, rng: Rng) -> None:
    """Load the tables in bulk, which takes minutes where the indexer would take most of an hour."""
    parts, (by_log,) = [], fingerprints.indexes
    index.add([summarise("model", Log(pool[0, :0]), 0)])
    # A connection of its own checks no foreign keys, which would take most of the time.
    engine = sa.create_engine(f"sqlite:///{index.file}", poolclass=sa.NullPool)
    with engine.begin() as db:
        model = db.execute(sa.select(sessions)).one()._asdict()
        first = model.pop("id") + 10
        for start in range(first, first + size, _AT_ONCE):
            logs = list(_shuffled(pool, min(_AT_ONCE, first + size - start), rng))
            ids = range(start, start + len(logs))
            rows = [(n, *(model | {"session": f"{n}", "owner": f"{n}"}).values()) for n in ids]
            _insert(db, sessions, rows)
            stored = zip(ids, map(Log.to_bytes, logs), strict=True)
            _insert(db, stroke_logs, [(n, n, 0, 0, 0, data, b"") for n, data in stored])
            parts.append(_keys(logs, start))
        keys = np.concatenate(parts)
        keys = keys[np.argsort(keys[:, 0], kind="stable")]
        keys = keys[np.append(np.ones(BUCKET, bool), keys[BUCKET:, 0] != keys[:-BUCKET, 0])]
        by_log.drop(db)
        for some in np.array_split(keys, 1 + len(keys) // 100_000):
            _insert(db, fingerprints, list(zip(*some.T.tolist(), strict=True)))
        by_log.create(db)
        db.execute(sa.update(deployment).values(next_id=first + size))
    index.scrub()


def _keys(logs: list[Log], first_id: int) -> NDArray[np.int64]:
    """Rows of `fingerprints`, from one pass over all the logs."""
    sizes = np.array([len(log) for log in logs])
    prints = fingerprint(Log(np.concatenate([log.strokes for log in logs])))
    owners = np.searchsorted(sizes.cumsum(), prints.starts, "right")
    starts = prints.starts - (sizes.cumsum() - sizes)[owners]
    rows = np.column_stack([prints.keys(COARSE), first_id + owners, starts])
    return rows.compress(starts + WINDOW <= sizes[owners], axis=0)


def _insert(db: sa.Connection, table: sa.Table, rows: list[tuple[Any, ...]]) -> None:
    marks = ", ".join("?" * len(table.columns))
    db.exec_driver_sql(f"INSERT OR IGNORE INTO {table.name} VALUES ({marks})", rows)
