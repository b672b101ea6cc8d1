"""Recall as a cheat adapts. The cheat is a macro generated from a real player's own strokes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from detector.errors import RefusedError
from detector.interface import ANOMALY
from detector.points import HUMAN, Points
from detector.touch.heads import Head
from detector.touch.reference import Reference
from replay.data.strokes import Rng, Strokes, scatter
from replay.evaluation.touch.grounds import Stage
from replay.evaluation.touch.ours import Ours, decide
from replay.training.tasks import Host

_EVENTS, _SHOTS, _TESTS = 120, 5, 20
HEADS = ("head of the first version", "head of five new examples", "anomaly, with no example")


@dataclass(frozen=True)
class Macro:
    """A recorded round of strokes, played again and again."""

    jitter: float = 0.002
    length: int = 6
    share: float = 1.0
    events: int = _EVENTS
    reset: int = _EVENTS

    def play(self, human: Strokes, rng: Rng) -> Strokes:
        steps = np.arange(self.events)
        cheating = (steps + rng.integers(40)) % 40 < 40 * self.share
        order = np.where(cheating, steps % self.length, steps + self.length) % len(human)
        noise = self.jitter * cheating
        pauses = human.pauses[order] * np.exp(2 * noise * rng.normal(size=self.events))
        strokes = human.take(order).with_pauses(pauses)
        strokes = strokes.moved(noise * human.spread * scatter(rng, self.events))
        return replace(strokes, starts=strokes.starts + 1e7 * (steps // self.reset))


@dataclass(frozen=True)
class Adaptation:
    axis: str
    levels: Sequence[float]
    macro: Callable[[float], Macro]


ADAPTATIONS = {
    "More jitter": Adaptation(
        "% of the play area; twice that on pauses", (0.2, 1, 3, 10, 30), lambda v: Macro(v / 100)
    ),
    "Replayed human play": Adaptation(
        "strokes in the recording", (6, 12, 25, 50, 100), lambda v: Macro(length=int(v))
    ),
    "On and off": Adaptation(
        "% of every 40 strokes that cheat", (100, 75, 50, 25, 10), lambda v: Macro(share=v / 100)
    ),
    "Short sessions": Adaptation(
        "strokes in a session", (120, 60, 30, 20, 10), lambda v: Macro(events=int(v))
    ),
    "Clock resets": Adaptation(
        "strokes between jumps", (120, 20, 5, 2, 1), lambda v: Macro(reset=int(v))
    ),
}

Recalls = Mapping[str, np.ndarray]
"""By adaptation: [levels, HEADS]."""


def adapt(ours: Ours, stage: Stage, reference: Reference, rng: Rng) -> Recalls:
    hosts = stage.draw_hosts(_SHOTS + _TESTS, rng)
    teachers = {host.recording.player for host in hosts[:_SHOTS]}
    tested = [host for host in hosts if host.recording.player not in teachers] or hosts[_SHOTS:]

    def sessions(macro: Macro, some: Sequence[Host]) -> Iterator[Points]:
        for host in some:
            yield stage.record(host, HUMAN, macro.play(stage.cut(host, rng), rng)).points

    def fit(macro: Macro) -> list[Head]:
        try:
            return [ours.scorer.fit(list(sessions(macro, hosts[:_SHOTS])), reference)]
        except RefusedError:
            return []

    first, anomaly = fit(Macro()), [ours.scorer.shipped_heads(reference)[ANOMALY]]

    def recalls(macro: Macro) -> list[float]:
        tests = ours.embed(list(sessions(macro, tested)))
        return [decide(h, tests, ours.share).flagged.mean() for h in (first, fit(macro), anomaly)]

    return {
        name: np.array([recalls(each.macro(level)) for level in each.levels])
        for name, each in ADAPTATIONS.items()
    }


def plot_adaptation(recalls: Sequence[Recalls], hosts: str, path: Path) -> None:
    figure = Figure(figsize=(13, 3.4), layout="constrained")
    charts = figure.subplots(1, len(ADAPTATIONS), sharey=True)
    for chart, (name, each) in zip(charts, ADAPTATIONS.items(), strict=True):
        means = np.mean([recall[name] for recall in recalls], axis=0)
        for head, curve, marker in zip(HEADS, means.T, "os^", strict=True):
            chart.plot([f"{level:g}" for level in each.levels], curve, marker=marker, label=head)
        chart.set(title=name, xlabel=each.axis, ylim=(-0.03, 1.03))
        chart.grid(alpha=0.3)
    charts[0].set_ylabel("recall")
    figure.legend(*charts[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(f"A generated macro adapts, on unseen players of {hosts}", parse_math=False)
    figure.savefig(path, dpi=90)
