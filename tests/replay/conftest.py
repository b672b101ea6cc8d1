import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from detector.points import ACTIONS, EVENT_TYPES
from streams.cli import main


@dataclass
class Replayed:
    output: str
    alerts: list[dict]

    def flagged(self, pattern=None):
        return {each["session"] for each in self.alerts if pattern in (None, each["pattern"])}


@pytest.fixture
def run_replay(tmp_path, capsys):
    """Run `tapwatch replay` in this process."""

    def run(dataset, *options):
        alerts = tmp_path / "alerts.jsonl"
        main(["replay", *map(str, ["--dataset", dataset, "--alerts", alerts, *options])])
        lines = alerts.read_bytes().splitlines()
        return Replayed(capsys.readouterr().out, [json.loads(line) for line in lines])

    return run


@pytest.fixture
def save_table(tmp_path):
    """Save recordings as a Parquet or CSV table."""

    def save(name, recordings):
        recordings = list(recordings)
        points = np.concatenate([each.points for each in recordings])
        owners = np.repeat(np.arange(len(recordings)), [len(each.points) for each in recordings])
        columns = {name: points[name].copy() for name in ("t", "x", "y", "pointer")}
        for column, words in (("action", ACTIONS), ("type", EVENT_TYPES)):
            columns[column] = pa.array(["", *words]).take(points[column].copy())
        for column in ("session", "player", "label", "device"):
            names = pa.array([getattr(each, column) for each in recordings], pa.string())
            columns[column] = names.take(owners)
        write = pyarrow.csv.write_csv if name.endswith(".csv") else pyarrow.parquet.write_table
        write(pa.table(columns), tmp_path / name)
        return tmp_path / name

    return save
