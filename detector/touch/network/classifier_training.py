"""Train a game's classifier on its bank."""

from collections.abc import Callable
from itertools import count, pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from detector.core.pooling import Floats, Integers
from detector.touch.classifier import CONTEXT, NETWORKS, forward
from detector.touch.network.training import descend

_WIDTHS = (128, 64)
_BATCH, _NOISES = 256, 8192
_NAMING = 0.5
"""The weight of naming what a cheat alters, beside that of telling it from honest play."""
_NOISE = 0.3
_STRANGE, _STRANGE_SHARE = 1.5, 0.15
"""Honest rows are also moved this far in this share of their inputs. So the classifier takes what
it has never met for another hand or client, unless that points where cheats do."""


def train_layers(
    inputs: Floats,
    traits: np.ndarray,
    weights: np.ndarray,
    folds: Integers,
    steps: int,
    report: Callable[[float], None],
) -> list[Floats]:
    """Each array has a row for each pool. Network `k` never sees fold `k`."""
    rng, done = np.random.default_rng(0), count()
    chances = (weights * (folds != fold) for fold in range(NETWORKS))
    batches = iter(
        np.stack([rng.choice(len(w), (steps, _BATCH), p=w / w.sum()) for w in chances], 1)
    )
    layers = []
    for before, after in pairwise([inputs.shape[1], *_WIDTHS, traits.shape[1]]):
        layers += [rng.normal(0, before**-0.5, (NETWORKS, before, after))]
        layers += [np.zeros((NETWORKS, 1, after))]
    parameters = [torch.nn.Parameter(torch.tensor(each, dtype=torch.float32)) for each in layers]
    noise, strangeness = _noises(inputs.shape[1], rng)

    def some(table: Tensor) -> Tensor:
        return table[rng.integers(_NOISES - NETWORKS * _BATCH) :][: NETWORKS * _BATCH].view(
            NETWORKS, _BATCH, -1
        )

    def loss() -> Tensor:
        rows = next(batches)
        altered = torch.from_numpy(traits[rows])
        honest = ~altered.any(-1)
        given = torch.from_numpy(inputs[rows]) + some(noise) + some(strangeness) * honest[..., None]
        odds: Tensor = forward(parameters, given)
        any_trait, right = odds.logsumexp(-1), odds.masked_fill(~altered, -1e4).logsumexp(-1)
        missed = softplus(-any_trait) + _NAMING * (any_trait - right)
        return torch.where(honest, softplus(any_trait), missed).mean()

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The result would otherwise depend on the machine's cores.
    try:
        descend(
            parameters, loss, steps, lambda _: report(next(done) / steps), rate=4e-3, decay=0.05
        )
    finally:
        torch.set_num_threads(threads)
    return [each.detach().numpy() for each in parameters]


def _noises(inputs: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Tables [_NOISES, inputs] to take slices of, as fresh noise would cost more than the step."""
    shape = (_NOISES, inputs)
    noise = rng.normal(0, _NOISE, shape)
    strangeness = rng.normal(0, _STRANGE, shape) * (rng.random(shape) < _STRANGE_SHARE)
    strangeness *= rng.uniform(-1, 1, (_NOISES, 1)).clip(0)
    noise[:, -CONTEXT:] = strangeness[:, -CONTEXT:] = 0
    return torch.tensor(noise, dtype=torch.float32), torch.tensor(strangeness, dtype=torch.float32)
