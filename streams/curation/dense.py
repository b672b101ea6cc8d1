"""Finding a cheat that no pattern knows, as a dense group among sessions that drew no alert."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from detector.core.clusters import LEAST_MEMBERS
from detector.core.sketches import Play
from detector.errors import RefusedError
from streams.curation.discovery import examples_of, group
from streams.curation.input_tail import Seen
from streams.curation.references import as_human
from streams.patterns.heads import AnyScorer

_LEAST_PLAYERS, _MOST_TRIED = 3, 12
_NEAR = 1 / 3
"""A near miss scores this share of what a cluster does. Its members must outnumber those by 3."""


class Suspect(NamedTuple):
    seen: Seen
    reasons: Sequence[str] = ()


def dense_groups(
    scorer: AnyScorer, reference: Any, sessions: Sequence[Seen], budget: float
) -> list[list[Suspect]]:
    """Groups that a head can tell from ordinary play, each with its most typical member first.

    People cluster too. So a head is fitted to half of a cluster's players, and the cluster counts
    only if that head flags most of the other half. With no `reference`, the sessions are one.
    """
    if len(sessions) < LEAST_MEMBERS:
        return []
    plays = [each.play for each in sessions]
    crowd = plays if reference is None else []
    if crowd:
        with suppress(RefusedError):
            encoded = scorer.encode_reference(map(as_human, sessions), fitted=False)
            reference = scorer.open_reference(encoded)
    clusters = group(sessions, scorer.locate(plays, reference))
    minorities = [each for each in clusters if 2 * len(each) <= len(sessions)]
    found = (_confirmed(scorer, reference, e, crowd, budget) for e in minorities[:_MOST_TRIED])
    return [members for members in found if len(members) >= LEAST_MEMBERS]


def _confirmed(
    scorer: AnyScorer, reference: Any, cluster: Sequence[Seen], crowd: Sequence[Play], budget: float
) -> list[Suspect]:
    """`crowd` has the sessions that stand in for the game's reference, if any do.

    No bank then shows how people vary, and some of them stand out once they are set aside. So the
    cluster must score above all that chance could give in the crowd, and not shade into it.
    """
    players = list(dict.fromkeys(each.account for each in cluster))
    if len(players) < _LEAST_PLAYERS:
        return []
    held_out = set(players[1::2])
    examples = examples_of([each.play for each in cluster if each.account not in held_out])
    try:
        head = scorer.fit(examples, reference)
    except RefusedError:
        return []
    others = [each.play for each in cluster if each.account in held_out]
    # Every cluster that is tried is another chance to pick out the oddest of the people.
    tested = scorer.judge(others, {"group": head}, budget / max(_MOST_TRIED, len(crowd)))
    if tested.passed.mean() <= 0.5:
        return []
    if crowd:
        everyone = scorer.judge(crowd, {"group": head}, budget)
        near_misses = ~everyone.passed & (everyone.scores > _NEAR * np.median(tested.scores))
        if near_misses.sum() > _NEAR * len(cluster):
            return []
    judgement = scorer.judge([each.play for each in cluster], {"group": head}, budget)
    flagged = judgement.passed[:, 0]
    return [
        Suspect(cluster[row], judgement.reasons(row, 0)) for row in np.flatnonzero(flagged).tolist()
    ]
