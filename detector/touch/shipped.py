"""The heads that need no examples from the game: the named macros, `recording` and `anomaly`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch

from detector.core.calibration import Calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.references import LEAST_SESSIONS
from detector.interface import ANOMALY, RECORDING
from detector.touch.fitting import MOST_SUSPECTS
from detector.touch.heads import (
    AnomalyHead,
    Batch,
    Head,
    MacroHead,
    RecordingHead,
    is_plain,
)
from detector.touch.network.encoder import MACHINE, MACRO
from detector.touch.reference import Reference

_RIDGE = 0.05


@torch.inference_mode()
def fit_shipped(known: Mapping[str, Embeddings], reference: Reference) -> dict[str, Head]:
    """A game's reference can make the macros' heads more cautious, and never less."""
    humans, naming = reference.humans, _fit_naming(known)
    odds = humans.pools[..., MACRO]
    fitted = (
        Calibration(reference.priors.macro)
        if reference.generic
        else Calibration.fit(reference.priors.macro, odds, humans)
    )
    held_out = fitted.score(odds, humans.depths).max(1)
    heads: dict[str, Head] = {}
    anomaly = None if reference.generic else _fit_anomaly(reference)
    for number, (name, examples) in enumerate(known.items()):
        head = MacroHead(
            reference=reference,
            held_out=held_out,
            naming=naming,
            number=number,
            calibration=fitted,
            anomaly=anomaly,
        )
        heads[name] = replace(head, example_scores=head.peaks(examples).tolist())
    heads[RECORDING] = RecordingHead(reference=reference, held_out=np.zeros_like(held_out))
    if anomaly is not None:
        macros = [score for name in known for score in heads[name].example_scores]
        heads[ANOMALY] = replace(anomaly, example_scores=macros)
    return heads


def without_machines(reference: Reference) -> Reference:
    """Set aside the sessions that are plainly machines beside the others, if they are few.

    Where many are, the game's honest play looks mechanical, and the heads must learn that.
    """
    humans = reference.humans
    peaks = humans.peaks(Batch.of(humans).machine(reference.priors).max(1))
    kept = np.flatnonzero(~is_plain(peaks - max(float(np.median(peaks)), 0)))
    few = max((1 - MOST_SUSPECTS) * len(humans), LEAST_SESSIONS) <= len(kept) < len(humans)
    return reference.only(kept) if few else reference


def _fit_anomaly(reference: Reference) -> AnomalyHead:
    humans, squares = reference.humans, reference.held_out(lambda _, whitened: whitened.squares)
    logs = np.log(squares + 1e-9)
    telling = humans.telling.astype(np.float32)
    typical = np.median(humans.means(logs * telling) / humans.means(telling), axis=0)
    typical = np.maximum(typical, reference.priors.least_typical)
    head = AnomalyHead(
        reference=reference,
        held_out=np.empty(0, np.float32),
        machine=Calibration.fit(reference.priors.machine, humans.pools[..., MACHINE], humans),
        distance=Calibration.fit(reference.priors.distance, logs - typical, humans),
        typical=typical,
    )
    return replace(head, held_out=head.combine(humans.pools, squares, humans.depths).max(1))


def _fit_naming(known: Mapping[str, Embeddings]) -> tuple[Floats, Floats]:
    """Fisher's linear discriminant between the shipped patterns' examples."""
    means = np.stack([each.windows.mean(0) for each in known.values()])
    offsets = np.concatenate(
        [each.windows - mean for each, mean in zip(known.values(), means, strict=True)]
    )
    covariance = offsets.T @ offsets / len(offsets) + _RIDGE * np.eye(means.shape[1])
    weights = np.linalg.solve(covariance, means.T).astype(np.float32)
    return weights, -0.5 * np.einsum("nd,dn->n", means, weights)
