"""The touch encoder: a window of events in, one embedding out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from detector.core.pooling import Floats
from detector.errors import FormatError
from detector.points import EventType
from detector.touch.features.filling import WINDOW
from detector.touch.features.series import SERIES
from detector.touch.features.shapes import CHANNELS, STEPS
from detector.touch.features.windows import FEATURES, Windows
from detector.touch.network.layers import BiLstm, EventTransformer

LEARNED = 32
"""An embedding begins with this many learned values. Plain statistics follow."""
MACHINE, MACRO = 0, 1
"""The log-odds that any machine is playing, and that one of the shipped patterns is."""
CLUSTER_EMBEDDING = slice(20, LEARNED)
"""Learned values that are trained to keep each cheat's sessions together, and apart from others."""
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class Architecture:
    """What a model file says of its encoder. The defaults are those of a newly trained one."""

    features: Sequence[str] = FEATURES
    """Each has its mean and its spread in the embedding."""
    inputs: Sequence[str] = FEATURES
    """Those features that the network also reads."""
    optional: Sequence[str] = ("detour", "wobble", "pause_in_context", "equal_durations_in_context")
    """The network is told whether an event has these."""
    series: Sequence[str] = SERIES
    path_width: int = 16
    path_layers: int = 1
    width: int = 48
    layers: int = 1
    output_width: int = 256

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        return (
            *("machine", "macro", *(f"learned_{i}" for i in range(2, LEARNED))),
            *(f"{kind}_{name}" for kind in ("mean", "spread") for name in self.features),
            *self.series,
        )


def _columns(wanted: Sequence[str], known: Sequence[str]) -> Tensor | slice:
    if missing := set(wanted) - set(known):
        raise FormatError(f"the model needs the feature {min(missing)}; upgrade")
    if tuple(wanted) == tuple(known):
        return slice(None)
    return torch.tensor([known.index(name) for name in wanted], dtype=torch.int64)


class Standardiser(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def adapt(self, features: Tensor) -> None:
        self.centre = features.nanmean(0).nan_to_num()
        self.scale = (features - self.centre).square().nanmean(0).nan_to_num(1).sqrt().clamp(0.1)

    def forward(self, features: Tensor) -> Tensor:
        """What is absent becomes exactly zero."""
        return ((features - self.centre) / self.scale).nan_to_num_().clamp_(-8, 8)

    def restore(self, values: Floats) -> Floats:
        return np.where(values == 0, np.nan, self.centre.numpy() + values * self.scale.numpy())


class Encoder(nn.Module):
    """A BiLSTM within each event, a type embedding, and a Transformer across the window."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = plan = architecture
        self._features = _columns(plan.features, FEATURES)
        self._inputs = _columns(plan.inputs, plan.features)
        self._optional = _columns(plan.optional, plan.features)
        self._series = _columns(plan.series, SERIES)
        self.statistics = Standardiser(len(plan.features))
        self.series = Standardiser(len(plan.series))
        self.within = BiLstm(CHANNELS, plan.path_width, plan.path_layers)
        self.path = nn.Linear(2 * plan.path_width, plan.width)
        self.types = nn.Embedding(len(EventType), plan.width)
        nn.init.normal_(self.types.weight, std=0.1)
        self.context = nn.Sequential(
            nn.Linear(len(plan.inputs) + len(plan.optional), 2 * plan.width),
            nn.ReLU(inplace=True),
            nn.Linear(2 * plan.width, plan.width),
        )
        self.across = EventTransformer(plan.width, WINDOW, plan.layers)
        self.output = nn.Sequential(
            nn.Linear(plan.width + 2 * len(plan.inputs) + len(plan.series), plan.output_width),
            nn.ReLU(inplace=True),
            nn.Linear(plan.output_width, plan.output_width),
            nn.ReLU(inplace=True),
            nn.Linear(plan.output_width, LEARNED),
        )

    def adapt(self, windows: Windows) -> None:
        """Learn the features' usual ranges, before training."""
        self.statistics.adapt(self._tensor(windows.features)[..., self._features].flatten(0, 1))
        self.series.adapt(self._tensor(windows.series)[:, self._series])

    def forward(self, windows: Windows) -> Tensor:
        """Return [windows, dimensions]."""
        features = self._tensor(windows.features)[..., self._features]
        present = features.eq(features).float()  # NaN equals nothing.
        values = self.statistics(features)
        statistics = _summarise(values, present)
        series = self.series(self._tensor(windows.series)[:, self._series])
        tokens = self.context(
            torch.cat([values[..., self._inputs], present[..., self._optional]], 2)
        )
        tokens = tokens + self.types(self._tensor(windows.types).long())
        paths = self._tensor(windows.paths).flatten(0, 1)
        moving = (~paths[:, 0].isnan()).nonzero()[:, 0]  # A tap or a two-point flick has no path.
        if len(moving):
            steps = paths.index_select(0, moving).view(-1, STEPS, CHANNELS)
            tokens.flatten(0, 1).index_add_(0, moving, self._read_paths(steps))
        summary = [self.across(tokens).mean(1), statistics[..., self._inputs].flatten(1), series]
        return torch.cat([self.output(torch.cat(summary, 1)), statistics.flatten(1), series], 1)

    def restore(self, embeddings: Floats) -> Floats:
        """Put the statistics of embeddings [..., D] in their features' units; NaN if absent."""
        count = len(self.architecture.features)
        learned, mean, spread, series = np.split(embeddings, LEARNED + count * np.arange(3), -1)
        spread = np.sqrt(np.maximum(np.exp(2 * spread) - _LEAST_VARIANCE, 0))
        spread = np.where(mean == 0, np.nan, spread * self.statistics.scale.numpy())
        parts = [learned, self.statistics.restore(mean), spread, self.series.restore(series)]
        return np.concatenate(parts, -1)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.statistics.centre)

    def _read_paths(self, steps: Tensor) -> Tensor:
        """Pad to a few batch sizes, because torch builds and keeps a kernel for each size."""
        padded = nn.functional.pad(steps, (0, 0, 0, 0, 0, -len(steps) % 64))
        read = torch.cat([self.within(chunk) for chunk in torch.split(padded, 256)])
        tokens: Tensor = self.path(read[: len(steps)])
        return tokens


def _summarise(values: Tensor, present: Tensor) -> Tensor:
    """Each feature's mean and log spread [windows, 2, features], of [windows, events, features].

    A feature that few events have is drawn to a typical value, as two strokes prove nothing.
    """
    count = present.sum(1)
    prior = 2 * (1 - count / WINDOW).square()
    mean = values.sum(1) / (count + prior)
    squares = ((values - mean[:, None]) * present).square().sum(1)
    spread = 0.5 * ((squares + 0.4 * prior) / (count + prior) + _LEAST_VARIANCE).log()
    return torch.stack([mean, spread], dim=1)
