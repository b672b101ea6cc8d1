from itertools import combinations

import numpy as np
import pytest

from detector.errors import FormatError
from detector.generation.strokes import Strokes
from detector.recording.fingerprints import COARSE, FINE, fingerprint
from detector.recording.log import STROKE, Log
from detector.recording.matching import THRESHOLD, common_windows, verify
from detector.recording.tracker import track_whole
from replay.data import repetition
from replay.data.playbacks import Tool, cut, in_turn


def match(ours, theirs):
    _, logs = track_whole([ours, theirs])
    return verify(*logs, common_windows(*logs))


@pytest.mark.parametrize("jitter", [False, True])
def test_a_copy_from_the_middle_is_found_with_its_offsets(person, rng, jitter):
    for seed in range(6):
        original = person(200, seed)
        copy = Tool.draw(rng, jitter=jitter).play(cut(original, 100, 180), rng)
        found = match(in_turn([person(30, 99), copy], [4000]), original)
        assert found.score > THRESHOLD
        assert found.theirs.first - found.ours.first == 100 - 30


def test_an_upload_under_a_second_id_is_known_by_its_times(person):
    session = person(100)
    found = match(cut(session, 20, 90), session)
    assert found.resent
    assert found.score == 0


def test_a_copy_on_the_same_uptime_clock_is_no_resent_upload(person, rng):
    session = person(100)
    found = match(Tool().play(session, rng), Tool().play(session, rng))
    assert found.score > THRESHOLD


@pytest.mark.parametrize("kind", [repetition.song, repetition.tutorial, repetition.one_button])
def test_people_who_do_the_same_thing_stay_far_below_the_threshold(rng, kind):
    perform = kind(150, rng)
    _, logs = track_whole([perform() for _ in range(12)])
    seeds = [(start, start) for start in (10, 60, 110)]
    matches = [verify(a, b, seeds) for a, b in combinations(logs, 2)]
    assert max((each.score for each in matches if each), default=0) < THRESHOLD / 2


def test_a_metronome_has_no_fingerprint(rng):
    taps = Strokes.sampled(250.0 * np.arange(200), np.full(200, 60.0), 1e4)
    _, [log] = track_whole([Tool().play(taps.moved(rng.uniform(0, 900, 200)).points(), rng)])
    assert len(log) == 200
    assert not len(fingerprint(log).starts)


def test_stored_keys_never_change():
    codes = (np.arange(7 * 40) ** 3 // 7 % 251).astype(np.uint8)
    prints = fingerprint(Log(codes.view(STROKE)))
    assert prints.starts.tolist() == [6, 14, 22]
    assert [prints.probes(bits)[0, 0] for bits in (COARSE, FINE)] == [
        0x1795B61BEA8,
        0x5A3340795B61BEA8,
    ]


def test_a_log_survives_storage_and_a_bad_one_is_named(person):
    _, [whole] = track_whole([person(50)])
    stored = whole.between(10, 45).to_bytes()
    assert Log.from_bytes(stored).first == 10
    assert Log.from_bytes(stored).strokes.tolist() == whole.strokes[10:45].tolist()
    for data, cause in ((b"\2" + stored[1:], "format 2"), (stored[:-1], "damaged"), (b"\1", "dam")):
        with pytest.raises(FormatError, match=cause):
            Log.from_bytes(data)
