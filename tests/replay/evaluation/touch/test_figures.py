import numpy as np
import pytest

from replay.evaluation.touch.baselines import Scored, calibrate, recall_at
from replay.evaluation.touch.datasets import Kind, Origin
from replay.evaluation.touch.figures import Share, f1, flagged, mean, recall
from replay.evaluation.touch.serving import Outcome
from replay.evaluation.touch.tables import tabulate
from replay.evaluation.touch.trials import PATTERNS, Trial, Trials

AIM, BOT = (Kind("set", Origin.RECORDED, name) for name in ("aim", "bot"))


def trial(session, *alerts, cheat=True, events=20, kind=AIM):
    return Trial(kind, session, cheat, Outcome(events, dict.fromkeys(alerts, 20), np.zeros(0)))


def test_an_unjudged_cheat_is_a_miss_and_an_unjudged_human_is_not_counted():
    assert flagged([trial("a", "aim"), trial("b", events=0)]) == (1, 2)
    assert flagged([trial("a", "aim", cheat=False), trial("b", cheat=False, events=0)]) == (1, 1)


def test_trying_a_session_again_does_not_narrow_the_interval():
    again = [trial("a", cheat=False)] * 3 + [trial("a", "anomaly", cheat=False)]
    assert flagged(again) == (0.25, 1)


def test_a_few_hundred_clean_humans_do_not_prove_one_in_a_thousand():
    assert Share(0, 300).per(1000, 1) == "0.0 (0.0-12.2)"


def test_f1_takes_a_wrong_name_as_a_miss_and_any_alert_on_a_human_as_false():
    trials = [trial("a", "aim"), trial("b", "anomaly"), trial("c", "tap-macro", cheat=False)]
    assert (f1(trials), recall(trials)) == (0.5, 1.0)


def test_every_family_weighs_the_same():
    assert mean([*[trial("a", "aim")] * 9, trial("b", kind=BOT)], recall) == "0.50"


def test_alerts_are_counted_for_caught_sessions_and_names_for_alerts():
    trials = Trials()
    trials[PATTERNS].extend([trial("a", "anomaly", "aim"), trial("b", "bot"), trial("c")])
    (names,) = (table for table in tabulate(trials) if table.rows)
    assert names.rows[0][-2:] == ("1.50", "0.33")


def test_calibration_is_the_same_whatever_a_methods_scale():
    held_out = np.random.default_rng(0).exponential(size=5000)
    scores = np.array([-np.inf, 3.0, 7.0])
    assert calibrate(scores, held_out) == pytest.approx(scores, rel=0.05)
    assert calibrate(9 * scores - 4, 9 * held_out - 4) == pytest.approx(calibrate(scores, held_out))


def test_methods_are_compared_where_they_accuse_equally_many():
    results = [Scored("method", 1, AIM, np.array([97.5, 98.5, 99, 200]), np.arange(100.0))]
    assert [recall_at(results, rate) for rate in (0.001, 0.01, 0.02)] == [[0.25], [0.75], [1.0]]
