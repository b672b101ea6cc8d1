import numpy as np
import pytest
from scipy.stats import norm

from streams.cases.strength import OPENING, TIERS, strength, tier_of

CLEAN = -2.0


@pytest.mark.parametrize("alert", [7.0, 9.0, 30.0])
def test_two_alerts_in_two_sessions_outrank_two_in_two_hundred(alert):
    by_clean_sessions = [strength([alert] * 2 + [CLEAN] * clean) for clean in (0, 8, 198)]
    assert by_clean_sessions == sorted(set(by_clean_sessions), reverse=True)


def test_faint_signs_that_recur_open_a_case_that_none_would_alone():
    faint = np.linspace(4.5, 6.5, 12)
    assert max(strength([each]) for each in faint) < OPENING < strength(faint)


@pytest.mark.parametrize("share", [1, 0.3])
def test_one_odd_device_is_not_many_proofs(share):
    def played(sessions):
        odd = int(share * sessions)
        return strength([*np.linspace(5, 8, odd), *[CLEAN] * (sessions - odd)])

    assert played(2000) < played(100) + 1
    assert played(2000) < TIERS["high"]


def test_the_top_tier_takes_more_than_one_session_however_blatant():
    assert [tier_of(strength([1e6] * count)) for count in (0, 1, 2)] == ["low", "medium", "high"]


@pytest.mark.parametrize("lasting", [0.0, 0.5, 0.9])
def test_simulated_honest_players_rarely_reach_a_tier_however_dependent_their_sessions(lasting):
    rng = np.random.default_rng(0)
    own, noise = rng.normal(size=(10_000, 1)), rng.normal(size=(10_000, 20))
    surprises = -norm.logsf(np.sqrt(lasting) * own + np.sqrt(1 - lasting) * noise)
    found = np.array([strength(each) for each in surprises if each.max() > 3])
    assert (found >= TIERS["high"]).sum() <= 1
    assert (found >= OPENING).sum() <= 100


def test_a_blatant_session_in_two_outranks_a_device_that_always_just_passes_the_threshold():
    device = [9.0, 8.9, 8.8, 8.1, 7.4, 7.4, 7.2, 6.9, 6.1, 5.9]
    assert strength([14.0, CLEAN]) > strength(device) + 1


@pytest.mark.parametrize("level", [4.5, 6.5, 8.5, 10.5, 20])
def test_sessions_that_are_all_suspect_keep_a_case_open_however_alike_and_many(level):
    assert strength([level] * 500) >= OPENING
