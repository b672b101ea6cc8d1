"""Heads, and the rule by which they judge a look."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from detector.core.calibration import Threshold
from detector.core.pooling import Floats, Integers
from detector.touch.network.encoder import DIMENSIONS, MACHINE, MACRO
from detector.touch.network.metric import Whitening

PLAIN = 7.0
"""The log-odds from which something is plainly a machine. Humans of an unknown game can reach 6."""
_EXACT = ("mean_equal_intervals_in_context", "mean_same_start_in_context")
MACHINE_GATE = torch.eye(len(DIMENSIONS))[MACHINE]
MACRO_GATE = torch.eye(len(DIMENSIONS))[MACRO] + torch.tensor(
    [0.4 * (d in _EXACT) for d in DIMENSIONS]
)
"""Exact timing and landing count too: a clicker on one spot gives the network little to read."""
_ALIKE = 0.6
"""The least cosine at which a look counts as being like a counter-example."""


@dataclass(frozen=True)
class Head:
    whitening: Whitening
    aim: Tensor
    threshold: Threshold
    gate: Tensor | None
    """[D], without the game's own reference: the weights of log-odds that must be plain."""
    usual: tuple[Floats, Floats]
    """[D] each: the ends of the humans' range, for evidence."""
    example_peaks: tuple[float, ...] = ()
    examples_set_aside: int = 0
    counters: Tensor | None = None
    """[rows, D]: the whitened directions of honest looks that were wrongly flagged."""

    def score(self, pools: Tensor) -> Floats:
        """Score pools [looks, SPANS, D], giving [looks]."""
        return score_looks(self.whitening, self.whitening(pools), pools, [self])[:, 0]


@torch.inference_mode()
def score_looks(
    whitening: Whitening, whitened: Tensor, pools: Tensor, heads: Sequence[Head]
) -> Floats:
    """Score pools [looks, SPANS, D] by their best span, giving [looks, heads]."""
    scores = whitening.score(whitened, torch.stack([head.aim for head in heads]))
    for column, head in enumerate(heads):
        if head.gate is not None:
            scores[..., column] *= torch.sigmoid(2 * (pools @ head.gate - PLAIN))
        if head.counters is not None:
            directions = normalize(whitened, dim=-1)
            to_pattern = (directions @ normalize(head.aim, dim=0)).clamp(_ALIKE, 0.999)
            scores[..., column] *= (directions @ head.counters.T).amax(-1) < to_pattern
    return scores.amax(1).numpy()


def judge(
    heads: Sequence[Head], pools: Tensor, numbers: Integers, budget: float
) -> tuple[Floats, Floats]:
    """Return scores and thresholds [looks, heads]. The heads share the budget equally."""
    scores = np.empty((len(pools), len(heads)), np.float32)
    thresholds = np.empty_like(scores)
    if not len(pools):
        return scores, thresholds
    alike: dict[int, list[int]] = {}
    for column, head in enumerate(heads):
        alike.setdefault(id(head.whitening), []).append(column)
        thresholds[:, column] = head.threshold.at(numbers, budget / len(heads))
    for columns in alike.values():
        whitening, group = heads[columns[0]].whitening, [heads[column] for column in columns]
        scores[:, columns] = score_looks(whitening, whitening(pools), pools, group)
    return scores, thresholds
