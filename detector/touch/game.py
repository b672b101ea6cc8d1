"""Fit the detector to one game: build its bank, and train its classifier on that."""

from collections.abc import Callable, Collection

import numpy as np
from threadpoolctl import threadpool_limits

from detector.core.embeddings import Embeddings
from detector.core.pooling import Integers, distinct
from detector.core.progress import progress_bar
from detector.core.references import Fit, Stored
from detector.generation.strokes import Transform
from detector.touch.bank import MIXED, Bank, Source, build_bank
from detector.touch.classifier import CONTEXT, Classifier, Scaling
from detector.touch.network.classifier_training import train_layers
from detector.touch.network.metric import pieces_of
from detector.touch.network.model import Model
from detector.touch.reference import fold_numbers

_STEPS_A_SESSION = 0.15
_REAL_SHARE = 0.05
"""The weight of the reference's own sessions, as they were recorded, beside the bank's."""
_KEPT_SESSIONS = 1200
"""The honest sessions of the bank that a reference keeps, to fit patterns against."""
_EVERY_FOLD = -1
"""Cleared play is held out of no network, as all of them must learn it."""
_BANK_SHARE = 0.65
"""Of the time that a fit takes."""


def fit_game(
    model: Model, stored: Stored, trusted: Integers, without: Collection[Transform], most: float
) -> Fit:
    """Only the `trusted` sessions are learnt from. The bank has at most `most` sessions."""
    points = stored.points
    is_cleared = np.array([each.session in stored.cleared for each in stored.members])
    folds = np.where(is_cleared & ~is_cleared.all(), _EVERY_FOLD, fold_numbers(stored.players))
    sources = [
        Source(number, stored.players[number], folds[number], points[number], is_cleared[number])
        for number in trusted.tolist()
        if number in points
    ]
    with progress_bar("Fitting the detector to the game") as show, threadpool_limits(1, "blas"):
        bank = build_bank(
            model.network, sources, without, lambda done: show(_BANK_SHARE * done), most
        )
        real = stored.views[0].select(trusted)
        classifier = _train(
            bank, real, folds[trusted], lambda done: show(1 - (1 - _BANK_SHARE) * (1 - done))
        )
    honest = ~bank.traits.any(1) & (bank.members != MIXED) & (bank.sessions.counts > 0)
    kept = np.flatnonzero(honest)[:_KEPT_SESSIONS]
    return Fit(classifier.arrays, bank.sessions.select(kept), bank.members[kept])


def _train(
    bank: Bank,
    real: Embeddings,
    real_folds: Integers,
    report: Callable[[float], None],
) -> Classifier:
    sessions = Embeddings.join([bank.sessions, real.halved()])
    folds = np.append(bank.folds, real_folds)
    traits = np.pad(bank.traits, ((0, len(real)), (0, 0)))
    looks, spans = np.nonzero(distinct(sessions.depths))
    owners, honest = sessions.owners[looks], np.asarray(~traits.any(1))
    # A pool of one window often shows too little, so it counts half.
    weights = np.where(spans, 2, 1) / np.bincount(owners)[owners]
    weights[owners >= len(bank.sessions)] *= _REAL_SHARE * len(bank.sessions) / len(real)
    sample = np.flatnonzero(honest[owners])[::5]
    scaling = Scaling.fit(sessions.pools[looks[sample], spans[sample]].astype(np.float32))
    inputs = np.empty((len(looks), len(scaling.centre) + CONTEXT), np.float32)
    for rows in pieces_of(len(looks)):
        inputs[rows] = scaling.inputs(sessions.pools, sessions.depths, looks[rows], spans[rows])
    steps = int(_STEPS_A_SESSION * len(bank.sessions))
    layers = train_layers(inputs, traits[owners], weights, folds[owners], steps, report)
    return Classifier(scaling, layers)
