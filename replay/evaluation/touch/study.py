"""Run every method on every ground, and gather the tables and plots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from replay.evaluation.method import Method
from replay.evaluation.touch import conditions, tables
from replay.evaluation.touch.adaptation import adapt, plot_adaptation
from replay.evaluation.touch.episodes import Result, run_episodes, split_humans
from replay.evaluation.touch.grounds import Ground, Stage
from replay.evaluation.touch.ours import Ours
from replay.evaluation.touch.shortcuts import best_statistics
from replay.evaluation.touch.stress import Stress
from replay.evaluation.touch.summary import Mean, comparable, group
from replay.playback.tables import Table
from replay.playback.terminal import Terminal

_PLOTTED = ("Tapwatch", "Statistics", "fcdgame")


@dataclass(frozen=True)
class Study:
    ours: Ours
    rivals: Sequence[Method]
    seeds: int
    seed: int
    report: Path | None
    terminal: Terminal

    def of_origin(self, origin: str, grounds: Sequence[Ground]) -> Iterator[Table]:
        with self.terminal.progress(f"Encoding for {origin} cheats"):
            stresses = [
                Stress(self.ours, ground, self.ours.embed(ground.sessions), self.seeds)
                for ground in grounds
            ]
        if results := self._episodes(stresses):
            own = results[self.ours.name]
            shortcuts = {
                (ground.name, family): best
                for ground in grounds
                for family, best in best_statistics(ground).items()
            }
            yield tables.by_shots(origin, own, shortcuts)
            if reserved := [result for result in own if result.family in result.ground.reserved]:
                yield tables.by_shots("reserved generated", reserved, shortcuts)
            yield tables.by_method(origin, results)
            yield tables.each_family(origin, own, shortcuts)
            yield tables.false_alerts(origin, own)
            yield conditions.bad_labels(origin, stresses, own)
            yield conditions.long_sessions(origin, stresses, self.seed)
            if self.report:
                _plot_shots(origin, results, self.report / f"f1-{origin}.png")
        yield conditions.anomaly(origin, stresses)
        yield conditions.humans(origin, stresses)

    def plot_adaptation(self, stages: Sequence[Stage], path: Path) -> None:
        rng, recalls = np.random.default_rng(self.seed), []
        for stage in stages:
            ground = stage.generate([], rng)
            humans = split_humans(ground, 0)[0]
            embedded = self.ours.embed(ground.sessions)
            reference = self.ours.reference(embedded, humans, ground.names(humans))
            recalls.append(adapt(self.ours, stage, reference, rng))
        plot_adaptation(recalls, ", ".join(stage.ground.name for stage in stages), path)

    def _episodes(self, stresses: Sequence[Stress]) -> dict[str, list[Result]]:
        results: dict[str, list[Result]] = {}
        for stress in (each for each in stresses if each.ground.families):
            ground = stress.ground
            for method in (self.ours, *self.rivals):
                with self.terminal.progress(f"{method.name} on {ground.name}"):
                    against = (
                        partial(self.ours.against, stress.embedded)
                        if method is self.ours
                        else method.read(ground.sessions)
                    )
                    for result in run_episodes(ground, against, self.seeds):
                        results.setdefault(method.name, []).append(result)
        return results


def _plot_shots(origin: str, methods: dict[str, list[Result]], path: Path) -> None:
    figure = Figure(figsize=(5.5, 3.8), layout="constrained")
    chart = figure.subplots()
    for name in (name for name in _PLOTTED if name in methods):
        by_shots = dict(sorted(group(comparable(methods[name]), attrgetter("shots")).items()))
        shots, means = list(by_shots), [Mean.of(r, attrgetter("f1")) for r in by_shots.values()]
        chart.plot(shots, [mean.value for mean in means], marker="o", label=name)
        chart.fill_between(shots, [m.low for m in means], [m.high for m in means], alpha=0.15)
        chart.set_xticks(shots)
    chart.set(xlabel="examples", ylabel="mean F1, with 95% interval", ylim=(0, 1.02))
    chart.set_title(f"{origin.capitalize()} cheats")
    chart.grid(alpha=0.3)
    chart.legend(loc="lower right")
    figure.savefig(path, dpi=90)
