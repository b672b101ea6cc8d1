from dataclasses import replace

import numpy as np
import pytest

from detector.core.trajectory import to_trajectory
from streams.cli import main
from streams.commands import common, discover
from streams.messages import decode_alert
from streams.review import retractions
from tests.streams.fakes import AddingScorer, touches


class TellingScorer(AddingScorer):
    """Its evidence is one point at the session's score, which also gives a session's direction."""

    def __init__(self):
        super().__init__()
        self.references = []

    def encode_reference(self, humans):
        self.references.append(sorted(each.session for each in humans))
        return b"reference"

    def open_reference(self, encoded):
        return self.model

    def locate(self, sessions, reference):
        angles = np.float32([points["x"].sum() / 400 for points in sessions])
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def step(self, sessions, uploads, heads, budget):
        looks = super().step(sessions, uploads, heads, budget)

        def evidence(look, column):
            trajectory = to_trajectory(touches(looks.scores[look, column]))
            return {"reasons": ["it adds up; players: 1"], "trajectory": trajectory}

        return replace(looks, evidence=evidence)


class Studio:
    """A deployment with a worker, run through its commands."""

    def __init__(self, rig, worker, scorer, folder, capsys):
        self.rig, self.worker, self.scorer = rig, worker, scorer
        self._folder, self._capsys = folder, capsys

    def run(self, *words):
        """Return a command's output. An argument of several lines becomes a file."""
        words = list(words)
        for number, word in enumerate(words):
            if "\n" in word:
                (path := self._folder / f"{number}.csv").write_text(word)
                words[number] = str(path)
        main([*words, *self.rig.flags])
        return self._capsys.readouterr().out

    def add(self, name, *xs, options=()):
        """An example for each x, by the player `p` and that x. The first is the threshold."""
        rows = "".join(f"s{x},p{x},1,{x},0,down\n" for x in xs)
        return self.run("patterns", "add", name, f"session,player,t,x,y,action\n{rows}", *options)

    def until(self, **versions):
        """Wait for the worker to have exactly these, beside `heavy`. `trial_aim` is `trial/aim`."""
        wanted = {"heavy": 0} | {name.replace("_", "/"): each for name, each in versions.items()}
        self.worker.wait_until(lambda: self.worker.watcher.versions == wanted, str(wanted))

    def play(self, session, *xs, **fields):
        self.rig.touch(session, *xs, **{"player": session} | fields)
        self.rig.settle(self.worker)

    def alerts(self, kind="alert"):
        found = (each for each in self.rig.alerts() if each.kind == kind)
        return sorted((each.session, each.pattern, each.pattern_version) for each in found)

    def shadowed(self):
        found = (decode_alert(each.value()) for each in self.rig.read(self.rig.topics.shadow))
        return sorted((each.session, each.pattern, each.shadow) for each in found)

    def id_of(self, session):
        return next(each.id for each in self.rig.alerts() if each.session == session)


@pytest.fixture
def studio(any_rig, tmp_path, monkeypatch, capsys):
    scorer = TellingScorer()
    for module in (common, discover):
        monkeypatch.setattr(module, "load_scorer", lambda _: scorer)
    monkeypatch.setattr(retractions, "SETTLE_SECONDS", 0)
    with any_rig.worker(scorer, snapshot_seconds=0.2) as worker:
        yield Studio(any_rig, worker, scorer, tmp_path, capsys)
