"""The commands that people wait for, each on a small input and on one ten times as large."""

import json
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from detector.errors import TapwatchError
from detector.files import read_recordings
from detector.points import ACTIONS, EVENT_TYPES, HUMAN, Recording
from replay.data.simulator import NOVEL, simulate
from replay.harness.process import TAPWATCH
from streams.kafka.topics import prepare_topics
from streams.settings import Connection

SIZES = (100, 1000)
"""The number of sessions in the small input, and in the large one."""
_NETEASE_TYPES = ("click", "down-up", "drag", "down-click-up", "drag-click")

Seconds = dict[str, list[float]]


def commands(broker: str, folder: Path) -> Seconds:
    found: Seconds = {}
    for size in SIZES:
        files = write_files(list(simulate("battle", size, 0)), folder / f"files-{size}")
        times = {f"Reading {kind}": _timed(_read, path) for kind, path in files.items()}
        lines = _run("replay", "--dataset", files["Parquet"], "--report", folder / "report")
        shown = next(n for n, (_, line) in enumerate(lines) if line.startswith("Report:"))
        times["`replay` of the Parquet file"] = lines[shown - 1][0]
        times["Rendering its report"] = lines[shown][0] - lines[shown - 1][0]
        times["`patterns add`, with a new reference"] = _add_pattern(broker, size, folder)
        for name, seconds in times.items():
            found.setdefault(name, []).append(seconds)
    return found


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
            _timed(_run, *evaluate, t) for t in tables
        ],
        "`train`, 10 steps": [_timed(_run, *command) for command in train],
    }


def help_seconds() -> float:
    return float(np.median([_timed(_run, "--help") for _ in range(5)]))


def write_files(recordings: Sequence[Recording], folder: Path) -> dict[str, Path]:
    """The same sessions in each kind of file."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {"Parquet": "points.parquet", "CSV": "points.csv", "JSON Lines": "points.jsonl"}
    files = {kind: folder / name for kind, name in (names | {"NetEase's layout": "game"}).items()}
    table = _table(recordings)
    parquet.write_table(table, files["Parquet"])
    csv.write_csv(table, files["CSV"])
    files["JSON Lines"].write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    codes = {EVENT_TYPES[name]: code for code, name in enumerate(_NETEASE_TYPES)}
    for each in recordings:
        events: dict[int, tuple[int, list[list[float]]]] = {}
        for t, x, y, pointer, _, _, kind in each.points.tolist():
            events.setdefault(pointer, (codes[kind], []))[1].append([x, y, t])
        kept = files["NetEase's layout"] / ("normal" if each.label == HUMAN else str(each.label))
        kept.mkdir(parents=True, exist_ok=True)
        (kept / f"{each.session}.json").write_text(json.dumps(list(events.values())))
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
    return _timed(_run, "patterns", "add", NOVEL[0], path, "--broker", broker, "--prefix", prefix)


def _read(path: Path) -> None:
    list(read_recordings(path))


def _timed(action: Callable[..., object], *arguments: object) -> float:
    began = time.monotonic()
    action(*arguments)
    return time.monotonic() - began


def _run(*arguments: str | Path) -> list[tuple[float, str]]:
    """Run `tapwatch`, and return its lines with the seconds after which each came."""
    began, command = time.monotonic(), [*TAPWATCH, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
        lines = [(time.monotonic() - began, line.decode()) for line in child.stdout or ()]
    if child.returncode:
        last = "".join(line for _, line in lines[-3:])
        raise TapwatchError(f"tapwatch {arguments[0]} failed: {last}")
    return lines
