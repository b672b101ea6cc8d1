"""From the torch encoder to the ONNX graph that scores."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
import torch

from detector.touch.features.filling import WINDOW
from detector.touch.features.series import SERIES
from detector.touch.features.shapes import CHANNELS, STEPS
from detector.touch.features.windows import FEATURES, Windows
from detector.touch.network.architecture import Architecture, Inputs
from detector.touch.network.encoder import Encoder
from detector.touch.network.runtime import Network

_PREFIX = "encoder."


def export_network(encoder: Encoder) -> Network:
    weights = {_PREFIX + name: each.numpy() for name, each in encoder.state_dict().items()}
    return Network(encoder.architecture, weights, export_graph(encoder))


def encoder_of(architecture: Architecture, weights: Mapping[str, np.ndarray]) -> Encoder:
    """Raises KeyError or RuntimeError where the weights do not fit."""
    encoder = Encoder(architecture)
    encoder.load_state_dict(
        {name: torch.tensor(weights[_PREFIX + name]) for name in encoder.state_dict()}
    )
    return encoder.eval().requires_grad_(False)


def export_graph(encoder: Encoder) -> bytes:
    """The exporter that traces takes a second, and the newer one many."""
    example = Windows(
        np.zeros((2, WINDOW, STEPS * CHANNELS)),
        np.zeros((2, WINDOW, len(FEATURES))),
        np.zeros((2, WINDOW), np.uint8),
        np.zeros((2, len(SERIES))),
    )
    sizes = {name: {0: "windows"} for name in Inputs._fields} | {"steps": {2: "paths"}}
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # Of its age, and of each loop that it unrolls.
        torch.onnx.export(
            encoder,
            tuple(map(torch.from_numpy, encoder.architecture.read(example))),
            graph,  # type: ignore[arg-type]
            input_names=list(Inputs._fields),
            dynamic_axes=sizes,
            opset_version=17,
            dynamo=False,
        )
    return graph.getvalue()
