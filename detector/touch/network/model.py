"""Everything that training learns: the encoder, and the metric that heads are fitted with."""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import nn

from detector.core.embeddings import Embedded
from detector.core.pooling import Floats
from detector.points import Points
from detector.touch.features.windows import Windows, session_windows
from detector.touch.network.encoder import DIMENSIONS, Encoder
from detector.touch.network.metric import Metric

_WINDOWS_AT_ONCE = 256
"""Few enough to stay in the processor's cache."""
_POINTS_AT_ONCE = 200_000


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.metric = Metric(len(DIMENSIONS))

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, tensor in sorted(self.state_dict().items()):
            digest.update(name.encode() + tensor.cpu().numpy().tobytes())
        return digest.hexdigest()[:16]

    @torch.inference_mode()
    def encode(self, windows: Windows) -> Floats:
        """[windows, WINDOW, COLUMNS] to [windows, DIMENSIONS]."""
        embeddings = np.empty((len(windows), len(DIMENSIONS)), np.float32)
        for start in range(0, len(windows), _WINDOWS_AT_ONCE):
            rows = slice(start, start + _WINDOWS_AT_ONCE)
            embeddings[rows] = self.encoder(torch.from_numpy(windows[rows])).numpy()
        return embeddings

    def embed(self, sessions: Iterable[Points]) -> Embedded:
        """Encode whole sessions, a few at a time."""
        parts = []
        for batch in batches(sessions):
            cut = session_windows(batch)
            counts = np.bincount(cut.looks["slot"], minlength=len(batch))
            parts.append(Embedded(self.encode(cut.windows), counts))
        return Embedded.join(parts)


def batches(sessions: Iterable[Points]) -> Iterator[list[Points]]:
    """Group sessions into batches of bounded size. The last one may be empty."""
    batch: list[Points] = []
    size = 0
    for points in sessions:
        batch.append(points)
        size += len(points) + 100
        if size >= _POINTS_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
