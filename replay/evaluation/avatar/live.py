"""Few-shot alerts as a worker would raise them: whole sessions, under the false-alert budget."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detector.avatar.augmentation import play_time
from detector.avatar.heads import Head
from detector.avatar.scorer import AvatarScorer
from detector.errors import RefusedError
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, POINT
from replay.evaluation.avatar.split import Split, Traces
from replay.evaluation.avatar.traces import alter, resample

DRAWS = 10
_CONDITIONS = ((1, None), (3, None), (10, None), (3, 200), (3, 500), (3, 1000))
"""How many traces of the bot, and the tick in ms that the test sessions are resampled to."""


@dataclass(frozen=True)
class FewShot:
    """Over `DRAWS` draws of the examples. A refused draw has an F1 of 0."""

    label: str
    shots: int
    tick_ms: int | None
    f1: float
    lowest_f1: float
    recall: float
    false_alerts: int
    human_sessions: int
    """Judged ones, summed over the draws like `false_alerts`."""
    refused: int
    seconds_to_alert: float | None
    """The median."""


def few_shot(split: Split, seed: int) -> Iterator[FewShot]:
    """The training humans are the reference, and examples are drawn from the training bots."""
    scorer = AvatarScorer.load()
    try:
        humans = (trace for trace in split.train if trace.label == HUMAN)
        reference = scorer.open_reference(scorer.encode_reference(humans))
    except RefusedError:
        return
    for label in sorted({str(trace.label) for trace in split.train} - {HUMAN}):
        pool = [trace.points for trace in split.train if trace.label == label]
        test = [trace for trace in split.test if trace.label in (label, HUMAN)]
        if not any(trace.label == label for trace in test):
            continue
        for shots, tick in _CONDITIONS:
            if shots > len(pool):
                continue
            rng, heads = np.random.default_rng([seed, shots]), []
            for _ in range(DRAWS):
                try:
                    drawn = rng.choice(len(pool), shots, replace=False)
                    heads.append(scorer.fit([pool[i] for i in drawn], reference))
                except RefusedError:
                    continue
            change = resample(tick, 0, rng) if tick else None
            sessions = alter(test, humans=change, bots=change)
            yield _sum_up(label, shots, tick, sessions, *_alert_times(scorer, heads, sessions))


def _alert_times(
    scorer: AvatarScorer, heads: list[Head], traces: Traces
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Seconds of play before each alert [traces, heads], infinite for none; and who was judged."""
    sessions = scorer.new_sessions()
    slots = np.array([sessions.open() for _ in traces])
    counts = np.array([len(trace.points) for trace in traces])
    points = np.concatenate([trace.points for trace in traces], dtype=POINT)
    uploads = Uploads(slots, counts, np.ones(len(traces), np.bool_), points)
    named = {str(draw): head for draw, head in enumerate(heads)}
    # Each draw stands for a deployment of its own, so each has the whole budget.
    looks = scorer.step(sessions, uploads, named, DEFAULT_BUDGET * len(heads))
    times = np.full((len(traces), len(heads)), np.inf)
    for upload, trace in enumerate(traces):
        own = looks.uploads == upload
        seconds = np.interp(looks.t[own], trace.points["t"], play_time(trace.points)) / 1000
        alerts = np.where(looks.scores[own] > looks.thresholds[own], seconds[:, None], np.inf)
        times[upload] = alerts.min(0, initial=np.inf)
    return times, np.array([sessions.summary(slot).unjudged is None for slot in slots])


def _sum_up(
    label: str,
    shots: int,
    tick: int | None,
    traces: Traces,
    times: NDArray[np.float64],
    judged: NDArray[np.bool_],
) -> FewShot:
    bots, alerted = np.array([trace.label == label for trace in traces]), np.isfinite(times)
    caught, false = alerted[bots].sum(0), alerted[~bots].sum(0)
    refused = DRAWS - times.shape[1]
    f1 = np.append(2 * caught / (caught + false + bots.sum()), np.zeros(refused))
    waits = times[bots][alerted[bots]]
    return FewShot(
        label=label,
        shots=shots,
        tick_ms=tick,
        f1=float(f1.mean()),
        lowest_f1=float(f1.min()),
        recall=float(caught.sum() / (DRAWS * bots.sum())),
        false_alerts=int(false.sum()),
        human_sessions=int(judged[~bots].sum()) * times.shape[1],
        refused=refused,
        seconds_to_alert=float(np.median(waits)) if len(waits) else None,
    )
