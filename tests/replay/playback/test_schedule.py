import numpy as np

from replay.playback.schedule import LONGEST_PAUSE_MS, OPEN_SESSIONS, schedule


def test_every_point_is_sent_once_in_order_with_sessions_interleaved(entry):
    rng = np.random.default_rng(0)
    traffic = [
        entry(f"s{n}", times=np.cumsum(rng.integers(-5, 400, n % 130)))
        for n in range(3 * OPEN_SESSIONS)
    ]
    uploads = list(schedule(traffic))

    for number, session in enumerate(traffic):
        own = [upload for upload in uploads if upload.number == number]
        assert np.concatenate([u.points for u in own]).tolist() == session.points().tolist()
        assert [upload.first for upload in own] == [True] + [False] * (len(own) - 1)
        assert [upload.last for upload in own] == [False] * (len(own) - 1) + [True]
    assert [upload.due for upload in uploads] == sorted(upload.due for upload in uploads)
    assert [u.number for u in uploads if u.first] == list(range(len(traffic)))
    open_sessions = np.cumsum([upload.first - upload.last for upload in uploads])
    assert OPEN_SESSIONS / 2 < open_sessions.max() <= OPEN_SESSIONS


def test_a_faulty_clock_cannot_stall_a_paced_replay(entry):
    (upload,) = schedule([entry("s", times=[1e12, 1e12 + 40, 5, np.nan, np.inf, 10, 1e9])])
    assert upload.due == 40 + LONGEST_PAUSE_MS


def test_a_quicker_session_cannot_overtake_one_that_is_sent_at_once(entry):
    traffic = [entry("author", times=np.arange(100) * 50), entry("copy", times=np.arange(100))]
    assert [upload.number for upload in schedule(traffic, {"author"})] == [0] * 4 + [1] * 4
