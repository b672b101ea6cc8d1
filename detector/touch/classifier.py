"""A game's classifier: small networks that tell its hands from tools, and name what a tool does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.core.pooling import SPANS, Floats, Integers, distinct
from detector.core.serialisation import Arrays
from detector.touch.network.metric import Array, bend, pieces_of

NETWORKS = 3
"""Each is fitted without one fold of the players, on whom it is then calibrated."""
CONTEXT = 2
"""The last inputs say how many windows a pool holds, and how young its session is."""
_DEEPEST, _GROWN = 7, 4
"""The windows after which the bank's sessions end, and after which a history is full."""
_BEND = 2.0
_FAINT = 2.0
"""Log-odds under minus this are hardly any evidence."""


@dataclass(frozen=True)
class Scaling:
    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, pools: Floats) -> Self:
        """From honest pools [rows, D]. Outliers among them count for nothing."""
        low, middle, high = np.quantile(pools, [0.1, 0.5, 0.9], axis=0).astype(np.float32)
        return cls(middle, (high - low) / np.float32(2.56) + np.float32(0.1))

    def inputs(self, pools: Floats, depths: Integers, looks: Integers, spans: Integers) -> Floats:
        """[rows, D + CONTEXT], for one of the `spans` [rows] of each of these `looks` [rows]."""
        inputs, depths = np.empty((len(looks), pools.shape[-1] + CONTEXT), "f4"), depths[looks]
        inputs[:, :-CONTEXT] = bend(pools[looks, spans] - self.centre, self.scale, _BEND)
        inputs[:, -2] = np.log(np.minimum(depths.clip(max=_DEEPEST), SPANS[spans]) / 2)
        inputs[:, -1] = np.log(depths.clip(max=_GROWN) / 2.5)
        return inputs


def forward(layers: Sequence[Array], inputs: Array) -> Array:
    """The log-odds [NETWORKS, rows, traits] of each trait against honest play, in either library.

    `layers` has each layer's weights [NETWORKS, in, out], and then its biases [NETWORKS, 1, out].
    """
    for at in range(0, len(layers), 2):
        inputs = (inputs.clip(0) if at else inputs) @ layers[at] + layers[at + 1]
    return inputs


@dataclass(frozen=True, eq=False)
class Classifier:
    scaling: Scaling
    layers: Sequence[Floats]

    @classmethod
    def read(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        layers = [arrays[f"layer.{at}"] for at in range(sum("layer." in name for name in arrays))]
        return cls(Scaling(arrays["centre"], arrays["scale"]), layers)

    @property
    def arrays(self) -> Arrays:
        layers = {f"layer.{at}": each for at, each in enumerate(self.layers)}
        return {**vars(self.scaling), **layers}

    def describe(self, pools: Floats, depths: Integers, folds: Integers | None = None) -> Floats:
        """Follow each pool with the evidence for each trait, and last with the log-odds of any.

        Honest hands differ little in these values, so they carry much of a pattern.
        """
        odds = self.odds(pools, depths, folds)
        evidence = np.log1p(np.exp(-abs(odds + _FAINT))) + (odds + _FAINT).clip(0)
        return np.concatenate([pools, evidence, any_trait(odds)[..., None]], axis=-1)

    def odds(self, pools: Floats, depths: Integers, folds: Integers | None = None) -> Floats:
        """[looks, SPANS, traits]: the networks' mean or, given `folds` [looks], that of one each.

        A pool that is not distinct yet repeats the one before.
        """
        looks, spans = np.nonzero(told := distinct(depths))
        odds = np.empty((len(looks), self.layers[-1].shape[-1]), np.float32)
        for piece in pieces_of(len(looks)):
            rows = looks[piece]
            every = forward(self.layers, self.scaling.inputs(pools, depths, rows, spans[piece]))
            own = every.mean(0) if folds is None else every[folds[rows], np.arange(len(rows))]
            odds[piece] = own
        return np.asarray(odds[told.cumsum().reshape(told.shape) - 1])


def any_trait(odds: Floats) -> Floats:
    """The log-odds [...] of a cheat, from those of each trait [..., traits]."""
    highest = odds.max(-1)
    return np.asarray(highest + np.log(np.exp(odds - highest[..., None]).sum(-1)), np.float32)
