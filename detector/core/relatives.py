"""Growing a few examples into many, from the other users of the same cheat."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detector.core.pooling import Floats, Integers
from detector.core.sketches import Play
from detector.errors import RefusedError
from detector.interface import Scorer

ENOUGH_EXAMPLES, _MOST = 8, 12
"""Fewer examples than the first are grown, by one session each of as many players as the second."""
_LEAST_PLAYERS, _SHORTLIST, _ROUNDS = 4, 300, 2
_HINT = 4.0
"""The score from which a session is worth a closer look. About one honest one in 50 reaches it."""
_ALIKE = 0.5
"""Examples and relatives must each score this share of what the best-scoring relatives do."""


def find_relatives(
    scorer: Scorer[Any, Any, Any],
    reference: Any,
    examples: Sequence[Play],
    plays: Sequence[Play],
    players: Sequence[str],
    budget: float,
) -> list[int]:
    """The numbers of those `plays` that are clearly the examples' cheat, or none.

    The examples only point at candidates. Each candidate must then be flagged by a head that was
    fitted to other candidates, so surely that no honest session among all the `plays` would be. A
    head that was fitted to the candidates alone must flag the examples. Honest users of one odd
    client can pass both tests, so the shipped heads must also see a hint of a tool in the group.
    """
    if len(examples) >= ENOUGH_EXAMPLES or len(set(players)) < _LEAST_PLAYERS:
        return []

    def scores(taught: Sequence[Play], judged: Sequence[Play]) -> Floats:
        head = scorer.fit(taught, reference, weak=True)
        return scorer.judge(judged, {"examples": head}, budget).scores[:, 0]

    def of(numbers: Integers) -> list[Play]:
        return [plays[number] for number in numbers.tolist()]

    try:
        hints = scores(examples, plays)
        near = np.argsort(-hints, kind="stable")[: min(_SHORTLIST, int((hints > _HINT).sum()))]
        group = _one_a_player(near, players)[:_LEAST_PLAYERS]
        for _ in range(_ROUNDS if len(group) >= _LEAST_PLAYERS else 0):
            again = scores([*examples, *of(group)], of(near))
            alike = near[np.argsort(-again, kind="stable")][: (again > _ALIKE * again.max()).sum()]
            group = _one_a_player(alike, players)[:_MOST]
        if len(group) < _LEAST_PLAYERS:
            return []
        held_out = np.empty(len(group), np.float32)
        for fold in range(_LEAST_PLAYERS):
            tested = np.arange(len(group)) % _LEAST_PLAYERS == fold
            held_out[tested] = scores(of(group[~tested]), of(group[tested]))
        sure, usual = np.log(len(plays) / budget), _ALIKE * float(np.median(held_out))
        group = group[held_out > max(sure, usual)]
        if len(group) < _LEAST_PLAYERS:
            return []
        confirmed = np.median(scores(of(group), examples)) > max(-np.log(budget), usual)
        odd = scorer.judge(of(group), scorer.shipped_heads(reference), budget).scores.max(1)
    except RefusedError:  # The examples are too short, which publishing them will say.
        return []
    return group.tolist() if confirmed and np.median(odd) > _HINT else []


def _one_a_player(numbers: Integers, players: Sequence[str]) -> Integers:
    """Each player's first, in the same order."""
    firsts = {players[number]: number for number in reversed(numbers.tolist())}
    return numbers[np.isin(numbers, list(firsts.values()))]
