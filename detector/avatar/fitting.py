"""Fit a bot's head from a few of its traces, against the game's reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.avatar.discriminant import Cloud, Discriminant, Likeness
from detector.avatar.heads import PRIOR, Head, Rule, score_sessions
from detector.avatar.reference import FOLDS, Humans, Reference
from detector.avatar.windows import embed_all, embed_disguised
from detector.core.calibration import Calibration
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.sketches import Play, points_of
from detector.errors import RefusedError

DISTINCT = 3.0
"""The score that an example must reach, by a fit that did not see it."""
LONE = 10.0
"""A lone example is credited with no higher a score: nothing shows how its kind varies."""
MOST_SUSPECTS, SUSPECT = 0.06, 0.85
"""So many reference sessions may be this very bot, if they score this share of its examples."""
CLEARANCE = 1.2
"""The threshold stays this many times above an honest session that was wrongly alerted."""


def fit_head(examples: Sequence[Play], reference: Reference, negatives: Sequence[Play]) -> Head:
    heads, refusals = dict[int, Head](), []
    plain, honest = embed_all(examples), embed_all(negatives)
    disguised = embed_disguised([points_of(each) for each in examples], plain)
    for grain, humans in reference.grains.items():
        if len(judged := np.flatnonzero(plain[grain].counts)):
            bots, *copies = (form[grain].select(judged) for form in (plain, *disguised))
            try:
                heads[grain] = _fit_grain(grain, bots, copies, humans, honest[grain])
            except RefusedError as refusal:
                refusals.append(refusal)
    if heads:
        return replace(heads[min(heads)], rules={g: head.rules[g] for g, head in heads.items()})
    if refusals:
        raise refusals[0]
    raise RefusedError(
        "no example has the movement that a judgement needs at the reference's tick rate: 20 s at"
        " 5 positions a second or more, 50 s at 2, 100 s at 1"
    )


def _fit_grain(
    grain: int,
    examples: Embeddings,
    disguised: Sequence[Embeddings],
    humans: Humans,
    negatives: Embeddings,
) -> Head:
    unseen = _score_unseen(examples, humans)
    distinct = np.flatnonzero(unseen > DISTINCT)
    if 2 * len(distinct) < len(examples):
        raise RefusedError(
            f"the examples move like ordinary players: {len(distinct)} of {len(examples)} can be"
            " told from the reference; check their labels, or add longer traces"
        )
    kept = (form.select(distinct) for form in (examples, *disguised))
    cloud, *copies = (_cloud(form) for form in kept if len(form.windows))
    fit = Likeness.fit(humans.cloud, cloud, copies)
    scores = np.empty(humans.sessions.pools.shape[:2], np.float32)
    for rows, others in humans.folds:
        scores[rows] = score_sessions(Likeness.fit(others, cloud, copies), humans.sessions, rows)
    level = float(np.median(unseen[distinct]))
    rule = Rule(fit, _calibrate(humans, scores, level), humans.usual)
    least = CLEARANCE * float(rule.score(negatives.pools, negatives.depths).max(initial=0))
    peaks = examples.peaks(rule.score(examples.pools, examples.depths).max(1)).tolist()
    held_out = rule.calibration.score(scores, humans.sessions.depths).max(1)
    expected = float(rule.calibration.score(np.full_like(scores[:1], level), np.array([2])).max())
    set_aside = len(examples) - len(distinct)
    return Head({grain: rule}, humans.sessions, held_out, peaks, set_aside, expected, least)


def _score_unseen(examples: Embeddings, humans: Humans) -> Floats:
    """Each example's mean score by a fit on the other examples."""
    if len(examples) == 1:
        return np.array([_score_alone(examples, humans)], np.float32)
    scores = np.empty(len(examples.windows), np.float32)
    folds = np.arange(len(examples)) % FOLDS
    for fold in np.unique(folds):
        others = _cloud(examples.select(np.flatnonzero(folds != fold)))
        rows = np.flatnonzero(folds[examples.owners] == fold)
        scores[rows] = score_sessions(Likeness.fit(humans.cloud, others), examples, rows).max(1)
    return examples.means(scores)


def _score_alone(example: Embeddings, humans: Humans) -> float:
    """Any one trace can be told from the rest: it scores 0 unless strangers' stand out less."""
    sessions, length = humans.sessions, len(example.windows)
    strangers = []
    for rows, others in humans.folds:
        early = rows[sessions.numbers[rows] <= length]
        owners, counts = np.unique(sessions.owners[early], return_counts=True)
        for owner in owners[np.argsort(-counts, kind="stable")[:8]]:
            own = early[sessions.owners[early] == owner]
            stranger = Cloud.of(sessions.windows[own], sessions.owners[own])
            strangers.append(Discriminant.fit(others, stranger).distance)
    distance = Discriminant.fit(humans.cloud, _cloud(example)).distance
    return min(distance, LONE) if distance > np.quantile(strangers, 0.8) else 0.0


def _calibrate(reference: Humans, scores: Floats, level: float) -> Calibration:
    """Fit the tail without the few sessions that are, from end to end, the bot itself."""
    humans = reference.sessions
    means = humans.means(scores.max(1))
    highest = np.argsort(-means, kind="stable")[: int(MOST_SUSPECTS * len(humans))]
    honest = np.setdiff1d(np.arange(len(humans)), highest[means[highest] > SUSPECT * level])
    return Calibration.fit(PRIOR, scores[np.isin(humans.owners, honest)], humans.select(honest))


def _cloud(sessions: Embeddings) -> Cloud:
    return Cloud.of(sessions.windows, sessions.owners)
