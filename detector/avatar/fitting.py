"""Fit a bot's head from a few of its traces, against the game's reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.avatar.discriminant import Cloud, Discriminant, Likeness
from detector.avatar.heads import Head, Rule, score_sessions
from detector.avatar.reference import FOLDS, Humans, Reference
from detector.avatar.windows import embed, embed_disguised
from detector.core.calibration import Threshold
from detector.core.embeddings import Embedded
from detector.core.pooling import Floats
from detector.errors import RefusedError
from detector.points import Points

DISTINCT = 3.0
"""The score that an example must reach, by a fit that did not see it."""
LONE = 10.0
"""A lone example is credited with no higher a score: nothing shows how its kind varies."""
MARGIN = 0.53
"""The threshold is at least this share of the way from the humans to the examples."""
STRANGERS = 4.0
"""A few players understate how people differ: the threshold rises by this over their root."""
MOST_SUSPECTS, SUSPECT = 0.06, 0.85
"""So many reference sessions may be this very bot, if they score this share of its examples."""
CLEARANCE = 1.2
"""The threshold stays this many times above an honest session that was wrongly alerted."""


def fit_head(examples: Sequence[Points], reference: Reference, counters: Sequence[Points]) -> Head:
    head, refusals = {}, []
    plain, honest = embed(examples), embed(counters)
    disguised = embed_disguised(examples, plain)
    for grain, humans in reference.grains.items():
        if len(judged := np.flatnonzero(plain[grain].counts)):
            bots, *copies = (form[grain].select(judged) for form in (plain, *disguised))
            try:
                head[grain] = _fit_rule(bots, copies, humans, honest[grain])
            except RefusedError as refusal:
                refusals.append(refusal)
    if head:
        return head
    if refusals:
        raise refusals[0]
    raise RefusedError(
        "no example has the movement that a judgement needs at the reference's tick rate: 20 s at"
        " 5 positions a second or more, 50 s at 2, 100 s at 1"
    )


def _fit_rule(
    examples: Embedded, disguised: Sequence[Embedded], humans: Humans, counters: Embedded
) -> Rule:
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
    scores = np.empty(len(humans.sessions.windows), np.float32)
    for rows, others in humans.folds:
        scores[rows] = score_sessions(Likeness.fit(others, cloud, copies), humans.sessions, rows)
    level = float(np.median(unseen[distinct]))
    floor = MARGIN * level
    if len(counters.windows):
        floor = max(floor, CLEARANCE * float(score_sessions(fit, counters).max()))
    threshold = replace(_fit_threshold(humans, scores, level), floor=floor)
    peaks = examples.peaks(score_sessions(fit, examples))
    set_aside = len(examples) - len(distinct)
    return Rule(fit, threshold, humans.usual, humans.sessions, scores, peaks, set_aside)


def _score_unseen(examples: Embedded, humans: Humans) -> Floats:
    """Each example's mean score by a fit on the other examples."""
    if len(examples) == 1:
        return np.array([_score_alone(examples, humans)], np.float32)
    scores = np.empty(len(examples.windows), np.float32)
    folds = np.arange(len(examples)) % FOLDS
    for fold in np.unique(folds):
        others = _cloud(examples.select(np.flatnonzero(folds != fold)))
        rows = np.flatnonzero(folds[examples.owners] == fold)
        scores[rows] = score_sessions(Likeness.fit(humans.cloud, others), examples, rows)
    return examples.means(scores)


def _score_alone(example: Embedded, humans: Humans) -> float:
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


def _fit_threshold(reference: Humans, scores: Floats, level: float) -> Threshold:
    """Fit the tail without the few sessions that are, from end to end, the bot itself."""
    humans, allowance = reference.sessions, STRANGERS / reference.players**0.5
    means = humans.means(scores)
    highest = np.argsort(-means, kind="stable")[: int(MOST_SUSPECTS * len(humans))]
    honest = np.setdiff1d(np.arange(len(humans)), highest[means[highest] > SUSPECT * level])
    return Threshold.fit(humans.select(honest), scores[np.isin(humans.owners, honest)] + allowance)


def _cloud(sessions: Embedded) -> Cloud:
    return Cloud.of(sessions.windows, sessions.owners)
