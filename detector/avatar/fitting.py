"""Fit a head against the game's reference: a bot's from a few of its traces, or `anomaly`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from detector.avatar.discriminant import Discriminant
from detector.avatar.gaussian import Gaussian
from detector.avatar.heads import DISTANCE_PRIOR, PROJECTION_PRIOR, Head, Rule, Statistic
from detector.avatar.honest import HonestPlay
from detector.avatar.labels import distinct_examples, find_lookalikes, is_the_bot
from detector.avatar.negatives import Negatives
from detector.avatar.reference import Humans, Reference
from detector.avatar.windows import embed_all, embed_augmented
from detector.core.calibration import LOWEST, Calibration, Tail, threshold
from detector.core.embeddings import Embeddings
from detector.core.scores import Rank
from detector.core.sketches import Play, points_of
from detector.errors import RefusedError
from detector.interface import DEFAULT_BUDGET


def fit_anomaly(reference: Reference, negatives: Sequence[Play]) -> Head:
    cleared, rules = embed_all(negatives), {}
    for resolution, humans in reference.resolutions.items():
        rule = _fit_rule(humans, DISTANCE_PRIOR, lambda honest: honest)
        rules[resolution] = _add_negatives(rule, humans, cleared[resolution], np.inf)
    return Head(Rank.ANOMALY, rules)


def fit_head(
    examples: Sequence[Play], reference: Reference, negatives: Sequence[Play], weak: bool = False
) -> Head:
    """Raises RefusedError where the examples are too short or, unless `weak`, move like people.

    The labels are checked at the finest resolution that has both examples and humans.
    """
    plain, cleared = embed_all(examples), embed_all(negatives)
    finest = next((each for each in reference.resolutions if plain[each].counts.any()), None)
    if finest is None:
        raise RefusedError(
            "no example has the movement that a judgement needs at the reference's tick rate: 20 s"
            " at 5 positions a second or more, 50 s at 2, 100 s at 1"
        )
    lookalikes = find_lookalikes(reference, finest, plain[finest])
    others = reference.without(lookalikes)
    kept = np.flatnonzero(plain[finest].counts)
    kept = kept if weak else distinct_examples(plain[finest], others.resolutions[finest].honest)
    forms = [plain, *embed_augmented([points_of(each) for each in examples], plain)]
    rules, scores, ignored = {}, {}, np.zeros(len(negatives), bool)
    for resolution, humans in others.resolutions.items():
        shown = plain[resolution]
        if not shown.counts[kept].any():
            continue
        views = (form[resolution].select(kept) for form in forms)
        gaussians = [Gaussian.fit(view.windows, view.owners) for view in views if view.counts.any()]
        fit = partial(Discriminant.fit, forms=gaussians)
        rule = _fit_rule(humans, PROJECTION_PRIOR, fit)
        scores[resolution] = shown.peaks(rule.score_sessions(shown))[shown.counts > 0]
        # No negative may switch the pattern off. One that is the bot itself clears only itself,
        # and any other silences no more than half of the way up to the examples.
        ignored |= is_the_bot(fit(humans.honest), cleared[resolution])
        halfway = (threshold(DEFAULT_BUDGET) + np.median(scores[resolution])) / 2
        most = np.where(ignored, LOWEST, halfway)
        rules[resolution] = _add_negatives(rule, humans, cleared[resolution], most)
    return Head(
        Rank.OWN,
        rules,
        example_scores=scores[finest].tolist(),
        examples_set_aside=len(scores[finest]) - len(kept),
        lookalikes=reference.name(lookalikes),
        negatives_ignored=int(ignored.sum()),
    )


def _fit_rule(humans: Humans, prior: Tail, fit: Callable[[HonestPlay], Statistic]) -> Rule:
    """Calibrate on the humans, each scored by a fit that did not see their player."""
    sessions = humans.sessions
    raw = np.empty(sessions.pools.shape[:2], np.float32)
    for rows, others in humans.folds:
        raw[rows] = fit(others).score(sessions.pools[rows], sessions.depths[rows])
    calibration = Calibration(prior, Tail.fit(prior, raw, sessions))
    held_out = calibration.score(raw, sessions.depths).max(1)
    return Rule(fit(humans.honest), calibration, humans.usual, sessions, held_out)


def _add_negatives(rule: Rule, humans: Humans, negatives: Embeddings, most: ArrayLike) -> Rule:
    scores = rule.score_sessions(negatives)
    return replace(rule, negatives=Negatives.fit(humans.honest, negatives, scores, most))
