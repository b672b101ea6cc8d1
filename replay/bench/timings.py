"""The commands that people wait for, each on a small input and on one ten times as large."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from detector.files import read_recordings
from detector.points import ACTIONS, EVENT_TYPES, HUMAN, Recording
from replay.bench.commands import run_command
from replay.data.simulator import NOVEL, simulate
from streams.kafka.topics import prepare_topics
from streams.settings import Connection

SIZES = (100, 1000)
"""The number of sessions in the small input, and in the large one."""
SMALL_FILE, ROWS = Path("docs/examples/sessions.csv"), 1_000_000
_NETEASE_TYPES = ("click", "down-up", "drag", "down-click-up", "drag-click")

Seconds = dict[str, list[float]]


def chores(broker: str, folder: Path, runs: int) -> list[dict[str, Any]]:
    files = [write_files(list(simulate("battle", n, 0)), folder / f"files-{n}") for n in SIZES]

    def replay(path: Path, *more: str | Path) -> float:
        return run_command(folder, "replay", "--dataset", path, *more).seconds

    def run() -> dict[str, Any]:
        times = {f"Reading {kind}": [_reading(each[kind]) for each in files] for kind in files[0]}
        times["`replay` of the Parquet file"] = [replay(each["Parquet"]) for each in files]
        times["The same, with `--report`"] = [
            replay(each["Parquet"], "--report", folder / "report") for each in files
        ]
        times["`patterns add`, with a new reference"] = [
            _add_pattern(broker, n, folder) for n in SIZES
        ]
        helping = run_command(folder, "--help").seconds
        return {"chores_s": times, "replay_small_s": replay(SMALL_FILE), "help_s": helping}

    return [run() for _ in range(runs)]


def formats(data: Path | None, folder: Path, rows: int, runs: int) -> list[dict[str, Any]]:
    """Seconds to read the same rows in each format: real ones, or without `data` simulated."""
    tables = (
        {name: parquet.read_table(data / f"{name}.parquet")[:rows] for name in ("swipes", "arena")}
        if data
        else {"simulated": _table(list(simulate("battle", rows // 300, 0)))[:rows]}
    )
    files = {name: _write_table(table, folder / name) for name, table in tables.items()}

    def run() -> dict[str, Any]:
        times = {
            name: {k: _reading(path) for k, path in own.items()} for name, own in files.items()
        }
        return {"reading_s": times} | {
            f"{key}_vs_parquet": max(each[kind] / each["Parquet"] for each in times.values())
            for key, kind in (("csv", "CSV"), ("jsonl", "JSON Lines"))
        }

    run()  # The first reading pays for imports.
    return [run() for _ in range(runs)]


def learning(folder: Path) -> Seconds:
    tables = [folder / f"learning-{size}.parquet" for size in SIZES]
    for size, path in zip(SIZES, tables, strict=True):
        parquet.write_table(_table(list(simulate("battle", 3 * size, 0))), path)
    evaluate = ("evaluate", "--seeds", "1", "--families", "2", "--dataset")
    train = [
        ("train", "--output", folder / f"{n}.safetensors", "--steps", n) for n in ("10", "100")
    ]
    return {
        "`evaluate --seeds 1 --families 2`, 300 sessions": [
            run_command(folder, *evaluate, t).seconds for t in tables
        ],
        "`train`, 10 steps": [run_command(folder, *command).seconds for command in train],
    }


def write_files(recordings: Sequence[Recording], folder: Path) -> dict[str, Path]:
    """The same sessions in each kind of file."""
    files = _write_table(_table(recordings), folder) | {"NetEase's layout": folder / "game"}
    codes = {EVENT_TYPES[name]: code for code, name in enumerate(_NETEASE_TYPES)}
    for each in recordings:
        events: dict[int, tuple[int, list[list[float]]]] = {}
        for t, x, y, pointer, _, _, kind in each.points.tolist():
            events.setdefault(pointer, (codes[kind], []))[1].append([x, y, t])
        kept = files["NetEase's layout"] / ("normal" if each.label == HUMAN else str(each.label))
        kept.mkdir(parents=True, exist_ok=True)
        (kept / f"{each.session}.json").write_text(json.dumps(list(events.values())))
    return files


def _write_table(table: pa.Table, folder: Path) -> dict[str, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    names = {"Parquet": "points.parquet", "CSV": "points.csv", "JSON Lines": "points.jsonl"}
    files = {kind: folder / name for kind, name in names.items()}
    parquet.write_table(table, files["Parquet"])
    csv.write_csv(table, files["CSV"])
    files["JSON Lines"].write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    return files


def _table(recordings: Sequence[Recording]) -> pa.Table:
    points = np.concatenate([each.points for each in recordings])
    owners = np.repeat(np.arange(len(recordings)), [len(each.points) for each in recordings])
    columns = {
        name: pa.array([getattr(each, name) for each in recordings]).take(owners)
        for name in ("session", "player", "label")
    }
    columns |= {name: pa.array(points[name]) for name in ("t", "x", "y", "pointer")}
    for name, words in (("action", ACTIONS), ("type", EVENT_TYPES)):
        columns[name] = pa.array([None, *words]).take(points[name])
    return pa.table(columns)


def _add_pattern(broker: str, humans: int, folder: Path) -> float:
    recordings = [*simulate("battle", humans, 1, [HUMAN]), *simulate("battle", 5, 2, NOVEL[:1])]
    parquet.write_table(_table(recordings), path := folder / "examples.parquet")
    prepare_topics(Connection(broker=broker, prefix=(prefix := f"chores-{time.time_ns()}")), 1)
    flags = ("--broker", broker, "--prefix", prefix)
    return run_command(folder, "patterns", "add", NOVEL[0], path, *flags).seconds


def _reading(path: Path) -> float:
    began = time.monotonic()
    list(read_recordings(path))
    return time.monotonic() - began
