"""Files of many blocks, of which pyarrow reads some and the rescan reads the others."""

import json

import pytest

from detector.errors import TapwatchError
from detector.files import json_lines, read_recordings, tables, text

HEADER = "session,t,x,y,action,note"
LINES = [f"a,{t},1.5,2,move,none" for t in range(100, 400)]
RECORDS = [{"session": "a", "t": t, "x": 1.5, "y": 2, "action": "move"} for t in range(100, 400)]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 500)

    def read(rows):
        is_csv = isinstance(rows[0], str)
        path = tmp_path / ("points.csv" if is_csv else "points.jsonl")
        path.write_text("\n".join([HEADER, *rows] if is_csv else map(json.dumps, rows)))
        return list(read_recordings(path))

    return read


@pytest.mark.parametrize(
    ("rows", "module", "scan"), [(LINES, tables, "_scan_csv"), (RECORDS, json_lines, "_scan_json")]
)
def test_only_the_start_of_a_regular_file_is_rescanned(read, monkeypatch, rows, module, scan):
    calls, real = [], getattr(module, scan)
    monkeypatch.setattr(module, scan, lambda *given: calls.append(given) or real(*given))
    assert read(rows)[0].points["t"].tolist() == list(range(100, 400))
    assert len(calls) == 1


@pytest.mark.parametrize(
    "odd",
    [
        "a,300,1.5,2,move",
        "a,300,1.5,2,move,none,,",
        'a,300, "1.5",2, "move",none',
        "\n,,,,,\na,300,1.5,2,move,none",
        " ,,,,,\na,300,1.5,2,move,none",
        'a,300,1.5,2,move,"' + "a,0,0,0,up,longer than a block\n" * 40 + '"',
    ],
    ids=["short", "long", "spaced quotes", "empty line", "empty row", "line ends in a cell"],
)
def test_an_irregular_row_keeps_its_place_and_the_lines_after_it_keep_their_numbers(read, odd):
    lines = [*LINES[:200], odd, *LINES[201:]]
    assert read(lines)[0].points[["t", "x"]].tolist() == [(t, 1.5) for t in range(100, 400)]
    last = 302 + odd.count("\n")
    with pytest.raises(TapwatchError, match=f"line {last}: x is 'left'"):
        read([*lines, "a,400,left,2,move,none"])


def test_digits_after_a_closing_quote_do_not_join_the_number(read):
    with pytest.raises(TapwatchError, match=r"line 302: .*quote"):
        read([*LINES, 'a,400,"1"5,2,move,none'])


@pytest.mark.parametrize("session", ["2021-04-26", 1.5, 2**53 + 1, 2**70 + 1])
def test_a_json_id_is_read_as_written_in_every_block(read, session):
    (recording,) = read([record | {"session": session} for record in RECORDS])
    assert (recording.session, len(recording.points)) == (str(session), 300)


def test_a_json_key_that_first_appears_late_is_read(read):
    assert read([*RECORDS, RECORDS[0] | {"Label": "macro"}])[0].label == "macro"


def test_a_late_fault_in_json_lines_is_located(read):
    with pytest.raises(TapwatchError, match="line 301: action is 'hover'"):
        read([*RECORDS, RECORDS[0] | {"action": "hover"}])
