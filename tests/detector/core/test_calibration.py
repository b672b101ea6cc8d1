import numpy as np
import pytest

from detector.core.calibration import Calibration, Tail, threshold
from detector.core.embeddings import Embeddings

PRIOR = Tail(start=0.0, decay=0.5)


def sessions(count, windows, seed, spread=1.0):
    """Simulated honest sessions whose one statistic has an exponential tail."""
    values = np.random.default_rng(seed).exponential(0.5 * spread, (count * windows, 1))
    return Embeddings.of(values.astype(np.float32), np.full(count, windows))


def flagged(calibration, played, budget):
    scores = calibration.score(played.pools[..., 0], played.depths)[:, 0]
    return (played.peaks(scores) > threshold(budget)).mean()


def fitted(humans):
    return Calibration(PRIOR, Tail.fit(PRIOR, humans.pools[..., 0], humans))


def test_a_session_ten_times_as_long_spends_under_twice_the_budget():
    short, long = (flagged(Calibration(PRIOR), sessions(3000, n, 0), 0.02) for n in (3, 30))
    assert 0 < long < 2 * short


def test_a_late_look_is_discounted_no_more_than_the_thirtieth():
    scores = Calibration(PRIOR).score(np.full((3, 4), 9.0), np.array([10, 30, 5000]))[:, 0]
    assert scores[0] > scores[1] == scores[2]


def test_a_game_whose_players_score_high_gets_a_higher_bar():
    played = sessions(4000, 1, 1, spread=2)
    assert flagged(Calibration(PRIOR), played, 0.01) > 0.08
    assert flagged(fitted(sessions(500, 1, 2, spread=2)), played, 0.01) < 0.025


def test_a_few_quiet_players_do_not_lower_the_bar():
    quiet = fitted(sessions(10, 1, 3, spread=0.1))
    assert flagged(quiet, sessions(4000, 1, 4), 0.01) == pytest.approx(0.01, abs=0.005)


def test_a_few_cheats_in_the_reference_do_not_raise_the_bar_past_themselves():
    humans = sessions(100, 1, 5)
    humans.pools[:5] = 30
    assert flagged(fitted(humans), humans, 0.001) == 0.05
