"""Fit a pattern's head from its examples, against the reference."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from detector.core import calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.errors import RefusedError
from detector.interface import DEFAULT_BUDGET
from detector.touch.batch import Batch, is_plain
from detector.touch.heads import Head, Negatives, PatternHead, support
from detector.touch.network.metric import Array, Whitened, Whitening, unit
from detector.touch.reference import Reference

HONEST = 0.35
"""A stretch or an example that projects under this share of the others is honest play."""
CLEAR = 4.0
"""The projection from which something is clearly not ordinary, so that others can be held to it."""
STRIKING = 0.05
"""Examples are a cheat if at most this share of humans is as odd, or as like each other."""
_ODDER = 1.15
"""An example's oddest stretch is held against whole honest sessions, so it must pass them well."""
_UNSEEN = 0.6
"""A further session of the cheat is counted on to score this share of what its examples do."""
_NEAR, _FAR = 0.5, 0.3
"""Shares of the way from the humans to the examples."""
_CLEARANCE = 1.25
"""A negative silences looks like it up to this many times its own score."""
_ALIKE, _SAME = 0.7, 0.999
"""The cosines from which a look is like a negative, and is that very play."""
_MOST_NEGATIVE_LOOKS = 1000
_POOL = 1
"""The pool by which whole sessions are compared."""

H = TypeVar("H", bound=Head)


def fit_head(examples: Embeddings, reference: Reference, weak: bool = False) -> PatternHead:
    """Raises RefusedError where the examples are too short or, unless `weak`, look ordinary."""
    examples = examples.select(np.flatnonzero(examples.counts))
    if not len(examples):
        raise RefusedError("no example has the 20 events that a judgement needs")
    if (
        reference.generic
        and not weak
        and not is_plain(
            np.median(examples.peaks(Batch.of(examples).machine(reference.priors).max(1)))
        )
    ):
        raise RefusedError(
            "the examples look like ordinary play, or at least not plainly like a machine;"
            " publish the game's reference first, so that subtler cheats can be told from it"
        )
    described = replace(examples, pools=reference.describe(examples.pools, examples.depths))
    means = _cheating_parts(described, reference.whitening)
    others = _without_lookalikes(reference, means)
    lookalikes, reference = (others.suspects, others) if others else ((), reference)
    means = _cheating_parts(described, reference.whitening) if others else means
    apart = _held_out_projections(means, reference.whitening)
    agreed = _median(apart)
    kept = means[apart >= HONEST * agreed] if len(means) > 2 and agreed > CLEAR else means

    def project(whitening: Whitening, whitened: Whitened) -> Array:
        return whitening.project(whitened, _direction(whitening, kept))[..., 0]

    raw, humans = reference.held_out(project), reference.humans
    fitted, raw = reference.calibrate(reference.priors.projection, raw), raw[: len(humans.depths)]
    usual = float(np.quantile(humans.peaks(raw[:, _POOL]), 1 - STRIKING))
    if not (reference.generic or weak) and agreed <= max(usual, CLEAR):
        _refuse_ordinary(kept, reference)

    def score_humans() -> Floats:
        odd = support(reference.odd_humans) if reference.classifier else 0
        return np.asarray((fitted.score(raw, humans.depths) + odd).max(1))

    head = PatternHead(
        reference=reference,
        score_humans=score_humans,
        direction=_direction(reference.whitening, kept),
        calibration=fitted,
        examples_set_aside=len(means) - len(kept),
        lookalikes=lookalikes,
    )
    peaks = head.peaks(examples)
    return replace(head, score_examples=peaks.tolist, expected=_UNSEEN * _median(peaks))


def add_negatives(head: H, negatives: Embeddings) -> H:
    """Silence the head on looks that are like these honest sessions, and score little higher.

    One that scores halfway to the examples or more is the cheat itself, whoever played it and
    with whatever right. Learning from it would switch the pattern off, so it clears only itself.
    """
    batch, least = Batch.of(negatives), calibration.threshold(DEFAULT_BUDGET)
    scores = head.score(batch).max(1)
    halfway = (least + max(float(np.median(head.example_scores)), least)) / 2
    peaks = negatives.peaks(scores)
    rows = np.argsort(-scores)[: min(int((scores > least / 2).sum()), _MOST_NEGATIVE_LOOKS)]
    if not len(rows):
        return head
    is_cheat = peaks[negatives.owners[rows]] >= halfway
    silencing = Negatives(
        unit(head.reference.whitening(batch.described(head.reference)[rows]).values),
        np.where(is_cheat, _SAME, _ALIKE),
        np.where(is_cheat, np.inf, np.minimum(_CLEARANCE * peaks[negatives.owners[rows]], halfway)),
    )
    return replace(head, negatives=silencing, negatives_ignored=int((peaks >= halfway).sum()))


def _direction(whitening: Whitening, means: Floats) -> Array:
    return whitening.direction(whitening.standardise(means).mean(0, keepdims=True), len(means))


def _cheating_parts(examples: Embeddings, whitening: Whitening) -> Floats:
    """Each example's mean [examples, 1, D], less any honest play before or between."""
    pools = np.where(
        (examples.depths == examples.numbers)[:, None, None], examples.pools[:, :1], examples.pools
    )
    whitened, cheating = whitening(pools), np.ones(pools.shape[:2], np.float32)
    for _ in range(3):
        sums = examples.means((pools * cheating[..., None]).sum(1, keepdims=True))
        means = sums / examples.means(cheating.sum(1))[:, None, None]
        raw = whitening.project(whitened, _direction(whitening, means))[..., 0]
        peaks = examples.peaks(raw.max(1))[examples.owners, None]
        cheating = ((raw >= HONEST * peaks) | (peaks < CLEAR)).astype(np.float32)
    return means


def _held_out_projections(means: Floats, whitening: Whitening) -> Array:
    """Each example's projection on the direction of the others; zero for a single one."""
    offsets, others = whitening.standardise(means), len(means) - 1
    directions = whitening.direction((offsets.sum(0) - offsets) / max(others, 1), others)
    return whitening.project(whitening(means), directions)[:, _POOL].diagonal()


def _without_lookalikes(reference: Reference, means: Floats) -> Reference | None:
    """Leave out unlabelled sessions of this very cheat: a few, near the examples and far from all.

    They would teach the whitening that the cheat is ordinary, and own the calibration's tail.
    """
    humans, fewest = reference.humans, reference.fewest
    way = _way_to(means, humans, reference.whitening.of_pool(_POOL))
    if way.max() < _FAR or fewest >= len(humans):
        return None
    # Lookalikes hide each other, so look again with whitenings that cannot have seen them.
    for _ in range(3):
        furthest = np.argsort(np.argsort(way)) < fewest
        way = _way_to(means, humans, reference.whiten(furthest, slice(_POOL, _POOL + 1)))
    # One that began late has come only part of the way, and would still own the tail.
    for near in (_FAR, _NEAR):
        others = np.flatnonzero(way < near)
        apart = np.quantile(way[others], 0.9) < near * _FAR / _NEAR
        if apart and reference.can_spare_all_but(others):
            return reference.only(others)
    return None


def _way_to(means: Floats, humans: Embeddings, whitening: Whitening) -> Array:
    """[sessions]: the share of the way from the usual human to the examples that each has come."""
    direction, whole = _direction(whitening, means)[0, 0], _whole(humans)
    along, target = (whitening(each).values[:, 0] @ direction for each in (whole, means))
    return (along - _median(along)) / (_median(target) - _median(along))


def _median(values: Floats) -> float:
    """Of two in the middle, the lower."""
    return float(np.quantile(values, 0.5, method="lower"))


def _whole(sessions: Embeddings) -> Floats:
    """[sessions, 1, D]: the pool of each whole session."""
    return sessions.pools[np.cumsum(sessions.counts) - 1, -1:]


def _refuse_ordinary(means: Floats, reference: Reference) -> None:
    """Examples that do not agree on how they differ from humans must be odder than humans get."""

    def oddness(whitening: Whitening, sessions: Floats) -> Array:
        directions = whitening.direction(whitening.standardise(sessions), 1)
        return (whitening(sessions).values * directions).sum(-1)[:, _POOL]

    humans = reference.humans
    whole = _whole(humans)
    odd = [
        oddness(
            fold.whitening,
            whole[np.unique(humans.owners[fold.rows[fold.rows < len(humans.depths)]])],
        )
        for fold in reference.folds
    ]
    bar = _ODDER * np.quantile(np.concatenate(odd), 1 - STRIKING)
    if oddness(reference.whitening, means.mean(0, keepdims=True)) < bar:
        raise RefusedError(
            "the examples look like ordinary play: they differ from the reference little more than"
            " its own players do; check their labels, or add longer ones"
        )
