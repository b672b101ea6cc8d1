"""Check the labels that a fit is given: examples may be honest, and humans may be the bot."""

import numpy as np
from numpy.typing import NDArray

from detector.avatar.discriminant import Discriminant
from detector.avatar.gaussian import Gaussian
from detector.avatar.honest import HonestPlay
from detector.avatar.reference import FOLDS, Reference
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats, Integers
from detector.core.references import LEAST_SESSIONS
from detector.errors import RefusedError

DISTINCT = 2.5
"""The mean projection that an example must reach, by a fit on the other examples."""
STRIKING = 0.55
"""The distance from honest play that a lone example must reach. Few held-out players do."""
LOOKALIKE, THE_BOT = 0.5, 0.7
"""Shares of the way from the humans to the examples. A reviewer's word takes more to overrule."""
MOST_LOOKALIKES = 0.15
"""The share of a reference that may be set aside as uncaught sessions of the bot."""
_LONG = 2
"""The pool by which sessions are compared with the examples."""


def find_lookalikes(reference: Reference, resolution: int, examples: Embeddings) -> Integers:
    """The sessions of the reference that are this very bot, if they are few.

    They teach the fit that the bot is ordinary, and so they hide each other. The sessions nearest
    to the examples are therefore left out of the fit by which they are judged.
    """
    view, judged = reference.views[resolution], len(reference.resolutions[resolution].sessions)
    most = min(int(np.ceil(MOST_LOOKALIKES * judged)), judged - LEAST_SESSIONS)
    nearest = np.empty(0, np.int64)
    for _ in range(3):
        rows = ~np.isin(view.owners, nearest)
        humans = Gaussian.fit(view.windows[rows], reference.players[view.owners[rows]])
        progress = _progress(_fit(HonestPlay.fit(humans, resolution), examples), view)
        nearest = np.argsort(-progress, kind="stable")[:most]
    found = np.flatnonzero(progress > LOOKALIKE)
    return found if len(found) <= most else found[:0]


def is_the_bot(fit: Discriminant, negatives: Embeddings) -> NDArray[np.bool_]:
    """[negatives]: whether each is the bot itself, whoever ran it and with whatever right."""
    return _progress(fit, negatives) > THE_BOT


def distinct_examples(examples: Embeddings, honest: HonestPlay) -> Integers:
    """The examples that can be told from the humans. Raises RefusedError if most cannot."""
    judged = np.flatnonzero(examples.counts)
    some = examples.select(judged)
    distinct = _stands_out(some, honest) if len(some) == 1 else _agree(some, honest)
    if 2 * distinct.sum() < len(some):
        raise RefusedError(
            f"the examples move like ordinary players: {distinct.sum()} of {len(some)} can be"
            " told from the reference; check their labels, or add longer traces"
        )
    return judged[distinct]


def _agree(examples: Embeddings, honest: HonestPlay) -> NDArray[np.bool_]:
    """[examples]: whether each departs from honest play in the way that the others do."""
    scores = np.empty(len(examples.depths), np.float32)
    folds = np.arange(len(examples)) % FOLDS
    for fold in np.unique(folds):
        fit = _fit(honest, examples.select(np.flatnonzero(folds != fold)))
        rows = folds[examples.owners] == fold
        scores[rows] = fit.score(examples.pools[rows], examples.depths[rows]).max(1)
    return examples.means(scores) > DISTINCT


def _stands_out(example: Embeddings, honest: HonestPlay) -> NDArray[np.bool_]:
    """Any one trace can be told from the rest, so it must be odd in itself."""
    return honest.distance(example.pools[-1:], example.depths[-1:])[:, -1] > STRIKING


def _progress(fit: Discriminant, sessions: Embeddings) -> Floats:
    """[sessions]: how far towards the examples as shown each comes, over a minute or two."""
    progress = fit.progress(sessions.pools[:, _LONG])[:, 0]
    return sessions.peaks(np.where(sessions.telling[:, _LONG], progress, 0))


def _fit(honest: HonestPlay, examples: Embeddings) -> Discriminant:
    return Discriminant.fit(honest, [Gaussian.fit(examples.windows, examples.owners)])
