"""The report's pictures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from replay.evaluation.touch.baselines import Comparison, recall_at
from replay.evaluation.touch.figures import flagged
from replay.evaluation.touch.tables import pooled
from replay.evaluation.touch.trials import REFERENCE, Trials, group


def plot_no_example(trials: Trials, path: Path) -> None:
    cheats = (trial for trial in trials[REFERENCE] if trial.cheat)
    families = {key: flagged(some) for key, some in group(cheats, lambda t: pooled(t.kind)).items()}
    if not families:
        return
    order = sorted(families, key=lambda key: (key[0], families[key].hits / families[key].sessions))
    figure = Figure(figsize=(7, 1.5 + 0.19 * len(order)), layout="constrained")
    chart = figure.subplots()
    for origin, rows in group(range(len(order)), lambda row: order[row][0]).items():
        shares = [families[order[row]] for row in rows]
        values = np.array([share.hits / share.sessions for share in shares])
        errors = abs(np.array([share.interval for share in shares]).T - values)
        chart.errorbar(values, rows, xerr=errors, fmt="o", markersize=4, label=origin)
    chart.set_yticks(range(len(order)), [name for _, name in order], size=8, parse_math=False)
    chart.set(xlim=(-0.02, 1.02), ylim=(-1, len(order)), xlabel="share caught, with 95% interval")
    chart.set_title("Caught with a reference and no example")
    chart.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=90)


def plot_comparison(comparison: Comparison, path: Path) -> None:
    origins, rates = group(comparison.groups(), lambda row: row[0]), np.geomspace(0.001, 0.3, 40)
    if not origins:
        return
    figure = Figure(figsize=(2 + 3 * len(origins), 4), layout="constrained")
    charts = figure.subplots(1, len(origins), sharey=True, squeeze=False)[0]
    methods = list(dict.fromkeys(each.method for each in comparison.results))
    for chart, (origin, rows) in zip(charts, origins.items(), strict=True):
        for _, shots, method, some in rows:
            curve = [np.mean(recall_at(some, rate)) for rate in rates]
            style = f"C{methods.index(method) % 10}{'--' if shots == 1 else '-'}"
            chart.semilogx(1000 * rates, curve, style, label=f"{method}, from {shots}")
        chart.set(title=f"Cheats: {origin}", xlabel="false alerts per 1,000", ylim=(0, 1.02))
        chart.xaxis.set_major_formatter("{x:g}")
        chart.grid(alpha=0.3)
    charts[0].set_ylabel("mean recall")
    lines = charts[0].get_legend_handles_labels()
    figure.legend(*lines, loc="outside lower center", ncols=min(len(methods), 1 + len(origins)))
    figure.savefig(path, dpi=90)
