"""Alerts as a worker would raise them: whole sessions, under the false-alert budget."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detector.avatar.augmentation import play_time
from detector.avatar.gaussian import Doubles
from detector.avatar.heads import Head
from detector.avatar.reference import Reference
from detector.avatar.scorer import AvatarScorer
from detector.errors import RefusedError
from detector.interface import ANOMALY, DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, Points
from replay.evaluation.avatar.conditions import HELD_OUT, HONEST, Condition, combined, noise, tick
from replay.evaluation.avatar.split import Split, Traces, map_of

DRAWS, SOON = 10, 70
"""Draws of the examples, and the seconds of play within which a bot should be caught."""
SHOTS = (1, 3)
_AS_RECORDED = {"As recorded": combined()}
FOR_HUMANS = _AS_RECORDED | HONEST | HELD_OUT
FOR_BOTS = _AS_RECORDED | {
    "8 Hz": tick(125),
    "10 Hz with smooth noise of 3%": combined(tick(100), noise(0.03, smooth=True)),
    "10 Hz with noise of 3%": combined(tick(100), noise(0.03)),
    "Noise of 10%": noise(0.1),
    "2 Hz": tick(500),
    "1 Hz": tick(1000),
}


@dataclass(frozen=True)
class Caught:
    """The shares of one bot's sessions that a head catches, over its draws."""

    label: str
    head: str
    condition: str
    soon: float
    ever: float
    seconds_to_alert: float | None
    """The median."""


@dataclass(frozen=True)
class Flagged:
    """Of the honest `sessions` that could be judged under one condition."""

    condition: str
    sessions: int
    patterns: int
    by_anomaly: int
    by_patterns: int
    """Summed over the drawn `patterns`."""
    least_margin: float


@dataclass(frozen=True)
class Live:
    caught: list[Caught]
    flagged: list[Flagged]


class _Watched(NamedTuple):
    seconds: Doubles
    """[sessions, heads]: the play before each alert, infinite where there is none."""
    judged: NDArray[np.bool_]
    least_margin: float


def measure_live(split: Split, seed: int) -> Live:
    """The training humans are the reference, and examples are drawn from the training bots."""
    scorer, rng = AvatarScorer.load(), np.random.default_rng(seed)
    try:
        humans = (trace for trace in split.train if trace.label == HUMAN)
        reference = scorer.open_reference(scorer.encode_reference(humans))
    except RefusedError:
        return Live([], [])

    def watch(label: str, condition: Condition, heads: Mapping[str, Head]) -> _Watched:
        sessions = [condition(trace.points, rng) for trace in split.test if trace.label == label]
        return _watch(scorer, sessions, heads)

    shipped = scorer.shipped_heads(reference)
    everything, caught = dict(shipped), list[Caught]()
    for label in sorted({str(t.label) for t in split.test if t.label != HUMAN}):
        bots = [trace for trace in split.train if trace.label == label]
        drawn = {
            f"{shots} shot": list(_draw(scorer, reference, bots, shots, rng)) for shots in SHOTS
        }
        heads = {f"{name} {n}": h for name, some in drawn.items() for n, h in enumerate(some)}
        everything |= {f"{label} {name}": head for name, head in heads.items()}
        seen = {name: watch(label, each, heads | shipped) for name, each in FOR_BOTS.items()}
        for kind, draws in (dict.fromkeys(drawn, DRAWS) | {ANOMALY: 1}).items():
            columns = [name.startswith(kind) for name in heads | shipped]
            caught += [
                _sum_up(label, kind, name, watched.seconds[:, columns], draws)
                for name, watched in seen.items()
            ]
    flagged = []
    for name, condition in FOR_HUMANS.items():
        seconds, judged, margin = watch(HUMAN, condition, everything)
        by_anomaly, *others = np.isfinite(seconds).sum(0).tolist()
        if sessions := int(judged.sum()):
            flagged.append(Flagged(name, sessions, len(others), by_anomaly, sum(others), margin))
    return Live(caught, flagged)


def _draw(
    scorer: AvatarScorer, reference: Reference, bots: Traces, shots: int, rng: np.random.Generator
) -> Iterator[Head]:
    """Each draw takes its examples from one map. Those that are refused yield nothing."""
    for _ in range(DRAWS if bots else 0):
        where = map_of(bots[int(rng.integers(len(bots)))])
        pool = [trace.points for trace in bots if map_of(trace) == where]
        with suppress(RefusedError):
            yield scorer.fit([pool[i] for i in rng.permutation(len(pool))[:shots]], reference)


def _watch(scorer: AvatarScorer, plays: list[Points], heads: Mapping[str, Head]) -> _Watched:
    sessions = scorer.new_sessions()
    slots = [sessions.open() for _ in plays]
    # Each drawn pattern stands for a deployment of its own, and shares its budget with `anomaly`.
    looks = scorer.step(sessions, Uploads.of(plays, slots), heads, DEFAULT_BUDGET * len(heads) / 2)
    seconds = np.full((len(plays), len(heads)), np.inf)
    for upload, points in enumerate(plays):
        own = looks.uploads == upload
        played = np.interp(looks.t[own], points["t"], play_time(points)) / 1000
        seconds[upload] = np.where(looks.passed[own], played[:, None], np.inf).min(
            0, initial=np.inf
        )
    judged = np.array([sessions.summary(slot).unjudged is None for slot in slots], np.bool_)
    return _Watched(seconds, judged, -float(looks.margins.max(initial=-np.inf)))


def _sum_up(label: str, head: str, condition: str, seconds: Doubles, draws: int) -> Caught:
    waits, trials = seconds[np.isfinite(seconds)], draws * len(seconds)
    median = float(np.median(waits)) if len(waits) else None
    soon = int((waits <= SOON).sum())
    return Caught(label, head, condition, soon / trials, len(waits) / trials, median)
