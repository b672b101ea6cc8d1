"""The kinds of head, and how each scores a look."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from detector.core import calibration
from detector.core.calibration import LOWEST, Calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Floats, Integers
from detector.core.references import Member
from detector.core.scores import Rank, Scores
from detector.touch.batch import Batch, is_plain
from detector.touch.network.architecture import MACRO
from detector.touch.network.metric import Whitened, unit
from detector.touch.network.priors import MEASURED
from detector.touch.reference import Reference

_ODD, _MOST_SUPPORT = 6.0, 2.7
"""The oddness from which a look supports a game's own patterns, and the most that it adds."""


@dataclass(frozen=True)
class Negatives:
    """Looks of honest sessions that a head flagged. Each silences it on looks like itself."""

    directions: Floats
    """[negatives, SPANS, D], whitened."""
    least_cosines: Floats
    highest_scores: Floats

    def silence(self, whitened: Whitened, scores: Floats) -> Floats:
        cosines = np.einsum("lpd,npd->lpn", unit(whitened.values), self.directions, optimize=True)
        alike = (cosines > self.least_cosines) & (scores[..., None] < self.highest_scores)
        return np.where(alike.any(-1), LOWEST, scores)


@dataclass(frozen=True, kw_only=True)
class Head(ABC):
    rank: ClassVar[Rank]
    reference: Reference
    score_humans: Callable[[], Floats]
    score_examples: Callable[[], Sequence[float]] = tuple
    """These give `held_out` and `example_scores`, which scoring does not need."""
    examples_set_aside: int = 0
    lookalikes: Sequence[Member] = ()
    negatives: Negatives | None = None
    negatives_ignored: int = 0

    @property
    def held_out(self) -> Floats:
        """[looks of the reference]: their scores, each by a fit that did not see its player."""
        return self.score_humans()

    @property
    def example_scores(self) -> Sequence[float]:
        return self.score_examples()

    def threshold(self, budget: float) -> float:
        return calibration.threshold(budget)

    def score(self, batch: Batch) -> Floats:
        """Return [looks, SPANS]."""
        scores = self._score(batch)
        if self.negatives is None:
            return scores
        return self.negatives.silence(batch.whitened(self.reference), scores)

    def ceiling(self, batch: Batch) -> Floats:
        """[looks, SPANS]: what `score` cannot pass. Some heads know that without whitening."""
        return self._score(batch)

    def peaks(self, sessions: Embeddings) -> Floats:
        """Each session's highest score."""
        return sessions.peaks(self.score(Batch.of(sessions)).max(1))

    @abstractmethod
    def _score(self, batch: Batch) -> Floats: ...


@dataclass(frozen=True, kw_only=True)
class PatternHead(Head):
    """A game's own pattern: how far a look lies from the humans towards the examples."""

    rank = Rank.OWN
    direction: Floats
    """[1, SPANS, D]"""
    calibration: Calibration
    expected: float = 0.0
    """The score that a further session of the cheat is likely to reach."""

    def threshold(self, budget: float) -> float:
        return calibration.threshold(budget, self.expected)

    def ceiling(self, batch: Batch) -> Floats:
        raw = self.reference.whitening.ceiling(batch.described(self.reference), self.direction[0])
        return self.calibration.discounted(raw, batch.discounts) + _MOST_SUPPORT

    def _score(self, batch: Batch) -> Floats:
        whitening = self.reference.whitening
        raw = whitening.project(batch.whitened(self.reference), self.direction)[..., 0]
        scores = self.calibration.discounted(raw, batch.discounts)
        if self.reference.classifier:
            return scores + support(_score_oddness(self.reference, batch))
        if not self.reference.generic:
            return scores
        machine = batch.machine(self.reference.priors)
        return np.where(is_plain(machine), scores, np.minimum(scores, machine))


@dataclass(frozen=True, kw_only=True)
class MacroHead(Head):
    """A shipped pattern: the log-odds of a macro, where this is the likeliest of their names."""

    rank = Rank.SHIPPED
    number: int

    def ceiling(self, batch: Batch) -> Floats:
        return score_macros(self.reference, batch, lambda: np.full(1, np.inf, np.float32))

    def _score(self, batch: Batch) -> Floats:
        names, scores = batch.once(self.reference, lambda: self._score_any(batch))
        return np.where(names == self.number, scores, LOWEST)

    def _score_any(self, batch: Batch) -> tuple[Integers, Floats]:
        reference, naming = self.reference, self.reference.model.naming
        odds = batch.pools.reshape(-1, len(naming) - 1) @ naming[:-1] + naming[-1]
        scores = score_macros(reference, batch, lambda: _score_oddness(reference, batch))
        return odds.argmax(1).reshape(scores.shape), scores


@dataclass(frozen=True, kw_only=True)
class AnomalyHead(Head):
    """No examples: how like a tool a look is, beside the game's honest play."""

    rank = Rank.ANOMALY

    def _score(self, batch: Batch) -> Floats:
        return _score_oddness(self.reference, batch)


@dataclass(frozen=True, kw_only=True)
class RecordingHead(Head):
    """It passes on the score of `detector.recording`, which reads strokes and no embedding."""

    rank = Rank.RECORDING

    def _score(self, batch: Batch) -> Floats:
        return np.full(batch.pools.shape[1::-1], batch.recurrence, np.float32).T


def support(oddness: Floats) -> Floats:
    """A look that is nearly an anomaly needs less likeness to a pattern's examples.

    So a pattern also catches variants of its cheat, which lie far out but off its axis.
    """
    return np.asarray(np.clip(oddness - _ODD, 0, _MOST_SUPPORT))


def score_macros(reference: Reference, batch: Batch, oddness: Callable[[], Floats]) -> Floats:
    """With a reference, macros also name the anomalies that are more likely macros than not."""
    odds = batch.pools[..., MACRO]
    scores = reference.macros.discounted(odds, batch.discounts)
    if reference.generic or not (likely := odds > 0).any():
        return scores
    return np.where(likely, np.maximum(scores, oddness()), scores)


def _score_oddness(reference: Reference, batch: Batch) -> Floats:
    def score() -> Floats:
        pools = batch.described(reference)
        return oddness.score(pools, batch.whitened(reference).squares, batch.discounts)

    return batch.once(oddness := reference.oddness, score)


def score_looks(heads: Mapping[str, Head], batch: Batch, budget: float) -> Scores:
    pooled = np.empty((len(SPANS), len(batch.depths), len(heads)), np.float32).swapaxes(0, 1)
    for column, head in enumerate(heads.values() if len(pooled) else ()):
        pooled[..., column] = head.score(batch)
    priors = next((head.reference.priors for head in heads.values()), MEASURED)
    return Scores.of(heads, pooled, batch.plain(priors), budget)
