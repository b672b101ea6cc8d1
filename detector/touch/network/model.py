"""A model file: the encoder, the metric that heads are fitted with, and the shipped patterns."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from detector.core import serialisation
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.references import pack_view, unpack_view
from detector.errors import FormatError, TapwatchError
from detector.points import Points
from detector.touch.features.windows import Windows, session_windows
from detector.touch.network.encoder import Architecture, Encoder
from detector.touch.network.metric import Metric
from detector.touch.network.migration import from_format_1
from detector.touch.network.priors import MEASURED, Priors

_KIND = "touch model"
_WINDOWS_AT_ONCE = 256
"""So few that they stay in the processor's cache."""
_POINTS_AT_ONCE = 200_000
_MOST_STORED = 4000


class Network(nn.Module):
    """Everything that training learns."""

    def __init__(self, encoder: Encoder, metric: Metric | None = None) -> None:
        super().__init__()
        self.encoder, self.dimensions = encoder, encoder.architecture.dimensions
        self.metric = metric or Metric(len(self.dimensions))

    def fingerprint(self) -> str:
        return _fingerprint({name: each.numpy() for name, each in self.state_dict().items()})

    @torch.inference_mode()
    def encode(self, windows: Windows) -> Floats:
        """Return [windows, dimensions]."""
        embeddings = np.empty((len(windows), len(self.dimensions)), np.float32)
        for start in range(0, len(windows), _WINDOWS_AT_ONCE):
            rows = slice(start, start + _WINDOWS_AT_ONCE)
            embeddings[rows] = self.encoder(windows[rows]).numpy()
        return embeddings

    def embed(self, sessions: Iterable[Points]) -> Embeddings:
        """Encode whole sessions, a few at a time."""
        cut = map(session_windows, _batches(sessions))
        parts = [(self.encode(windows), counts) for windows, counts in cut]
        return Embeddings.of(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Model:
    name: str
    """The hash of the weights as they were first stored. References and sessions carry it."""
    network: Network
    humans: Embeddings
    """People of many games, who stand in for a game's own reference."""
    known: Mapping[str, Embeddings]
    """The examples of the shipped patterns."""
    notes: Mapping[str, Any]
    """How it was trained."""
    priors: Priors = MEASURED

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            arrays, notes = serialisation.unpack(_KIND, Path(path).read_bytes())
        except OSError as error:
            raise TapwatchError(f"cannot read the model {path}: {error.strerror}") from error
        try:
            if notes["format"] == 1:
                notes["model"] = _fingerprint(arrays)
                arrays, notes = from_format_1(arrays, notes)
            network = Network(Encoder(Architecture(**notes["architecture"])))
            network.load_state_dict(
                {name: torch.tensor(arrays[name]) for name in network.state_dict()}
            )
            known = {name: unpack_view(arrays, f"known.{name}.{{}}") for name in notes["known"]}
            humans, priors = unpack_view(arrays, "humans.{}"), Priors.read(notes["priors"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise FormatError(f"the model {path} is damaged: {error!r}") from error
        network.eval().requires_grad_(False)
        return cls(notes["model"], network, humans, known, notes["training"], priors)

    def save(self, path: Path) -> None:
        arrays = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        views = {"humans": self.humans} | {f"known.{n}": each for n, each in self.known.items()}
        for name, view in views.items():
            arrays |= {f"{name}.{part}": a for part, a in pack_view(view, _MOST_STORED).items()}
        notes = {"model": self.name, "known": list(self.known), "training": self.notes}
        notes |= {"architecture": asdict(self.network.encoder.architecture)}
        path.write_bytes(serialisation.pack(_KIND, arrays, notes | {"priors": asdict(self.priors)}))


def _fingerprint(arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for name in sorted(name for name in arrays if name.startswith(("encoder.", "metric."))):
        digest.update(name.encode() + arrays[name].tobytes())
    return digest.hexdigest()[:16]


def _batches(sessions: Iterable[Points]) -> Iterator[list[Points]]:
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
