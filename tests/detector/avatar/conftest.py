import numpy as np
import pytest

from detector.avatar.scorer import AvatarScorer
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, Recording
from replay.data.arena import MAPS, play


@pytest.fixture(scope="session")
def trace():
    """Simulated play, the same for the same seed."""

    def trace(label, seed, seconds=120, tick_ms=50, map_name=MAPS[0]):
        return play(label, seconds, np.random.default_rng(seed), tick_ms, map_name)

    return trace


@pytest.fixture(scope="session")
def scorer():
    return AvatarScorer.load()


@pytest.fixture(scope="session")
def humans(trace):
    return [Recording(f"s{n}", f"p{n}", HUMAN, trace(HUMAN, 1000 + n, 200)) for n in range(30)]


@pytest.fixture(scope="session")
def reference_of(scorer):
    return lambda humans: scorer.open_reference(scorer.encode_reference(humans))


@pytest.fixture(scope="session")
def reference(reference_of, humans):
    return reference_of(humans)


@pytest.fixture(scope="session")
def examples(trace):
    return [trace("waypoint_bot", 2000 + n, 240) for n in range(3)]


@pytest.fixture(scope="session")
def heads(scorer, reference, examples):
    return {"runner": scorer.fit(examples, reference)}


@pytest.fixture(scope="session")
def send(scorer, heads):
    """Step one batch of (slot, points) uploads."""

    def send(sessions, batch, heads=heads):
        uploads = Uploads.of([points for _, points in batch], [slot for slot, _ in batch], False)
        return scorer.step(sessions, uploads, heads, DEFAULT_BUDGET)

    return send


@pytest.fixture(scope="session")
def watch(scorer, send, heads):
    """Score one session, sent as these uploads. Returns its looks and its summary."""

    def watch(*uploads, heads=heads):
        sessions = scorer.new_sessions()
        slot = sessions.open()
        looks = send(sessions, [(slot, points) for points in uploads], heads)
        return looks, sessions.summary(slot)

    return watch


@pytest.fixture(scope="session")
def alerts(watch, heads):
    def alerts(points, heads=heads):
        looks, summary = watch(points, heads=heads)
        assert summary.unjudged is None
        return bool(looks.passed.any())

    return alerts
