"""`tapwatch export`."""

import stat

import numpy as np
import pytest
from pyarrow import parquet

from detector.core.packing import pack_excerpt
from detector.files import read_recordings
from detector.points import Action
from streams.cli import main
from streams.lanes import Lane
from tests.streams.fakes import touches
from tests.streams.history.records import DAY, NOW, forget, index, summary

POINTS = touches(3, 1, 4, 1)
POINTS["action"][1::2] = Action.UP


@pytest.fixture
def export(rig, settings, tmp_path):
    def export(*arguments, name="sessions.parquet"):
        main(
            [
                "export",
                str(tmp_path / name),
                *arguments,
                *rig.flags,
                "--database",
                settings.database,
            ]
        )
        return tmp_path / name

    return export


def test_its_table_reads_back_as_the_sessions_without_forgotten_players(
    rig, database, export, capsys
):
    kept = {"excerpt": pack_excerpt(POINTS)}
    index(database, summary("007", **kept), summary("007", first=20, time=NOW - DAY, **kept))
    index(database, summary("gone", **kept), summary("empty"))
    forget(rig.settings, "player-gone")
    file = export()
    recordings = list(read_recordings(file))
    assert sorted((each.session, each.player) for each in recordings) == [
        ("007", "player-007"),
        ("007#2", "player-007"),
    ]
    assert all(np.array_equal(each.points, POINTS) for each in recordings)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "with no points to write, which --summaries lists too: 1." in capsys.readouterr().out
    rows = parquet.read_table(export("--summaries", "--since", "1h")).to_pylist()
    assert sorted((row["session"], row["events"]) for row in rows) == [("007", 50), ("empty", 50)]
    assert not len(parquet.read_table(export("--player", "nobody")))


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_avatars_get_a_table_of_their_own_and_nothing_is_overwritten_by_mistake(database, export):
    positions = touches(1, 2)
    positions["action"], positions["z"] = 0, 7
    index(database, summary("avatar", lane=Lane.POSITIONS, excerpt=pack_excerpt(positions)))
    file = export()
    assert next(iter(read_recordings(file))).points["z"].tolist() == [7, 7]
    before = file.read_bytes()
    index(database, summary("touch", excerpt=b"\x01damaged"))
    for arguments, name, cause in (
        ((), file.name, "choose with --lane"),
        (("--lane", "touches"), file.name, "excerpt is damaged"),
        (("--summaries",), database.file.name, "the database itself"),
        (("--summaries",), "missing/file", "cannot be written"),
    ):
        with pytest.raises(SystemExit, match=cause):
            export(*arguments, name=name)
    assert file.read_bytes() == before
