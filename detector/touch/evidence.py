"""Why a look scored as it did, in plain words."""

from itertools import islice

import numpy as np

from detector.core.pooling import Floats
from detector.touch.batch import Batch
from detector.touch.reasons import CAUGHT, CHANNELS, WORDINGS
from detector.touch.reference import Reference

_REASONS = 4
_NO_SINGLE_REASON = "no one measure is outside the players' range, but their combination is"


def explain(batch: Batch, look: int, reference: Reference) -> list[str]:
    """Each reason begins with its channel, and the channel that was caught comes first."""
    measured = _outside(batch.pools[look], reference)
    described = batch.described(reference)[look, :, batch.pools.shape[-1] :]
    if not described.size or described[:, -1].max() < 0:
        return measured[:_REASONS] or [_NO_SINGLE_REASON]
    channel, finding = CAUGHT[int(described[described[:, -1].argmax(), :-1].argmax())]
    own = [reason for reason in measured if reason.startswith(channel)]
    others = [reason for reason in measured if reason not in own]
    return [*own[:2], f"{channel}: {finding}", *own[2:], *others][:_REASONS]


def _outside(pools: Floats, reference: Reference) -> list[str]:
    """Name what lies furthest outside the humans' range in one look's pools [SPANS, D].

    The latest window speaks first, as it is the one that the evidence draws. Where nothing is
    outside the range of nearly all players, that of most players serves.
    """
    network = reference.model.network
    spans, names = network.restore(pools), network.dimensions
    for whose, (low, high) in zip(("players", "most players"), reference.usual, strict=True):
        for values in spans:
            outside = np.maximum(low - values, values - high) / (high - low + 0.05)
            furthest = (
                i for i in np.argsort(-outside).tolist() if outside[i] > 0 and names[i] in WORDINGS
            )
            said = (
                f"{CHANNELS[names[i]]}: {words}"
                for i in furthest
                if (
                    words := WORDINGS[names[i]].say(
                        values.item(i), low.item(i), high.item(i), whose
                    )
                )
            )
            if distinct := {each.partition(";")[0]: each for each in islice(said, 3 * _REASONS)}:
                return list(distinct.values())
    return []
