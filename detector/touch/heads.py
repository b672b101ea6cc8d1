"""The kinds of head, and how each scores a look."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from detector.core import calibration
from detector.core.calibration import LOWEST, Calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import SPANS, Floats, Integers
from detector.core.references import Member
from detector.core.scores import Rank, Scores
from detector.interface import DEFAULT_BUDGET
from detector.touch.network.encoder import MACHINE, MACRO
from detector.touch.network.metric import Whitened, Whitening
from detector.touch.network.priors import MEASURED, Priors
from detector.touch.reference import Reference

T = TypeVar("T")


@dataclass(frozen=True)
class Batch:
    """Looks to be scored."""

    pools: Floats
    """[looks, SPANS, D]"""
    depths: Integers
    recurrence: np.ndarray | float = LOWEST
    """[looks]: the score of a recording that has started over. Only a live session has one."""
    _done: dict[int, tuple[object, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, sessions: Embeddings) -> "Batch":
        return cls(sessions.pools, sessions.depths)

    def once(self, owner: object, work: Callable[[], T]) -> T:
        """Do the `work` of something that several heads share, or return what it gave before."""
        if id(owner) not in self._done:
            self._done[id(owner)] = owner, work()
        done: T = self._done[id(owner)][1]
        return done

    def whitened(self, whitening: Whitening) -> Whitened:
        return self.once(whitening, lambda: whitening(torch.from_numpy(self.pools)))

    def machine(self, priors: Priors) -> Floats:
        """[looks, SPANS]: how surprising its log-odds of a machine would be in any game."""
        return Calibration(priors.machine).score(self.pools[..., MACHINE], self.depths)

    def plain(self, priors: Priors) -> np.ndarray:
        """[looks]: whether it is plainly a macro or a recording, which no unknown game explains."""
        macro = Calibration(priors.macro).score(self.pools[..., MACRO], self.depths)
        return is_plain(np.maximum(macro.max(1), self.recurrence))


@dataclass(frozen=True)
class Negatives:
    """Looks of honest sessions that a head flagged. Each silences it on looks like itself."""

    directions: Tensor
    """[negatives, SPANS, D], whitened."""
    least_cosines: Floats
    highest_scores: Floats

    def silence(self, whitened: Whitened, scores: Floats) -> Floats:
        cosines = torch.einsum("lpd,npd->lpn", normalize(whitened.values, dim=-1), self.directions)
        alike = (cosines.numpy() > self.least_cosines) & (scores[..., None] < self.highest_scores)
        return np.where(alike.any(-1), LOWEST, scores)


@dataclass(frozen=True, kw_only=True)
class Head(ABC):
    rank: ClassVar[Rank]
    reference: Reference
    held_out: Floats
    """[looks of the reference]: their scores, each by a fit that did not see its player."""
    example_scores: Sequence[float] = ()
    examples_set_aside: int = 0
    lookalikes: Sequence[Member] = ()
    negatives: Negatives | None = None
    negatives_ignored: int = 0

    def threshold(self, budget: float) -> float:
        return calibration.threshold(budget)

    def score(self, batch: Batch) -> Floats:
        """Return [looks, SPANS]."""
        scores = self._score(batch)
        if self.negatives is None:
            return scores
        return self.negatives.silence(batch.whitened(self.reference.whitening), scores)

    def peaks(self, sessions: Embeddings) -> Floats:
        """Each session's highest score."""
        return sessions.peaks(self.score(Batch.of(sessions)).max(1))

    @abstractmethod
    def _score(self, batch: Batch) -> Floats: ...


@dataclass(frozen=True, kw_only=True)
class PatternHead(Head):
    """A game's own pattern: how far a look lies from the humans towards the examples."""

    rank = Rank.OWN
    direction: Tensor
    """[1, SPANS, D]"""
    calibration: Calibration
    expected: float = 0.0
    """The score that a further session of the cheat is likely to reach."""

    def threshold(self, budget: float) -> float:
        return calibration.threshold(budget, self.expected)

    def _score(self, batch: Batch) -> Floats:
        whitening = self.reference.whitening
        raw = whitening.project(batch.whitened(whitening), self.direction)[..., 0].numpy()
        scores = self.calibration.score(raw, batch.depths)
        if not self.reference.generic:
            return scores
        machine = batch.machine(self.reference.priors)
        return np.where(is_plain(machine), scores, np.minimum(scores, machine))


@dataclass(frozen=True, kw_only=True)
class MacroHead(Head):
    """A shipped pattern: the log-odds of a macro, where this is the likeliest of their names."""

    rank = Rank.SHIPPED
    naming: tuple[Floats, Floats]
    """The weights [D, names] and biases [names] of a linear discriminant."""
    number: int
    calibration: Calibration
    anomaly: "AnomalyHead | None"
    """With a reference, this head also names the anomalies that are more likely macros than not."""

    def _score(self, batch: Batch) -> Floats:
        names, scores = batch.once(self.naming, lambda: self._score_any(batch))
        return np.where(names == self.number, scores, LOWEST)

    def _score_any(self, batch: Batch) -> tuple[Integers, Floats]:
        odds = batch.pools[..., MACRO]
        scores = self.calibration.score(odds, batch.depths)
        if self.anomaly and (odds > 0).any():
            scores = np.where(odds > 0, np.maximum(scores, self.anomaly.score(batch)), scores)
        return (batch.pools @ self.naming[0] + self.naming[1]).argmax(-1), scores


@dataclass(frozen=True, kw_only=True)
class AnomalyHead(Head):
    """No examples: how like a machine a look is, or how far from the humans in any direction."""

    rank = Rank.ANOMALY
    machine: Calibration
    distance: Calibration
    typical: Floats
    """[SPANS]: the usual log of a held-out human's squared distance."""

    def combine(self, pools: Floats, squares: Floats, depths: Integers) -> Floats:
        far = self.distance.score(np.log(squares + 1e-9) - self.typical, depths)
        return np.maximum(far, self.machine.score(pools[..., MACHINE], depths))

    def _score(self, batch: Batch) -> Floats:
        squares = batch.whitened(self.reference.whitening).squares.numpy()
        return self.combine(batch.pools, squares, batch.depths)


@dataclass(frozen=True, kw_only=True)
class RecordingHead(Head):
    """It passes on the score of `detector.recording`, which reads strokes and no embedding."""

    rank = Rank.RECORDING

    def _score(self, batch: Batch) -> Floats:
        return np.full(batch.pools.shape[1::-1], batch.recurrence, np.float32).T


def is_plain(machine: Floats | np.floating) -> np.ndarray:
    """Whether these scores would alert in any game, with no reference."""
    return np.asarray(machine > calibration.threshold(DEFAULT_BUDGET))


@torch.inference_mode()
def score_looks(heads: Mapping[str, Head], batch: Batch, budget: float) -> Scores:
    pooled = np.empty((len(batch.depths), len(SPANS), len(heads)), np.float32)
    for column, head in enumerate(heads.values() if len(pooled) else ()):
        pooled[..., column] = head.score(batch)
    priors = next((head.reference.priors for head in heads.values()), MEASURED)
    return Scores.of(heads, pooled, batch.plain(priors), budget)
