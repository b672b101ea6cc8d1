"""The study's pictures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from detector.avatar.augmentation import play_time
from detector.avatar.resampling import follow_session
from detector.points import HUMAN, Recording
from replay.evaluation.avatar.methods import BINS, METHODS, SERVED, Methods, Stretches
from replay.evaluation.avatar.rates import Trial
from replay.evaluation.avatar.results import RATES, Results
from replay.evaluation.avatar.split import Traces
from replay.evaluation.avatar.trials import NOISY, SHORT

_COLOURS = ("#56b4e9", "#009e73", "#0072b2", "#cc79a7", "#e69f00", "#999999", "#000000")
_SIDES = (("Humans", False, "#0072b2"), ("Bots", True, "#d55e00"))
_TRAILS = 4


def draw(results: Results, test: Traces, methods: Methods | None, folder: Path) -> None:
    """Write a PNG for each picture that there are results for. `methods` are those for `SHORT`."""
    figures = {"trails": (_trails(test), "A minute of play, from above")}
    stretches = Stretches.of(test, SHORT)
    if methods and stretches.fewest():
        figures["paces"] = _paces(methods, stretches), f"Pace histograms of {SHORT} s of play"
        figures["embedding"] = _embedding(methods, stretches), f"Stretches of {SHORT} s of play"
    curves = {
        "lengths": ({"Length of play": results.lengths}, "Held-out players on held-out maps"),
        "noise": (_by_noise(results.noise), f"Noisy bots, also in training; {NOISY} s of play"),
        "unseen-noise": (
            _by_noise(results.unseen_noise),
            f"Noise on the test bots alone; {NOISY} s of play",
        ),
        "maps": ({"": results.maps}, f"Held-out players by map; {SHORT} s of play"),
    }
    for name, (rows, title) in curves.items():
        if all(rows.values()):
            figures[name] = _rates(rows, joined=name != "maps"), title
    for name, (figure, title) in figures.items():
        figure.suptitle(title + (" (simulated)" if results.simulated else ""))
        figure.savefig(folder / f"avatar-{name}.png", dpi=80)


def _by_noise(kinds: dict[str, list[Trial]]) -> dict[str, list[Trial]]:
    return {f"{kind} noise, as a share of a second's travel": rows for kind, rows in kinds.items()}


def _grid(rows: int, columns: int, height: float) -> tuple[Figure, Any]:
    figure = Figure(figsize=(12, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False)
    for plot in axes.flat:
        plot.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _rates(rows: dict[str, list[Trial]], joined: bool) -> Figure:
    figure, axes = _grid(len(rows), len(RATES), 1.2 + 3 * len(rows))
    for (label, trials), row in zip(rows.items(), axes, strict=True):
        for (rate, words), plot in zip(RATES.items(), row, strict=True):
            for place, (method, colour) in enumerate(zip(METHODS, _COLOURS, strict=True)):
                values = [100 * getattr(trial.rates[method], rate) for trial in trials]
                at, style = np.arange(len(trials)), {"color": colour, "label": method}
                if joined:
                    plot.plot(at, values, "o-", ms=4, lw=2.5 if method == SERVED else 1.2, **style)
                else:
                    plot.bar(at + (place - 3) * 0.12, values, 0.12, **style)
            names = [trial.condition.replace(" ", " " if joined else "\n", 1) for trial in trials]
            plot.set_xticks(range(len(trials)), names)
            plot.set(title=f"{words}, %", xlabel=label)
            plot.grid(axis="y", alpha=0.3)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _trails(traces: Traces) -> Figure:
    figure, axes = _grid(2, _TRAILS, 6)
    for (name, bot, colour), row in zip(_SIDES, axes, strict=True):
        side = [trace for trace in traces if (trace.label != HUMAN) == bot]
        for plot in row:
            plot.set_axis_off()
        for trace, plot in zip(_longest_of_each_player(side), row, strict=False):
            trails, _ = follow_session(trace.points)
            if len(trails.looks):
                for run in trails.runs(min(6, len(trails.looks) - 1))[0]:
                    plot.plot(run[:, 0], run[:, 1], color=colour, lw=1)
                plot.set(title=name.removesuffix("s"), aspect="equal", adjustable="datalim")
    return figure


def _longest_of_each_player(traces: Traces) -> Sequence[Recording]:
    ordered = sorted(traces, key=lambda trace: play_time(trace.points)[-1])
    longest = {trace.player: trace for trace in ordered}
    return [trace for trace in reversed(ordered) if longest[trace.player] is trace]


def _paces(methods: Methods, stretches: Stretches) -> Figure:
    figure, axes = _grid(1, 1, 3.5)
    histograms, edges = (
        methods.histograms(stretches),
        np.linspace(0, methods.longest_pace, BINS + 1),
    )
    for name, bot, colour in _SIDES:
        shares = 100 * histograms[stretches.bots == bot].mean(0)
        axes[0, 0].stairs(shares, edges, fill=True, alpha=0.55, color=colour, label=name)
    axes[0, 0].set(xlabel="Distance covered in a second", ylabel="Seconds, %")
    axes[0, 0].legend()
    return figure


def _embedding(methods: Methods, stretches: Stretches) -> Figure:
    figure, ((left, right),) = _grid(1, 2, 4.5)
    places, scores = methods.embedding(stretches), methods.scores(stretches)
    bins = np.histogram_bin_edges(scores, 50)
    for name, bot, colour in _SIDES:
        side = stretches.bots == bot
        left.scatter(*places[side].T, s=9, alpha=0.55, color=colour, label=name, linewidths=0)
        right.hist(scores[side], bins, density=True, alpha=0.55, color=colour)
    left.set(title="Published: Isomap of the pace histograms", xticks=[], yticks=[])
    left.legend()
    right.set(title="Served: the movement score", yticks=[])
    right.set_xlabel("0 is the training humans' mean, 1 the training bots'")
    return figure
