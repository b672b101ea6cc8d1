"""The episodes of one origin, as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from detector.points import Points
from replay.data.strokes import Indices
from replay.evaluation.touch.episodes import Result
from replay.evaluation.touch.summary import (
    Mean,
    Rate,
    by_family,
    comparable,
    group,
    median_events,
    precision,
    precision_at_prevalence,
)
from replay.playback.tables import Table

Shortcuts = Mapping[tuple[str, str], tuple[str, float]]
"""By data set and family: the best single statistic, and its F1."""

_F1, _SHOTS = attrgetter("f1"), attrgetter("shots")
_RATES = {20: "under 20 Hz", 45: "20 to 45 Hz", 90: "45 to 90 Hz", np.inf: "over 90 Hz"}


def figure(value: float, digits: int = 2) -> str:
    return f"{value:.{digits}f}" if np.isfinite(value) else "-"


def by_shots(origin: str, results: Sequence[Result], shortcuts: Shortcuts) -> Table:
    results = comparable(results)
    families = by_family(results)
    best = float(np.mean([shortcuts[family][1] for family in families]))
    rows = [
        (
            str(shots),
            str(Mean.of(some, _F1)),
            figure(precision(some), 3),
            figure(Mean.of(some, attrgetter("recall")).value, 3),
            str(Rate.of(some)),
            figure(precision_at_prevalence(some), 3),
            figure(median_events(some), 0),
            f"{np.mean([result.refused for result in some]):.0%}",
            figure(best),
        )
        for shots, some in sorted(group(results, _SHOTS).items())
    ]
    header = ("Shots", "F1", "Precision", "Recall", "False per 1,000", "Precision at 3%", "Events")
    return Table(
        f"Tapwatch on {origin} cheats",
        (*header, "Refused", "Best statistic"),
        rows,
        caption=f"Means over the {len(families)} families that reach every shot count,"
        " with 95% intervals. Events: the median seen until the alert.",
    )


def by_method(origin: str, methods: Mapping[str, Sequence[Result]]) -> Table:
    rows, counts = [], []
    for name, results in methods.items():
        results = comparable(results)
        shots = sorted(group(results, _SHOTS).items())
        counts = [str(count) for count, _ in shots]
        means = (figure(Mean.of(some, _F1).value, 3) for _, some in shots)
        rows.append((name, *means, str(Rate.of(results))))
    header = ("Method", *counts, "False per 1,000")
    return Table(f"Mean F1 on {origin} cheats, by method and shots", header, rows)


def each_family(origin: str, results: Sequence[Result], shortcuts: Shortcuts) -> Table:
    counts, rows = sorted({result.shots for result in results}), []
    for (name, family), some in by_family(results).items():
        shots, (statistic, best) = group(some, _SHOTS), shortcuts[name, family]
        means = (figure(Mean.of(shots[k], _F1).value) if k in shots else "-" for k in counts)
        mark = "*" if family in some[0].ground.reserved else ""
        rows.append((name, family + mark, statistic, figure(best), *means))
    header = ("Data set", "Family", "Best statistic", "Its F1", *map(str, counts))
    caption = "* has a trick that training never uses." if origin == "generated" else ""
    return Table(f"F1 of each {origin} family, by shots", header, rows, 3, caption)


def false_alerts(origin: str, results: Sequence[Result]) -> Table:
    rows = []
    for name, some in group(results, lambda result: result.ground.name).items():
        bands = np.array([_band(points) for points in some[0].ground.sessions])
        for band in _RATES.values():
            members = np.flatnonzero(bands == band)
            rate = Rate.of([_among(result, members) for result in some])
            if rate.sessions:
                rows.append((name, band, f"{rate.sessions:,}", str(rate)))
    header = ("Data set", "Sampling", "Human sessions", "False per 1,000")
    return Table(f"False alerts of one head for {origin} cheats", header, rows, 2)


def _among(result: Result, sessions: Indices) -> Result:
    humans, accused = (np.intersect1d(each, sessions) for each in (result.humans, result.accused))
    return replace(result, humans=humans, accused=accused)


def _band(points: Points) -> str:
    steps = np.diff(points["t"])
    rate = 1000 / np.median(steps[steps > 0]) if (steps > 0).any() else 0
    return next(name for most, name in _RATES.items() if rate < most)
