from dataclasses import replace

import numpy as np
import pytest

from detector import Detector
from detector.interface import RECORDING
from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data.simulator import KNOWN, play, simulate
from replay.evaluation.touch.episodes import Game
from replay.evaluation.touch.serving import CachingScorer
from replay.evaluation.touch.stress import splice


@pytest.fixture(scope="module")
def sessions():
    played = list(simulate("battle", 40, 1, [*KNOWN])) + list(simulate("battle", 10, 2, [HUMAN]))
    recorded = play(HUMAN, 60, np.random.default_rng(0)).points(typed=True)
    looped = splice([replace(played[-1], points=recorded)] * 4)
    return [*played, looped, replace(looped, points=recorded[:3]), splice(played[:4])]


def test_cached_looks_are_the_scorers_own_embeddings(sessions):
    plays = [each.points for each in sessions]
    cached, direct = CachingScorer.load().embed(plays), TouchScorer.load().embed(plays)
    assert cached.counts.tolist() == direct.counts.tolist()
    assert cached.depths.tolist() == direct.depths.tolist()
    np.testing.assert_allclose(cached.pools, direct.pools, atol=1e-3)


def test_serving_from_the_cache_gives_the_alerts_of_the_library(sessions):
    humans = list(simulate("battle", 40, 3, [HUMAN]))
    examples = [replace(each, label="own") for each in simulate("battle", 5, 4, [KNOWN[0]])]
    detector, game = Detector(), Game(CachingScorer.load(), humans)
    detector.set_reference(humans)
    detector.add_pattern("own", examples)
    game.scorer.serve(sessions[::3], {})  # Some are cached already, and under other heads.

    outcomes = game.scorer.serve(sessions, game.shipped | game.fit("own", examples))

    verdicts = list(detector.scan(sessions))
    assert [list(each.alerts.items()) for each in outcomes] == [
        [(found.pattern, found.events) for found in each.detections] for each in verdicts
    ]
    assert [each.events for each in outcomes] == [0 if v.unjudged else v.events for v in verdicts]
    assert {name for each in outcomes for name in each.alerts} > {"own", RECORDING}
