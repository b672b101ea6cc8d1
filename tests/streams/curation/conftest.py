import json
from dataclasses import replace

import numpy as np
import pytest

from detector.core.references import Member
from detector.core.sketches import points_of
from detector.core.trajectory import to_trajectory
from streams.commands import common, discover
from streams.indexer.background import BackgroundIndexer
from tests.streams.curation.studio import Studio
from tests.streams.fakes import END_BONUS, AddingScorer, touches

PLAIN = 5000
"""A total over this is plainly a machine's."""


class TellingScorer(AddingScorer):
    """Its evidence is one point at the session's total, which also gives a session's direction.

    Its reference lists its members. A member whose name starts with `odd` makes `heavy` strict.
    """

    def encode_reference(self, humans, cleared=(), fitted=True):
        self.given, self.cleared = list(humans), set(cleared)
        return json.dumps(sorted((each.session, each.player) for each in self.given)).encode()

    def open_reference(self, encoded):
        return [Member(*each) for each in json.loads(encoded)]

    def describe_reference(self, reference):
        sizes = {"sessions": len(reference), "players": len({each.player for each in reference})}
        return super().describe_reference(reference) | sizes | {"members": reference}

    def shipped_heads(self, reference, negatives=None):
        odd = any(each.session.startswith("odd") for each in reference or ())
        return {"heavy": 50} if odd else super().shipped_heads(reference, negatives)

    def locate(self, sessions, reference):
        angles = np.float32([points_of(play)["x"].sum() / 400 for play in sessions])
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def judge(self, plays, heads, budget):
        plain = np.array([points_of(play)["x"].sum() > PLAIN for play in plays])
        return replace(super().judge(plays, heads, budget), plain=plain)

    def step(self, sessions, uploads, heads, budget):
        looks = super().step(sessions, uploads, heads, budget)

        def explain(look, column):
            total = looks.scores[look, column] - END_BONUS * uploads.ends[look]
            trajectory = to_trajectory(touches(total))
            return {"reasons": ["it adds up; players: 1"], "trajectory": trajectory}

        return replace(looks, explain=explain, plain=looks.scores.max(1, initial=0) > PLAIN)


@pytest.fixture
def scorer(monkeypatch):
    """The commands use it too."""
    scorer = TellingScorer()
    for module in (common, discover):
        monkeypatch.setattr(module, "load_scorer", lambda *_: scorer)
    return scorer


@pytest.fixture
def studio(any_rig, scorer, tmp_path, capsys):
    with any_rig.worker(scorer, snapshot_seconds=0.2) as worker:
        yield Studio(any_rig, worker, tmp_path, capsys)


@pytest.fixture
def indexed(rig, scorer, tmp_path, capsys):
    """A studio that keeps a history."""
    with rig.worker(scorer) as worker, BackgroundIndexer(rig.settings) as indexer:
        yield Studio(rig, worker, tmp_path, capsys, indexer)
