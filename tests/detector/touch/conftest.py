import numpy as np
import pytest

from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data.simulator import simulate


@pytest.fixture(scope="package")
def touch():
    return TouchScorer.load()


@pytest.fixture(scope="package")
def simulated():
    """Simulated sessions of one label, each seed with players of its own."""
    return lambda label, count, seed=1: [
        each.points for each in simulate("battle", count, 500 + seed, [label])
    ]


@pytest.fixture(scope="package")
def game_reference(touch):
    return touch.open_reference(touch.encode_reference(simulate("battle", 300, 500, [HUMAN])))


@pytest.fixture(scope="package")
def watch(touch):
    """Score whole sessions, and return the looks and each session's summary."""

    def run(recorded, heads=None):
        sessions = touch.new_sessions()
        slots = np.array([sessions.open() for _ in recorded])
        uploads = Uploads.of(recorded, slots)
        looks = touch.step(sessions, uploads, heads or touch.shipped_heads(None), DEFAULT_BUDGET)
        return looks, [sessions.summary(slot) for slot in slots]

    return run


@pytest.fixture(scope="package")
def flagged(watch):
    """Whether each session draws an alert."""

    def run(recorded, heads=None):
        looks, _ = watch(recorded, heads)
        alerts = looks.uploads[looks.passed.any(1)]
        return np.isin(np.arange(len(recorded)), alerts)

    return run
