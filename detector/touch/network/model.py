"""A model file: the network, a generic reference, and the shipped patterns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from detector.core import serialisation
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.references import pack_view, unpack_view
from detector.core.serialisation import Arrays
from detector.errors import FormatError, TapwatchError
from detector.touch.network.architecture import Architecture
from detector.touch.network.migration import from_format_1
from detector.touch.network.priors import MEASURED, Priors
from detector.touch.network.runtime import Network, fingerprint

_KIND = "touch model"
_MOST_STORED = 4000
_RIDGE = 0.05


@dataclass(frozen=True)
class Model:
    """Its sessions stay as they are stored until something needs them, which scoring does not."""

    name: str
    """The hash of the weights as they were first stored. References and sessions carry it."""
    network: Network
    patterns: Sequence[str]
    """The names of the shipped patterns."""
    stored: Arrays
    notes: Mapping[str, Any]
    """How it was trained."""
    priors: Priors = MEASURED

    @classmethod
    def of(
        cls,
        network: Network,
        humans: Embeddings,
        known: Mapping[str, Embeddings],
        notes: Mapping[str, Any],
    ) -> Self:
        views = {"humans": humans} | {f"known.{name}": each for name, each in known.items()}
        stored = {
            f"{name}.{part}": array
            for name, view in views.items()
            for part, array in pack_view(view, _MOST_STORED).items()
        }
        return cls(fingerprint(network.weights), network, list(known), stored, notes)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            arrays, notes = serialisation.unpack(_KIND, Path(path).read_bytes())
        except OSError as error:
            raise TapwatchError(f"cannot read the model {path}: {error.strerror}") from error
        try:
            if notes["format"] == 1:
                notes["model"] = fingerprint(arrays)
                arrays, notes = from_format_1(arrays, notes)
            for view in ("humans", *(f"known.{name}" for name in notes["known"])):
                if arrays[f"{view}.counts"].sum() != len(arrays[f"{view}.windows"]):
                    raise KeyError(f"{view}.windows")
            network = _network(Architecture(**notes["architecture"]), arrays)
            priors = Priors.read(notes["priors"])
            return cls(notes["model"], network, notes["known"], arrays, notes["training"], priors)
        except (KeyError, TypeError, RuntimeError) as error:
            raise FormatError(f"the model {path} is damaged: {error!r}") from error

    def save(self, path: Path) -> None:
        arrays = self.stored | self.network.weights
        arrays |= {"graph": np.frombuffer(self.network.graph, np.uint8), "naming": self.naming}
        notes = {"model": self.name, "known": list(self.patterns), "training": self.notes}
        notes |= {"architecture": asdict(self.network.architecture), "priors": asdict(self.priors)}
        path.write_bytes(serialisation.pack(_KIND, arrays, notes))

    @property
    def people(self) -> int:
        """The length of `humans`."""
        return int(np.count_nonzero(self.stored["humans.counts"]))

    def humans(self) -> Embeddings:
        """People of many games, who stand in for a game's own reference."""
        humans = unpack_view(self.stored, "humans.{}")
        return humans.select(np.flatnonzero(humans.counts))

    def human_windows(self) -> Floats:
        """[windows, D]: their windows, without the cost of pooling them."""
        return self.stored["humans.windows"].astype(np.float32)

    def examples(self, pattern: str) -> Embeddings:
        return unpack_view(self.stored, f"known.{pattern}.{{}}")

    @cached_property
    def naming(self) -> Floats:
        """[D + 1, patterns]: Fisher's linear discriminant between them, with the biases last."""
        if "naming" in self.stored:
            return self.stored["naming"]
        known = [self.examples(name).windows for name in self.patterns]
        means = np.stack([windows.mean(0) for windows in known])
        offsets = np.concatenate([each - mean for each, mean in zip(known, means, strict=True)])
        covariance = offsets.T @ offsets / len(offsets) + _RIDGE * np.eye(means.shape[1])
        weights = np.linalg.solve(covariance, means.T).astype(np.float32)
        return np.vstack([weights, -0.5 * np.einsum("nd,dn->n", means, weights)])


def _network(architecture: Architecture, arrays: Arrays) -> Network:
    if "graph" in arrays:
        return Network(architecture, arrays, arrays["graph"].tobytes())
    from detector.touch.network.export import encoder_of, export_graph  # This loads torch.

    return Network(architecture, arrays, export_graph(encoder_of(architecture, arrays)))
