"""The touch encoder: a window of events in, one embedding out.

This is the network's one definition. It is trained as it stands, and its traced graph is what
scores. So it is written in the operations that ONNX Runtime is quick at.
"""

import numpy as np
import torch
from torch import Tensor, nn

from detector.points import EventType
from detector.touch.features.filling import WINDOW
from detector.touch.features.shapes import CHANNELS
from detector.touch.features.windows import Windows
from detector.touch.network.architecture import LEARNED, LEAST_VARIANCE, Architecture, columns
from detector.touch.network.layers import BiLstm, EventTransformer


class Standardiser(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def adapt(self, values: np.ndarray, present: np.ndarray) -> None:
        features = torch.from_numpy(np.where(present, values, np.nan)).flatten(0, -2)
        self.centre = features.nanmean(0).nan_to_num()
        self.scale = (features - self.centre).square().nanmean(0).nan_to_num(1).sqrt().clamp(0.1)

    def forward(self, values: Tensor, present: Tensor) -> Tensor:
        """What is absent becomes exactly zero."""
        return ((values - self.centre) / self.scale).clamp(-8, 8) * present


class Encoder(nn.Module):
    """A BiLSTM within each event, a type embedding, and a Transformer across the window."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = plan = architecture
        self._inputs = columns(plan.inputs, plan.features)
        self._optional = columns(plan.optional, plan.features)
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
        inputs = self.architecture.read(windows)
        self.statistics.adapt(inputs.features, inputs.has_features)
        self.series.adapt(inputs.series, inputs.has_series)

    def encode(self, windows: Windows) -> Tensor:
        """Return [windows, dimensions]."""
        inputs, device = self.architecture.read(windows), self.series.centre.device
        embeddings: Tensor = self(*(torch.from_numpy(each).to(device) for each in inputs))
        return embeddings

    def forward(
        self,
        steps: Tensor,
        paths: Tensor,
        types: Tensor,
        features: Tensor,
        has_features: Tensor,
        series: Tensor,
        has_series: Tensor,
    ) -> Tensor:
        """The arguments are the `Inputs`."""
        values, series = self.statistics(features, has_features), self.series(series, has_series)
        mean, spread = _summarise(values, has_features)
        context = torch.cat([values[..., self._inputs], has_features[..., self._optional]], 2)
        read = self.path(self.within.unrolled(steps).T)
        read = torch.cat([torch.zeros(1, self.path.out_features, device=read.device), read])
        tokens = self.context(context.flatten(0, 1)).view(-1, WINDOW, self.architecture.width)
        tokens = tokens + self.types(types) + nn.functional.embedding(paths, read)
        summary = [self.across.mean(tokens), mean[:, self._inputs], spread[:, self._inputs], series]
        return torch.cat([self.output(torch.cat(summary, 1)), mean, spread, series], 1)


def _summarise(values: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """Each feature's mean and log spread [windows, features], of [windows, events, features].

    A feature that few events have is drawn to a typical value, as two strokes prove nothing.
    """
    count = present.sum(1)
    absent = 1 - count / WINDOW
    prior = 2 * absent * absent
    mean = values.sum(1) / (count + prior)
    offsets = (values - mean[:, None]) * present
    variance = ((offsets * offsets).sum(1) + 0.4 * prior) / (count + prior)
    return mean, 0.5 * (variance + LEAST_VARIANCE).log()
