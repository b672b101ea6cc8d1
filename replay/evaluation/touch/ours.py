"""Tapwatch as a method: the worker's own fit and decision rule, on sessions encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.core.embeddings import Embedded
from detector.errors import RefusedError
from detector.interface import DEFAULT_BUDGET
from detector.points import Points
from detector.touch.features.filling import WINDOW
from detector.touch.fitting import fit_head
from detector.touch.heads import Head, judge
from detector.touch.network.encoder import LEARNED
from detector.touch.reference import Reference, fit_reference
from detector.touch.scorer import TouchScorer
from replay.data.strokes import Indices
from replay.evaluation.method import Against, Episode, Verdicts


@dataclass(frozen=True)
class Ours:
    scorer: TouchScorer
    learned: bool = True
    """False leaves plain session statistics, with the same whitened head."""

    @property
    def name(self) -> str:
        return "Tapwatch" if self.learned else "Statistics"

    @property
    def share(self) -> float:
        """A new pattern's part of the budget, beside the known patterns and `anomaly`."""
        return DEFAULT_BUDGET / (len(self.scorer.known) + 2)

    def read(self, sessions: Sequence[Points]) -> Against:
        return partial(self.against, self.embed(sessions))

    def embed(self, sessions: Sequence[Points]) -> Embedded:
        embedded = self.scorer.network.embed(sessions)
        if not self.learned:
            embedded.windows[:, :LEARNED] = 0
        return embedded

    def reference(self, embedded: Embedded, humans: Indices, players: Sequence[str]) -> Reference:
        numbers = self.scorer.number_players(players)
        return fit_reference(self.scorer.network.metric, embedded.select(humans), numbers)

    def against(self, embedded: Embedded, humans: Indices, players: Sequence[str]) -> Episode:
        return partial(self.episode, embedded, self.reference(embedded, humans, players))

    def episode(
        self, embedded: Embedded, reference: Reference, examples: Indices, tests: Indices
    ) -> Verdicts:
        try:
            head = fit_head(embedded.select(examples), reference)
        except RefusedError:
            return Verdicts(embedded.counts[tests] > 0, np.full(len(tests), np.inf), refused=True)
        return decide([head], embedded.select(tests), self.share)


def decide(heads: Sequence[Head], sessions: Embedded, budget: float) -> Verdicts:
    """Find each session's first alert by any head. Events are rounded up to a whole window."""
    scores, thresholds = judge(heads, sessions.pools, sessions.numbers, budget)
    events = np.where((scores > thresholds).any(1), sessions.numbers * WINDOW, np.inf)
    return Verdicts(sessions.counts > 0, -sessions.peaks(-events.astype(np.float32)).astype(float))
