import json
from pathlib import Path

import msgspec
import pytest
from jsonschema import Draft202012Validator

from streams.cli import main
from streams.commands.asyncapi import documents
from streams.kafka.columns import Record
from streams.lanes import Lane
from streams.worker.input.decoder import decode
from tests.streams.fakes import fetched
from tests.streams.test_reader import alert

PUBLISHED = Path(__file__).parents[3] / "docs/schemas"
POINT = {"t": 1712, "x": 311.5, "y": 802, "action": "down"}
VALUES = [
    POINT,
    POINT | {"z": 3, "map": "docks", "screen": [2400, 1080]},
    POINT | {"x": None, "y": "NaN", "z": 0},
    POINT | {"x": "left"},
    POINT | {"action": "hover"},
    POINT | {"pointer": 1.5},
    {"player": 7, "segment": "b", "points": [POINT | {"z": 0}]},
    {"player": "p" * 257, "points": []},
    {"points": [{"t": 1, "x": 2}]},
    {"points": None},
    {"end": True},
    {"end": True, "x": 1},
    {"end": False},
    {},
    [POINT],
]


def test_the_published_documents_have_not_drifted(tmp_path):
    main(["schemas", str(tmp_path)])

    def read(folder):
        return {path.name: json.loads(path.read_bytes()) for path in folder.iterdir()}

    assert read(PUBLISHED) == read(tmp_path), "run `make schemas`"


@pytest.mark.parametrize("lane", Lane)
def test_a_schema_accepts_what_a_worker_accepts(lane):
    schema = documents()[f"{lane}.schema.json"]
    Draft202012Validator.check_schema(schema)
    for value in VALUES:
        record = Record(b"s", json.dumps(value).encode(), 0, 0)
        accepted = not decode(fetched([record]), lane).rejects
        assert Draft202012Validator(schema).is_valid(value) == accepted, value


def test_an_alert_fits_its_schema():
    validator = Draft202012Validator(documents()["alerts.schema.json"])
    value = json.loads(msgspec.json.encode(alert("a")))
    validator.validate(value)
    assert not validator.is_valid(value | {"kind": "ban"})
