import json
from itertools import combinations

import numpy as np
import pytest

from detector.recording.matching import THRESHOLD, common_windows, verify
from detector.recording.tracker import track_whole
from replay.bench import workloads
from replay.bench.timings import write_files
from replay.bench.workloads import REAL, UPLOAD, first_points, real_workload, workload
from replay.data.simulator import simulate
from streams.messages import encode_message


@pytest.mark.parametrize("name", ["A", "B", "C", "positions"])
def test_every_session_sends_its_whole_script_in_order(name):
    load = workload(name, 25).of(range(5, 25))
    sent = {session: [] for session in load.sessions}
    for session, value in load.messages():
        sent[session].append(value)
    for session, script in enumerate(load.scripts[5:], 5):
        assert sent[session][:-1] == script.values[:-1]
        last = json.loads(script.values[-1]) | ({"end": True} if session % 4 == 1 else {})
        assert json.loads(sent[session][-1]) == last
    values = [json.loads(value) for each in sent.values() for value in each]
    assert sum(len(value.get("points", [value])) for value in values) == load.points


def test_all_sessions_are_live_halfway():
    sessions, _ = workload("B", 200).order
    early, late = np.array_split(sessions, 2)
    assert set(early) == set(late) == set(range(200))


def test_in_laps_sessions_stay_whole_and_end_at_a_steady_rate():
    first, later = workload("B", 200).in_laps()
    sent = [*first.messages(), *later.messages(), *later.messages()]
    for session, script in enumerate(first.scripts):
        own = [value for number, value in sent if number == session]
        whole = [*script.values[:-1], script.values[-1][:-1] + b',"end":true}']
        assert len(own) > 2 * len(whole)
        assert own == (3 * whole)[: len(own)]
    ends = [b'"end"' in value for _, value in later.messages()]
    assert all(80 < part.sum() < 120 for part in np.array_split(ends, 2))


def test_a_and_b_are_the_same_points_cut_differently():
    single, uploads = (workload(name, 8).scripts[1].uploads for name in "AB")
    assert {len(each) for each in single} == {1}
    assert {len(each) for each in uploads[:-1]} == {UPLOAD}
    assert np.concatenate(single).tolist() == np.concatenate(uploads).tolist()


def test_a_part_holds_only_its_uploads():
    load = workload("B", 8).of(range(3), slice(1, 3))
    assert load.points == 3 * 2 * UPLOAD
    assert [v for n, v in load.messages() if n == 2] == load.scripts[2].values[1:3]


def test_no_session_is_a_recording_of_another():
    _, logs = track_whole([script.points for script in workload("B", 30).scripts])
    matches = [verify(a, b, common_windows(a, b)) for a, b in combinations(logs, 2)]
    assert not [each for each in matches if each and (each.resent or each.score > THRESHOLD)]


def test_sessions_of_one_point_can_have_any_numbers():
    load = first_points(range(500, 510))
    assert load.points == 10
    assert sorted(session for session, _ in load.messages()) == list(range(500, 510))


def test_real_sessions_are_cut_lose_no_point_and_are_encoded_as_a_producer_would(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(workloads, "LONGEST_REAL", 100)
    write_files(recordings := list(simulate("battle", 3, 0)), tmp_path)
    load = real_workload(REAL, tmp_path)
    assert max(len(script.points) for script in load.scripts) <= 100
    assert [json.loads(value) for script in load.scripts for value in script.values] == [
        json.loads(encode_message(point, player=each.player))
        for each in recordings
        for point in each.points[:, None]
    ]
