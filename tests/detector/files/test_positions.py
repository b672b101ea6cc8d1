import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from detector.errors import TapwatchError
from detector.files import read_recordings
from detector.points import are_positions, map_code

RECORDS = [
    {"session": "a", "t": 0, "x": 1.5, "y": -2, "z": 24.25, "map": "harbour"},
    {"session": "a", "t": 50, "x": 3, "y": -4, "z": -8, "map": "keep"},
    {"session": "a", "t": 100, "x": 5, "y": -6, "z": 0, "map": None},
]
EXPECTED = [
    (0, 1.5, -2, 24.25, map_code("harbour")),
    (50, 3, -4, -8, map_code("keep")),
    (100, 5, -6, 0, 0),
]


def read(path, text=None):
    if text is not None:
        path.write_text(text)
    (recording,) = read_recordings(path)
    assert are_positions(recording.points)
    return recording.points[["t", "x", "y", "z", "pointer"]].tolist()


def test_every_format_gives_the_same_positions(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    sheet = "Session;T;X;Y; Z ;Map\na;0;1,5;-2;24,25; harbour \na;50;3;-4;-8;keep\na;100;5;-6;0;\n"
    assert read(tmp_path / "a.parquet") == EXPECTED
    assert read(tmp_path / "a.jsonl", "\n".join(map(json.dumps, RECORDS))) == EXPECTED
    assert read(tmp_path / "a.csv", sheet) == EXPECTED


def test_a_maps_name_is_the_same_however_its_accents_are_encoded(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("session,t,x,y,z,map\na,0,1,2,3,caf\xe9\na,9,1,2,3,cafe\u0301\n", "utf-8")
    assert [row[4] for row in read(table)] == [map_code("caf\xe9")] * 2


def test_a_maps_name_is_the_same_in_any_letter_case_or_width(tmp_path):
    text = "session,t,x,y,z,map\na,0,1,2,3,keep\na,9,1,2,3,KEEP\na,18,1,2,3,\uff4beep\n"
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assert [row[4] for row in read(tmp_path / "a.csv")] == [map_code("keep")] * 3


def test_a_row_of_totals_is_not_taken_for_a_session(tmp_path):
    with pytest.raises(TapwatchError, match="line 4: session is 'Total', a row of totals"):
        read(tmp_path / "a.csv", "session,t,x,y,z\na,0,1,2,3\na,50,1,2,3\nTotal,50,2,4,6\n")


def test_a_spreadsheets_day_numbers_are_refused_but_uptimes_of_that_size_are_not(tmp_path):
    def table(step):
        return "session,t,x,y,z\n" + "".join(f"a,{45244.9 + n * step},1,2,3\n" for n in range(5))

    assert len(read(tmp_path / "a.csv", table(1))) == 5
    with pytest.raises(TapwatchError, match=r"line 2: t is '45244\.9', a spreadsheet's count"):
        read(tmp_path / "a.csv", table(50 / 86_400_000))


def test_touch_columns_mean_nothing_beside_z(tmp_path):
    text = "session,t,x,y,z,action,type,pointer\na,0,1,2,3,jump,player,7\n"
    assert read(tmp_path / "a.csv", text) == [(0, 1, 2, 3, 0)]


def test_a_missing_or_absurd_height_is_left_for_the_detector_to_drop(tmp_path):
    rows = read(tmp_path / "a.csv", "session,t,x,y,z\na,0,1,2,\na,50,1,2,1e300\n")
    assert not np.isfinite([row[3] for row in rows]).any()


def test_a_height_that_is_no_number_is_refused_by_line(tmp_path):
    with pytest.raises(TapwatchError, match="line 3: z is 'high'"):
        read(tmp_path / "a.csv", "session,t,x,y,z\na,0,1,2,3\na,50,1,2,high\n")
