"""The whole touch evaluation: one data set after another, then the tables."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from detector.errors import TapwatchError
from detector.generation.hosts import hosts_of
from detector.points import Recording, player_key
from detector.touch.scorer import TouchScorer
from replay.data.simulator import GAMES
from replay.evaluation.touch import baselines, plots
from replay.evaluation.touch.clustering import cluster_families, clustering_table
from replay.evaluation.touch.datasets import DataSet, Players
from replay.evaluation.touch.episodes import Game, draw_episodes
from replay.evaluation.touch.generator import RESERVED, Generator
from replay.evaluation.touch.serving import CachingScorer
from replay.evaluation.touch.stress import start_late, stress
from replay.evaluation.touch.tables import by_family, tabulate
from replay.evaluation.touch.trials import NO_SETUP, Trials
from replay.playback.terminal import Terminal
from replay.training.tasks import Source


@dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `tapwatch evaluate`."""

    seeds: int
    families: int
    seed: int
    tuning: bool
    quick: bool
    model: Path | None
    paper: Sequence[str]
    paper_models: Path


class Study:
    def __init__(
        self, sets: Mapping[str, Sequence[Recording]], options: Options, terminal: Terminal
    ) -> None:
        self._options, self._terminal = options, terminal
        self._model = TouchScorer.load(options.model).file
        # The heads' constants were tuned with the shipped model, so its players count as seen too.
        players = Players.of(self._model.notes, TouchScorer.load().file.notes)
        self._sets = [
            DataSet(f"{name} (simulated)", sessions, simulated=True)
            if name in GAMES
            else players.divide(_title(name), sessions, tuning=options.tuning)
            for name, sessions in sets.items()
        ]
        if len({data.name for data in self._sets}) < len(self._sets):
            raise TapwatchError("two data sets have the same name; rename one")
        if not any(data.scored for data in self._sets):
            wanted = "the model was tuned on" if options.tuning else "the model never saw"
            raise TapwatchError(f"no data set has a player that {wanted}")
        self._paper = names = baselines.choose(options.paper)
        sources = self._sources() if names else []
        methods = [baselines.load(name, options.paper_models, sources, terminal) for name in names]
        self._trials, self._comparison = Trials(), baselines.Comparison(methods)
        self._clusters: list[tuple[str, ...]] = []

    def run(self, report: Path | None) -> None:
        for data in self._sets:
            with self._terminal.progress(f"Evaluating {data.name}"):
                self._evaluate(data)
        tables = [
            *tabulate(self._trials),
            clustering_table(self._clusters, paper="encdec-ad" in self._paper),
            self._comparison.table(),
        ]
        self._terminal.show(table for table in tables if table.rows)
        if report:
            title = "Each family of each data set"
            tables += [
                by_family(self._trials, title, lambda k: (k.origin, f"{k.data_set}: {k.name}"))
            ]
            text = json.dumps([asdict(table) for table in tables if table.rows], indent=1)
            (report / "evaluation.json").write_text(text, encoding="utf-8")
            plots.plot_no_example(self._trials, report / "no-example.png")
            plots.plot_comparison(self._comparison, report / "baselines.png")
            self._terminal.say(f"Report: {report}")

    def _evaluate(self, data: DataSet) -> None:
        options, trials, scorer = self._options, self._trials, CachingScorer(self._model, RESERVED)
        if not data.scored:
            self._terminal.say(f"{data.name}: left out, as none of its players may be scored.")
            return
        if not data.humans:
            trials.without_humans(Game(scorer), data.families, options.seed)
            return
        trained = set(self._model.notes.get("trained", ()))
        if data.simulated or any(player_key(each.player) in trained for each in data.others):
            self._terminal.say(f"{data.name}: the encoder was trained on this game.")
        generator = Generator(data, options.seed)
        honest = {data.honest: data.humans, **generator.honest(reserved=not options.tuning)}
        generated = generator.families(options.families, reserved=not options.tuning)
        families = {**data.families, **generated}
        trials.run(NO_SETUP, Game(scorer), honest | families)
        episodes = draw_episodes(data, scorer, options.seeds, options.seed)
        if not episodes:
            self._terminal.say(f"{data.name}: too few people for both a reference and a test.")
            return
        for episode in episodes:
            trials.episode(episode, honest, families)
        if self._paper:
            self._comparison.run(episodes, families)
        if options.quick:
            return
        stress(trials, episodes[0], honest, families)
        for episode in episodes[:2]:
            start_late(trials, episode, families)
        self._clusters += cluster_families(scorer, families, paper="encdec-ad" in self._paper)

    def _sources(self) -> list[Source]:
        """The paper's methods train on the players that the model did."""
        trained = set(self._model.notes.get("trained", ()))
        humans = ([e for e in d.others if player_key(e.player) in trained] for d in self._sets)
        return [Source(hosts) for hosts in map(hosts_of, humans) if hosts]


def _title(path: str) -> str:
    return Path(path).resolve().name.split(".")[0]
