"""Fit a pattern's head from its examples, against the reference."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from detector.core.calibration import Threshold, strictest
from detector.core.embeddings import Embedded
from detector.errors import RefusedError
from detector.interface import HeadFacts
from detector.touch.heads import MACHINE_GATE, MACRO_GATE, PLAIN, Head, score_looks
from detector.touch.network.encoder import MACHINE
from detector.touch.network.metric import Whitening
from detector.touch.reference import MOST_SUSPECTS, Reference

GENERIC_FLOOR = 0.5
"""Without the game's reference, a threshold is at least this share of the examples' score."""
ANOMALY_FLOOR = 5.5
"""The least machine log-odds of an anomaly. Single windows of the tuning humans reach 5."""
HONEST = 0.35
"""A window or an example that scores under this share of the others is honest play."""
STRIKING = 0.02
"""Examples agree if each one's score by the others is one that only this share of humans reach."""
CLEAR = 4.0
"""The score from which something is clearly not ordinary, so that the rest can be judged by it."""
_NEAR, _FAR = 0.4, 0.25
"""Shares of the way from the humans to the examples."""
_MOST_COUNTER_LOOKS = 2000

Aimer = Callable[[Whitening], tuple[Whitening, Tensor]]
"""Gives a head's whitening and aim, from the whitening of the whole reference or of a fold."""


@torch.inference_mode()
def fit_head(examples: Embedded, reference: Reference) -> Head:
    """Raises RefusedError where the examples are too short, or look like ordinary play."""
    examples = examples.select(np.flatnonzero(examples.counts))
    if not len(examples):
        raise RefusedError("no example has the 20 events that a judgement needs")
    whitening = reference.whitening
    means = _cheating_parts(examples, whitening)
    apart = _scores_apart(means, whitening)
    agreed = float(apart.median())
    kept = means[apart >= HONEST * agreed] if len(means) > 2 and agreed > CLEAR else means
    reference = _without_the_cheat(reference, kept.mean(0))
    head = _calibrate(reference, lambda w: (w, w.aim(w.standardise(kept).mean(0), len(kept))))
    _refuse_ordinary(examples, kept.mean(0), reference, agreed > head.threshold.budgeted(STRIKING))
    peaks = examples.peaks(head.score(examples.pools))
    usual = float(np.median(peaks))
    floor = GENERIC_FLOOR * usual if reference.generic else 0.0
    return replace(
        head,
        threshold=replace(head.threshold, examples=usual, floor=floor),
        example_peaks=tuple(peaks.tolist()),
        examples_set_aside=len(means) - len(kept),
    )


def fit_known(examples: Embedded, reference: Reference) -> Head:
    """A shipped pattern. Its gate is the stricter one, so a lower floor is safe."""
    head = fit_head(examples, reference)
    threshold = replace(head.threshold, floor=head.threshold.floor / 4)
    return replace(head, gate=MACRO_GATE, threshold=threshold)


@torch.inference_mode()
def fit_anomaly(reference: Reference) -> Head:
    """The head that needs no examples: how much more like a machine than the game's humans."""

    def aimer(whitening: Whitening) -> tuple[Whitening, Tensor]:
        aim = torch.linalg.inv(whitening.matrix)[:, MACHINE]
        softness = torch.stack([aim.square().sum().reciprocal(), torch.tensor(0.0)])
        return replace(whitening, softness=softness), aim

    head = _calibrate(reference, aimer)
    plain = head.whitening.standardise(torch.full_like(head.aim, ANOMALY_FLOOR))[MACHINE]
    return replace(head, threshold=replace(head.threshold, floor=float(plain)))


def defer_to(head: Head, reference: Reference) -> Head:
    """Raise a shipped head's threshold where the game's own humans come nearer to it."""
    own = strictest(head.threshold, reference.threshold(head.score(reference.humans.pools)))
    threshold = replace(own, floor=head.threshold.floor, examples=head.threshold.examples)
    return replace(head, threshold=threshold, usual=reference.usual)


@torch.inference_mode()
def respect(head: Head, counters: Embedded) -> Head:
    """Silence the head on looks that are more like these honest sessions than like its pattern."""
    if not len(counters.windows):
        return head
    whitened = head.whitening(counters.pools).flatten(0, 1)
    scores = head.whitening.score(whitened, head.aim[None])[:, 0]
    top = scores.topk(min(len(scores), _MOST_COUNTER_LOOKS))
    high = top.indices[top.values > 0.5 * head.threshold.budgeted(0.01)]
    return replace(head, counters=normalize(whitened[high], dim=1)) if len(high) else head


def describe(head: Head, reference: Reference, budget: float) -> HeadFacts:
    humans = reference.humans
    scores = head.score(humans.pools)
    excess = humans.peaks(scores - head.threshold.at(humans.numbers, budget))
    return HeadFacts(
        threshold=float(head.threshold.at(np.ones(1, np.int64), budget)[0]),
        example_scores=list(head.example_peaks),
        examples_set_aside=head.examples_set_aside,
        reference_flagged=int((excess > 0).sum()),
        highest_human=float(scores.max()),
        upper_decile=float(np.quantile(scores, 0.9)),
    )


def _calibrate(reference: Reference, aimer: Aimer) -> Head:
    """Set the threshold on humans whom the whitening did not see, fold by fold."""
    blank, gate = Threshold(0, 1, 1), MACHINE_GATE if reference.generic else None
    scores = np.empty(len(reference.humans.windows), np.float32)
    for fold in reference.folds:
        head = Head(*aimer(fold.whitening), blank, gate, reference.usual)
        pools = reference.humans.pools[fold.rows]
        scores[fold.rows] = score_looks(head.whitening, fold.whitened, pools, [head])[:, 0]
    threshold = reference.threshold(scores)
    return Head(*aimer(reference.whitening), threshold, gate, reference.usual)


def _cheating_parts(examples: Embedded, whitening: Whitening) -> Tensor:
    """Each example's mean window [examples, D], less any honest play before or between."""
    means = torch.from_numpy(examples.means(examples.windows))
    whitened = whitening(torch.from_numpy(examples.windows))
    for _ in range(2):
        aim = whitening.aim(whitening.standardise(means).mean(0), len(means))
        scores = whitening.score(whitened, aim[None])[:, 0].numpy()
        peaks = examples.peaks(scores)[examples.owners]
        cheating = ((scores >= HONEST * peaks) | (peaks < CLEAR)).astype(np.float32)[:, None]
        means = torch.from_numpy(
            examples.means(examples.windows * cheating) / examples.means(cheating)
        )
    return means


def _scores_apart(means: Tensor, whitening: Whitening) -> Tensor:
    """Each example's score by a head of the other examples alone; zero for a single one."""
    offsets, others = whitening.standardise(means), len(means) - 1
    aims = whitening.aim((offsets.sum(0) - offsets) / max(others, 1), others)
    return whitening.score(whitening(means), aims).diagonal()


def _without_the_cheat(reference: Reference, mean: Tensor) -> Reference:
    """Leave out unlabelled sessions of this very cheat: a few, near the examples and far from all.

    They would teach the whitening that the cheat is ordinary, and own the threshold's tail.
    """
    humans, whitening = reference.humans, reference.whitening
    offset = whitening.standardise(mean)
    aim = whitening.aim(offset, 1)
    along = whitening(humans.pools[:, 1]) @ aim
    way = humans.peaks((along / (offset @ whitening.matrix @ aim)).numpy())
    others = np.flatnonzero(way < _NEAR)
    few = 0 < len(humans) - len(others) <= MOST_SUSPECTS * len(humans) + 0.25
    return reference.refit(others) if few and np.quantile(way[others], 0.95) < _FAR else reference


def _refuse_ordinary(examples: Embedded, mean: Tensor, reference: Reference, agree: bool) -> None:
    """Pass examples that `agree` on how they differ from humans, or are odder than humans get."""
    machine = np.median(examples.peaks(examples.pools[:, 1, MACHINE].numpy()))
    if reference.generic and machine < PLAIN:
        raise RefusedError(
            "the examples look like ordinary play, or at least not plainly like a machine;"
            " publish the game's reference first, so that subtler cheats can be told from it"
        )
    if not agree and reference.whitening.oddness(mean) < reference.oddest:
        raise RefusedError(
            "the examples look like ordinary play: they differ from the reference little more than"
            " its own players do; check their labels, or add longer ones"
        )
