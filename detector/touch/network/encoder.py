"""The touch encoder: a window of events in, one embedding out."""

import numpy as np
import torch
from torch import Tensor, nn

from detector.core.pooling import Floats
from detector.points import EventType
from detector.touch.features.filling import WINDOW
from detector.touch.features.shapes import CADENCE, CHANNELS, STEPS
from detector.touch.features.windows import FEATURES, PATH_WIDTH
from detector.touch.network.layers import BiLstm, EventTransformer

LEARNED = 32
DIMENSIONS = (
    "machine",
    "macro",
    *(f"learned_{i}" for i in range(2, LEARNED)),
    *(f"mean_{name}" for name in FEATURES),
    *(f"spread_{name}" for name in FEATURES),
)
"""The embedding: log-odds of any machine and of a macro, learned values, then plain statistics."""
MACHINE, MACRO = 0, 1
KINSHIP = slice(20, LEARNED)
"""The learned values that are also trained to keep each family together, and apart from others."""
IS_CADENCE = torch.tensor([name.endswith(CADENCE) for name in DIMENSIONS])

_LEAST_VARIANCE = 0.01
_CADENCE = slice(FEATURES.index(CADENCE[0]), FEATURES.index(CADENCE[-1]) + 1)
_SEEN = len(FEATURES) - len(CADENCE)
_OPTIONAL = [
    FEATURES.index(name)
    for name in ("detour", "wobble", "pause_in_context", "equal_durations_in_context")
]
"""One feature of each group that can be missing."""


def _seen(features: Tensor) -> tuple[Tensor, Tensor]:
    """The features on either side of the cadence."""
    return features[..., : _CADENCE.start], features[..., _CADENCE.stop :]


class Statistics(nn.Module):
    """Standardises event features, and sums up each one over a window."""

    centre: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(len(FEATURES)))
        self.register_buffer("scale", torch.ones(len(FEATURES)))

    def adapt(self, windows: Tensor) -> None:
        features = windows[..., PATH_WIDTH:-1].flatten(0, 1)
        self.centre = features.nanmean(0).nan_to_num()
        self.scale = (features - self.centre).square().nanmean(0).nan_to_num(1).sqrt().clamp(0.1)

    def restore(self, embedding: Floats) -> Floats:
        """Put the statistics of embeddings [..., D] in their features' units; NaN if absent."""
        restored, scale = embedding.copy(), self.scale.numpy()
        mean, spread = restored[..., LEARNED : -len(FEATURES)], restored[..., -len(FEATURES) :]
        scale = np.where(mean == 0, np.nan, scale)
        mean[:] = self.centre.numpy() + mean * scale
        spread[:] = np.sqrt(np.maximum(np.exp(2 * spread) - _LEAST_VARIANCE, 0)) * scale
        return restored

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return values and presence [windows, events, features], and [windows, 2, features]."""
        features = (windows[..., PATH_WIDTH:-1] - self.centre) / self.scale
        present = features.eq(features).float()  # NaN equals nothing.
        values = features.nan_to_num().clamp_(-8, 8)
        # A feature that few events have is drawn to a typical value: two strokes prove nothing.
        count = present.sum(1)
        prior = 2 * (1 - count / WINDOW).square()
        mean = values.sum(1) / (count + prior)
        squares = ((values - mean[:, None]) * present).square().sum(1)
        spread = 0.5 * ((squares + 0.4 * prior) / (count + prior) + _LEAST_VARIANCE).log()
        return values, present, torch.stack([mean, spread], dim=1)


class Encoder(nn.Module):
    """A BiLSTM within each event, a type embedding, and a Transformer across the window.

    The learned part never sees the sampling cadence; the statistics carry it to the heads.
    """

    def __init__(self, hidden: int = 16, width: int = 48) -> None:
        super().__init__()
        self.statistics = Statistics()
        self.within = BiLstm(CHANNELS, hidden)
        self.path = nn.Linear(2 * hidden, width)
        self.types = nn.Embedding(len(EventType), width)
        nn.init.normal_(self.types.weight, std=0.1)
        self.context = nn.Sequential(
            nn.Linear(_SEEN + len(_OPTIONAL), 2 * width),
            nn.ReLU(inplace=True),
            nn.Linear(2 * width, width),
        )
        self.across = EventTransformer(width, WINDOW)
        self.output = nn.Sequential(
            nn.Linear(width + 2 * _SEEN, 192),
            nn.ReLU(inplace=True),
            nn.Linear(192, 192),
            nn.ReLU(inplace=True),
            nn.Linear(192, LEARNED),
        )

    def forward(self, windows: Tensor) -> Tensor:
        """[windows, WINDOW, COLUMNS] to [windows, DIMENSIONS]."""
        values, present, statistics = self.statistics(windows)
        tokens = self.context(torch.cat([*_seen(values), present[..., _OPTIONAL]], dim=2))
        tokens = tokens + self.types(windows[..., -1].long())
        paths = windows.flatten(0, 1)[:, :PATH_WIDTH]
        moving = (~paths[:, 0].isnan()).nonzero()[:, 0]  # A tap or a two-point flick has no path.
        if len(moving):
            steps = paths.index_select(0, moving).view(-1, STEPS, CHANNELS)
            tokens.flatten(0, 1).index_add_(0, moving, self._read_paths(steps))
        pooled = self.across(tokens).mean(1)
        learned = self.output(
            torch.cat([pooled, torch.cat(_seen(statistics), dim=2).flatten(1)], dim=1)
        )
        return torch.cat([learned, statistics.flatten(1)], dim=1)

    def _read_paths(self, steps: Tensor) -> Tensor:
        """In a few small sizes of batch: torch builds and keeps a kernel for each size it meets."""
        padded = nn.functional.pad(steps, (0, 0, 0, 0, 0, -len(steps) % 64))
        read = torch.cat([self.within(chunk) for chunk in torch.split(padded, 256)])
        tokens: Tensor = self.path(read[: len(steps)])
        return tokens
