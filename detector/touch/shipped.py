"""The heads that need no examples from the game: the named macros, `recording` and `anomaly`."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from detector.core.pooling import Floats, Integers
from detector.interface import ANOMALY, RECORDING
from detector.touch.batch import Batch, is_plain
from detector.touch.heads import AnomalyHead, Head, MacroHead, RecordingHead, score_macros
from detector.touch.reference import Reference


def shipped_heads(reference: Reference) -> dict[str, Head]:
    """With the generic reference nothing is fitted. A game's own keeps its fits for next time."""

    @cache
    def macro_humans() -> Floats:
        scores = score_macros(reference, Batch.of(reference.humans), lambda: reference.odd_humans)
        return np.asarray(scores.max(1))

    macros: dict[str, Head] = {}
    for number, name in enumerate(reference.model.patterns):
        head = MacroHead(reference=reference, score_humans=macro_humans, number=number)
        macros[name] = replace(head, score_examples=cache(partial(_example_scores, head, name)))
    recording = RecordingHead(
        reference=reference, score_humans=lambda: np.zeros(len(reference.humans.depths), "f4")
    )
    if reference.generic:
        return macros | {RECORDING: recording}
    reference.prepare()
    anomaly = AnomalyHead(
        reference=reference,
        score_humans=lambda: reference.odd_humans.max(1),
        score_examples=lambda: [each for head in macros.values() for each in head.example_scores],
    )
    return macros | {RECORDING: recording, ANOMALY: anomaly}


def trusted(reference: Reference) -> Integers:
    """Its sessions, less those that are plainly machines beside the others, if they are few.

    Where many are, the game's honest play looks mechanical, and the heads must learn that. They
    must also learn from a session that a reviewer has cleared.
    """
    humans = reference.humans
    peaks = humans.peaks(Batch.of(humans).machine(reference.priors).max(1))
    peaks -= max(float(np.median(peaks)), 0)
    peaks[[n for n, each in enumerate(reference.members) if each.session in reference.cleared]] = 0
    kept = np.flatnonzero(~is_plain(peaks))
    return kept if reference.can_spare_all_but(kept) else np.arange(len(humans))


def without_machines(reference: Reference) -> Reference:
    kept = trusted(reference)
    return reference.only(kept) if len(kept) < len(reference.players) else reference


def _example_scores(head: Head, pattern: str) -> list[float]:
    scores: list[float] = head.peaks(head.reference.model.examples(pattern)).tolist()
    return scores
