from detector.files import read_recordings
from replay.bench.timings import write_files
from replay.data.simulator import simulate


def test_every_kind_of_file_holds_the_same_sessions(tmp_path):
    recordings = list(simulate("battle", 6, 0))
    wanted = {(each.session, each.label, len(each.points)) for each in recordings}
    for path in write_files(recordings, tmp_path).values():
        assert {(r.session, r.label, len(r.points)) for r in read_recordings(path)} == wanted
