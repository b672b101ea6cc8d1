"""From data sets and a model to what is evaluated on whom."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from detector.errors import TapwatchError
from detector.points import HUMAN, Recording, player_key
from detector.touch.reference import LEAST_SESSIONS
from detector.touch.scorer import TouchScorer
from replay.data.simulator import GAMES
from replay.evaluation.method import Method
from replay.evaluation.touch.discovery import discovery
from replay.evaluation.touch.grounds import Ground, Stage
from replay.evaluation.touch.ours import Ours
from replay.evaluation.touch.rivals import paper_methods
from replay.evaluation.touch.study import Study
from replay.outputs import make_folder
from replay.paper import NAMES
from replay.playback.tables import Table
from replay.playback.terminal import Terminal
from replay.training.tasks import hosts_of


class Plan:
    def __init__(
        self, sets: Mapping[str, Sequence[Recording]], model: Path | None, terminal: Terminal
    ) -> None:
        self._scorer, self._terminal = TouchScorer.load(model), terminal
        # The fit's constants were tuned with the shipped model, so its players are never scored.
        notes = (self._scorer.notes, TouchScorer.load().notes)
        seen = {
            key for each in notes for kind in ("trained", "tuned") for key in each.get(kind, ())
        }
        self._grounds = [
            Ground(
                f"{name} (simulated)" if name in GAMES else Path(name).resolve().name.split(".")[0],
                "simulated" if name in GAMES else "recorded",
                recordings,
                lambda player: player_key(player) in seen,
            )
            for name, recordings in sets.items()
        ]
        if len({ground.name for ground in self._grounds}) < len(self._grounds):
            raise TapwatchError("two data sets have the same name; rename one")
        for ground in self._grounds:
            _require_humans(ground)

    def rivals(self, paper: Sequence[str], folder: Path) -> list[Method]:
        names = NAMES if "all" in paper else paper
        if unknown := [name for name in names if name not in NAMES]:
            raise TapwatchError(f"--paper takes all or {', '.join(NAMES)}; not {unknown[0]}")
        rivals: list[Method] = [Ours(self._scorer, learned=False)]
        if names:
            make_folder(folder)
            sources = [hosts_of(self._trained_on(ground)) for ground in self._grounds]
            rivals += paper_methods(names, folder, [s for s in sources if s], self._terminal)
        return rivals

    def run(
        self, rivals: Sequence[Method], families: int, seeds: int, seed: int, report: Path | None
    ) -> Iterator[Table]:
        study = Study(Ours(self._scorer), rivals, seeds, seed, report, self._terminal)
        rng = np.random.default_rng(seed)
        recorded = [ground for ground in self._grounds if ground.origin == "recorded"]
        stages = [stage for stage in map(Stage, recorded) if families and stage.usable]
        generated = [stage.generate(stage.draw_families(families, rng), rng) for stage in stages]
        for origin in ("recorded", "generated", "simulated"):
            if grounds := [each for each in (*self._grounds, *generated) if each.origin == origin]:
                yield from study.of_origin(origin, grounds)
        auto_encoder = any(rival.name == "encdec-ad" for rival in rivals)
        yield discovery(self._scorer, self._grounds, seed, paper=auto_encoder)
        if stages and report:
            with self._terminal.progress("Adapting a cheat"):
                study.plot_adaptation(stages, report / "adaptation.png")

    def _trained_on(self, ground: Ground) -> list[Recording]:
        trained = set(self._scorer.notes.get("trained", ()))
        humans = (each for each in ground.recordings if each.label == HUMAN)
        return [each for each in humans if player_key(each.player) in trained]


def _require_humans(ground: Ground) -> None:
    players = len(np.unique(ground.players[ground.strangers(HUMAN)]))
    sessions = (ground.labels == HUMAN).sum()
    if players < 2 or sessions < 2 * LEAST_SESSIONS:
        raise TapwatchError(
            f"{ground.name}: the evaluation needs {2 * LEAST_SESSIONS} human sessions, with two"
            f" players that the model never saw; found {sessions} and {players}"
        )
