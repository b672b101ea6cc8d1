"""A trained network as it scores: ONNX Runtime and numpy, with no torch."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.serialisation import Arrays
from detector.points import Points
from detector.touch.features.windows import Windows, session_windows
from detector.touch.network.architecture import LEARNED, LEAST_VARIANCE, Architecture

_WINDOWS_AT_ONCE = 256
"""This bounds the memory that the runtime keeps."""
_POINTS_AT_ONCE = 200_000


class Network:
    """Everything that training learns. `graph` is the encoder of these weights, exported."""

    def __init__(self, architecture: Architecture, weights: Arrays, graph: bytes) -> None:
        """Raises KeyError or RuntimeError for parts that are missing or damaged."""
        self.architecture, self.dimensions = architecture, architecture.dimensions
        self.weights, self.graph = _weights_among(weights), graph
        self._session = _open(graph)
        self._inputs = [each.name for each in self._session.get_inputs()]
        centre, scale, series_centre, series_scale = (
            weights[f"encoder.{owner}.{part}"]
            for owner in ("statistics", "series")
            for part in ("centre", "scale")
        )
        nothing = np.zeros(LEARNED, np.float32)
        self._centre = np.concatenate([nothing, centre, 0 * centre, series_centre])
        self._scale = np.concatenate([nothing + 1, scale, scale, series_scale])

    def encode(self, windows: Windows) -> Floats:
        """Return [windows, dimensions]."""
        embeddings = np.empty((len(windows), len(self.dimensions)), np.float32)
        for start in range(0, len(windows), _WINDOWS_AT_ONCE):
            rows = slice(start, start + _WINDOWS_AT_ONCE)
            inputs = self.architecture.read(windows[rows])
            feed = {name: getattr(inputs, name) for name in self._inputs}
            embeddings[rows] = self._session.run(None, feed)[0]
        return embeddings

    def embed(self, sessions: Iterable[Points]) -> Embeddings:
        """Encode whole sessions, a few at a time."""
        cut = map(session_windows, _batches(sessions))
        parts = [(self.encode(windows), counts) for windows, counts in cut]
        return Embeddings.of(*map(np.concatenate, zip(*parts, strict=True)))

    def restore(self, embeddings: Floats) -> Floats:
        """Put the statistics of embeddings [..., D] in their features' units; NaN if absent."""
        count = len(self.architecture.features)
        means, spreads = (np.s_[..., at : at + count] for at in (LEARNED, LEARNED + count))
        values, absent = embeddings.copy(), embeddings == 0
        values[spreads] = np.sqrt(np.maximum(np.exp(2 * values[spreads]) - LEAST_VARIANCE, 0))
        absent[spreads] = absent[means]
        return np.where(absent, np.nan, self._centre + values * self._scale)


def fingerprint(arrays: Mapping[str, np.ndarray]) -> str:
    """The hash of the weights among these arrays."""
    digest = hashlib.sha256()
    for name, weights in sorted(_weights_among(arrays).items()):
        digest.update(name.encode() + weights.tobytes())
    return digest.hexdigest()[:16]


def _weights_among(arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {name: a for name, a in arrays.items() if name.startswith(("encoder.", "metric."))}


def _open(graph: bytes) -> Any:
    # The runtime reports its use to its maker, unless this is set before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # It then runs on the caller's thread, and starts none.
    options.enable_mem_pattern = False  # It would keep a plan for every size of batch.
    options.log_severity_level = 4  # Errors are raised, and need not be printed too.
    try:
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    except Exception as error:  # The runtime's errors have no base of their own.
        raise RuntimeError(str(error)) from error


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
