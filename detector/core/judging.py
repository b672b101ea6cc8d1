"""Summing up a head, or whole sessions, from the scores of their looks."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from detector.core.calibration import LOWEST, MOST_CHANCES
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.references import Member
from detector.core.scores import RankedHead, Scores
from detector.interface import HeadFacts, Judgement


class FittedHead(RankedHead, Protocol):
    @property
    def held_out(self) -> Floats:
        """[looks of the reference]: their scores, each by a fit that did not see its player."""

    @property
    def example_scores(self) -> Sequence[float]: ...

    @property
    def examples_set_aside(self) -> int: ...

    @property
    def lookalikes(self) -> Sequence[Member]: ...

    @property
    def negatives_ignored(self) -> int: ...


def describe_head(head: FittedHead, humans: Embeddings, budget: float) -> HeadFacts:
    return HeadFacts(
        threshold=head.threshold(budget),
        example_scores=list(head.example_scores),
        examples_set_aside=head.examples_set_aside,
        lookalikes=list(head.lookalikes),
        negatives_ignored=head.negatives_ignored,
        reference_flagged=int((humans.peaks(head.held_out) > head.threshold(budget)).sum()),
        highest_human=float(head.held_out.max()),
    )


def upper_decile(head: FittedHead, humans: Embeddings) -> float:
    # Where a sketch has only its last look, that was discounted for the looks before it.
    first_looks = (head.held_out + np.log(humans.depths.clip(max=MOST_CHANCES)))[
        humans.numbers == 1
    ]
    return float(np.quantile(first_looks, 0.9))


def judge_sessions(
    looks: Scores, sessions: Embeddings, reasons: Callable[[int, int], list[str]]
) -> Judgement:
    """Give each session its highest scores. `reasons` is for a look and a column."""
    scores, recent = (
        np.maximum(sessions.peaks(each), LOWEST) for each in (looks.scores, looks.recent)
    )
    plain = sessions.peaks(looks.plain.astype(np.float32)) > 0

    def best_reasons(row: int, column: int) -> list[str]:
        own = np.flatnonzero(sessions.owners == row)
        return reasons(int(own[looks.scores[own, column].argmax()]), column) if len(own) else []

    summed = Scores(looks.patterns, looks.ranks, looks.limits, scores, recent, plain)
    return Judgement(*summed.fields(), sessions.counts > 0, best_reasons)
