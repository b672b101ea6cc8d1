"""The harder conditions of one origin, as tables."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

import numpy as np

from replay.data.simulator import KNOWN, play
from replay.evaluation.touch.episodes import Result, split_humans
from replay.evaluation.touch.hours import Delays, an_hour, measure_delays
from replay.evaluation.touch.stress import SHOTS, Stress
from replay.evaluation.touch.summary import Mean, Rate, by_family
from replay.evaluation.touch.tables import figure
from replay.playback.tables import Table

_HOURS = 20
_CHEATS_A_PATTERN = 8


def _gather(stresses: Sequence[Stress], run: Callable[[Stress], Iterable[Result]]) -> list[Result]:
    return [result for stress in stresses for result in run(stress)]


def bad_labels(origin: str, stresses: Sequence[Stress], results: Sequence[Result]) -> Table:
    conditions = {
        "Clean": [result for result in results if result.shots == SHOTS],
        "One example is a human": _gather(stresses, Stress.mislabelled),
        "3% of the reference cheats": _gather(stresses, Stress.contaminated),
    }
    rows = [
        (name, str(Mean.of(some, attrgetter("f1"))), str(Rate.of(some)))
        for name, some in conditions.items()
        if some
    ]
    header = ("Condition", "F1", "False per 1,000")
    return Table(f"Wrong labels, on {origin} cheats at {SHOTS} shots", header, rows)


def anomaly(origin: str, stresses: Sequence[Stress]) -> Table:
    results = _gather(stresses, Stress.anomaly)
    groups = {" ".join(key): some for key, some in by_family(results).items()}
    groups = (groups if origin != "generated" else {}) | {"Mean across families": results}
    rows = [
        (name, str(Mean.of(some, attrgetter("recall"))), str(Rate.of(some)))
        for name, some in groups.items()
        if some
    ]
    header = ("Family", "Flagged", "False per 1,000")
    return Table(f"The anomaly head, with no example, on {origin} cheats", header, rows)


def humans(origin: str, stresses: Sequence[Stress]) -> Table:
    rows = []
    for stress in stresses:
        ordinary, alone = list(stress.ordinary()), stress.without_reference()
        refused = f"{np.mean([result.refused for result in ordinary]):.0%}"
        figures = (str(alone), str(stress.all_heads()), refused, str(Rate.of(ordinary)))
        rows.append((stress.ground.name, f"{alone.sessions:,}", *figures))
    return Table(
        f"False alerts per 1,000 humans, beside {origin} cheats",
        ("Data set", "Sessions", "No reference", "All heads", "Humans refused", "Their heads"),
        rows,
        caption="No reference: the shipped model alone. All heads: the game's reference, the"
        " shipped heads and a head for every family. Humans refused: ordinary sessions published"
        " as a cheat; their heads: false alerts of those updates.",
    )


def long_sessions(origin: str, stresses: Sequence[Stress], seed: int) -> Table:
    rows = []
    for stress in stresses:
        if delays := _delays(stress, np.random.default_rng(seed)):
            medians = (figure(np.median(d), 0) for d in (delays.at_once, delays.after_an_hour))
            flagged = f"{delays.honest_hours_flagged} of {delays.honest_hours}"
            rows.append((stress.ground.name, *medians, flagged))
    return Table(
        f"Events until the alert, on {origin} cheats whose pattern is known",
        ("Data set", "From the start", "After an hour", "Honest hours flagged"),
        rows,
        caption="Medians, with a miss counted as never. An hour is spliced from test humans, for"
        " both classes alike.",
    )


def _delays(stress: Stress, rng: np.random.Generator) -> Delays | None:
    """The simulator's known patterns are the shipped ones; others are published from examples."""
    ground, heads = stress.ground, dict(stress.shipped[0])
    sessions, cheats = ground.sessions, []
    if ground.origin == "simulated":
        cheats = [(name, play(name, 120, rng).points(typed=True)) for name in KNOWN * 20]
    for drawn in stress.draws():
        if ground.origin != "simulated" and drawn.seed == 0 and (head := stress.head(drawn)):
            heads[drawn.family] = head
            cheats += [(drawn.family, sessions[i]) for i in drawn.cheats[:_CHEATS_A_PATTERN]]
    if not cheats:
        return None
    honest = [sessions[i] for i in split_humans(ground, 0)[1]]
    hours = [an_hour(honest, rng) for _ in range(_HOURS)]
    return measure_delays(stress.ours.scorer, heads, hours, cheats)
