import gzip
import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from detector.errors import TapwatchError
from detector.files import grouping, read_recordings, text
from detector.points import Action, EventType

FIELDS = ["t", "x", "y", "pointer", "action", "type"]
HEADER = "session,player,t,x,y,action,pointer,label"
CLEAN = f"""{HEADER}
007,Zoë,1619444217564,311.5,802,down,0,human
7,p2,1619444217570,10,20,down,123456789,bot
007,Zoë,1619444217580,1312.25,-3.5,move,0,human
007,Zoë,1619444217575,315.125,1809,up,0,human
7,p2,1619444217790,10.5,20,cancel,123456789,bot
"""
EXPECTED = [
    (
        "007",
        "Zoë",
        "human",
        [
            (1619444217564, 311.5, 802, 0, Action.DOWN, 0),
            (1619444217580, 1312.25, -3.5, 0, Action.MOVE, 0),
            (1619444217575, 315.125, 1809, 0, Action.UP, 0),
        ],
    ),
    (
        "7",
        "p2",
        "bot",
        [
            (1619444217570, 10, 20, 123456789, Action.DOWN, 0),
            (1619444217790, 10.5, 20, 123456789, Action.CANCEL, 0),
        ],
    ),
]
ROWS = [line.split(",") for line in CLEAN.splitlines()]
RECORDS = [
    {"session": s, "player": p, "t": int(t), "x": float(x), "y": float(y)}
    | {"action": action, "pointer": int(pointer), "label": label}
    for s, p, t, x, y, action, pointer, label in ROWS[1:]
]
SEMICOLONS = CLEAN.replace(",", ";")
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def read(path):
    return [
        (r.session, r.player, r.label, r.points[FIELDS].tolist()) for r in read_recordings(path)
    ]


@pytest.fixture(params=[60, 100_000], ids=["many batches", "one batch"])
def save(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", request.param)

    def save(content, name="points.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


AS_SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row) for row in ROWS
    ),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case and spaces": CLEAN.replace(HEADER, "Session,Player,T, X ,Y,ACTION,Pointer,Label"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n   \n"),
    "title": 'Touches of "build 412", by session\n\nsep=;\n' + SEMICOLONS,
    "spaces after commas": CLEAN.replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "reversed columns": "\n".join(",".join(reversed(row)) for row in ROWS),
    "keyword case": CLEAN.replace("down", "DOWN").replace("human", "Human"),
    "whole numbers with a point": CLEAN.replace(",0,", ",0.0,").replace("789,", "789.0,"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "label on one row only": CLEAN.replace(",human", ",", 2),
    "ISO times": CLEAN.replace("1619444217", "2021-04-26T13:36:57."),
    "ISO times with zones": CLEAN.replace("1619444217564", "2021-04-26 15:36:57.564+02:00")
    .replace("1619444217570", "2021-04-26T13:36:57.570Z")
    .replace("1619444217", "2021-04-26T13:36:57."),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_csv_file_as_people_save_it_reads_like_the_clean_one(save, form):
    assert read(save(AS_SAVED[form])) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("points.CSV.GZ", gzip.compress(CLEAN.encode())),
        ("points.jsonl", JSON_LINES),
        ("points.json", "\ufeff" + JSON_LINES.replace("\n", "\r\n \r\n")),
        ("points.ndjson.gz", gzip.compress(JSON_LINES.replace('"x"', '"X"').encode())),
        ("mixed.jsonl", JSON_LINES.replace('"7"', "7", 1).replace("311.5", '"311.5"')),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_other_text_formats_read_like_csv(save, name, content):
    assert read(save(content, name)) == EXPECTED


@pytest.mark.parametrize("kind", [pa.int64(), pa.timestamp("ms"), pa.duration("ms"), pa.string()])
def test_parquet_reads_like_csv(tmp_path, kind):
    table = pa.Table.from_pylist(RECORDS)
    t = table["t"].cast(kind)
    if pa.types.is_timestamp(kind):
        t = t.cast(pa.timestamp("ns", "Asia/Shanghai"))
    table = table.set_column(2, "t", t).set_column(7, "label", table["label"].dictionary_encode())
    pq.write_table(table, tmp_path / "points.parquet", row_group_size=2)
    assert read(tmp_path / "points.parquet") == EXPECTED


def test_optional_columns_have_defaults(save):
    assert read(save("session,t,x,y,type\na,1,2,3,Down_Click_Up\n")) == [
        ("a", "a", None, [(1, 2, 3, 0, 0, EventType.DOWN_CLICK_UP)])
    ]


@pytest.mark.parametrize("missing", ["", "NaN", "null", "#N/A"])
def test_a_missing_coordinate_keeps_its_row(save, missing):
    first, _ = read_recordings(save(CLEAN.replace("1312.25", missing)))
    np.testing.assert_array_equal(first.points["x"], [311.5, np.nan, 315.125])


def test_any_row_gives_its_session_a_device(save):
    table = "session,t,x,y,action,Device\na,1,1,1,down,\nb,1,1,1,up,\na,2,1,1,up, Pixel 7\n"
    assert [each.device for each in read_recordings(save(table))] == ["Pixel 7", None]
    assert [each.device for each in read_recordings(save(CLEAN))] == [None, None]
    with pytest.raises(TapwatchError, match=r"line 5: device is 'iPad', but .* 'Pixel 7'"):
        read(save(table + "a,3,1,1,down,iPad"))


def test_named_pointers_stay_apart(save):
    table = "session,t,x,y,action,pointer\na,1,1,1,down,left\na,2,1,1,down,right\na,3,1,1,up,left"
    (recording,) = read_recordings(save(table))
    left, right, left_again = recording.points["pointer"]
    assert left == left_again != right


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no points"),
        (HEADER, "holds no points"),
        ("Export\n" + CLEAN.replace(",t,", ",time,"), "line 2: missing column t; found .*'time'"),
        (CLEAN.replace("action", "phase"), r"line 1: missing column action \(or type, or z"),
        (CLEAN.replace("pointer", "X"), "line 1: two columns are named x"),
        (CLEAN.replace("\n", "\n\n").replace("1809", "1809px"), "line 9: y is '1809px', not a"),
        (CLEAN.replace("1809", '"1,809"'), "line 5: y is '1,809', which could be .* thousands"),
        ("session;t;x;y;action\na;1.712;3;4;up", "line 2: t is '1.712', which could be"),
        (SEMICOLONS.replace("10.5", "10,5"), "line 6: x is '10,5', but other .* decimal point"),
        (CLEAN.replace("10.5", "10,5"), "line 6: the header has 8 fields and this row has 9"),
        (CLEAN + "Total,5\n", "line 7: the header has 8 fields and this row has 2"),
        (CLEAN + "Total,,5,5,5,,,\n", "line 7: the row has neither an action nor a type"),
        (CLEAN.replace("move", "hover\x1b"), r"line 4: action is 'hover\\x1b', not one of down"),
        (CLEAN.replace("\n7,", "\n,", 1), "line 3: the row has no session"),
        (CLEAN.replace("up,0,human", "up,0,bot"), "line 5: label is 'bot', but .* 'human'"),
        (CLEAN.replace("p2", "p3", 1), "line 6: player is 'p2', but .* 'p3'"),
        (CLEAN.replace(",bot", ',"bot', 1), "line 3: .*quote left open"),
        (CLEAN.replace("007", "1.23457E+15"), "line 2: session .* spreadsheet has rounded"),
        (CLEAN.replace("007", "s" * 300), "line 2: session .* longer than 256"),
        ("session,t,x,y,action\na,1.61944E+12,1,1,up", "line 2: t .* spreadsheet has rounded"),
        (AS_SAVED["ISO times"].replace("04-26T13:36:57.570", "13-26T13:36"), "line 3: t .* ISO"),
        (CLEAN.replace("1619444217", "01/02/2021 13:36:57."), "line 2: t is '01/02/2021"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value if len(value) < 70 else "",
)
def test_a_faulty_csv_file_gives_one_line_with_the_cause(save, content, message):
    path = save(content)
    with pytest.raises(TapwatchError, match=message) as raised:
        read(path)
    assert str(raised.value).startswith(str(path))
    assert str(raised.value).isprintable()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", JSON_LINES + '{"session": "a", "t":', "line 6: not JSON"),
        ("a.jsonl", json.dumps(RECORDS), "line 1: an array"),
        ("a.jsonl", JSON_LINES + "null", "line 6: not a JSON object"),
        ("a.jsonl", JSON_LINES.replace("10.5", "true"), "line 5: x is 'true', not a number"),
        ("a.jsonl", '{"a":' * 100_000, "line 1: JSON too deep"),
        ("a.parquet", CLEAN, "cannot be read: Parquet magic bytes"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], "cannot be read"),
        ("a.xlsx", "PK", r"must end in .*\.csv"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_other_faulty_files_name_the_cause(save, name, content, message):
    with pytest.raises(TapwatchError, match=message):
        read(save(content, name))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TapwatchError, match="absent: no such file or folder"):
        read(tmp_path / "absent")


def test_an_endless_session_is_refused(save, monkeypatch):
    monkeypatch.setattr(grouping, "MAX_SESSION_POINTS", 2)
    with pytest.raises(TapwatchError, match="session is '007', a session of over 2 points"):
        read(save(CLEAN))


def test_a_large_interleaved_file_keeps_its_order_without_being_loaded_whole(tmp_path):
    rows = 3_000_000
    sessions = np.random.default_rng(0).integers(500, size=rows)
    t = np.arange(rows)
    table = {"session": sessions, "t": t, "x": sessions, "y": t, "action": pa.repeat("move", rows)}
    pq.write_table(pa.table(table), tmp_path / "large.parquet")
    counts = np.bincount(sessions)

    tracemalloc.start()
    seen = 0
    for recording in read_recordings(tmp_path / "large.parquet"):
        assert (recording.points["x"] == int(recording.session)).all()
        assert (np.diff(recording.points["t"]) > 0).all()
        assert len(recording.points) == counts[int(recording.session)]
        seen += recording.points.nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert seen == rows * recording.points.itemsize
    assert peak < seen / 3


def test_reading_does_not_import_torch():
    code = "import sys, detector.files; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
