"""Summing up sessions for the history: each at its end, and a long one at intervals too."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from detector.interface import Looks, Sessions
from streams.base.logs import log
from streams.history.arrivals import with_mark
from streams.history.summary import SessionSummary, encode_summary
from streams.kafka.topics import TopicMetadata
from streams.messages import split_label
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings
from streams.state.records import Part, Peak
from streams.worker.batch import Arrival

INTERVAL_MS = 600_000
INTERVAL_EVENTS = 800
"""Fewer than a sketch's log of strokes holds, so that a session's logs overlap."""


class Summariser:
    """A summary falls due with a certain message, however the input was fetched.

    So a worker that reads the input again after a restore knows which have been written.
    """

    def __init__(self, settings: Settings, metadata: TopicMetadata, scorer: AnyScorer) -> None:
        self._scorer, self._lane, self._budget = scorer, settings.lane, settings.budget
        self._obstacle = metadata.unusable.get(settings.topics.sessions)
        if self._obstacle:
            cure = "run `tapwatch topics create`, let workers write to the topic, and restart them"
            log.warning("sessions are not kept for the history", cause=self._obstacle, cure=cure)

    def step(
        self,
        entered: Sequence[Arrival],
        looked: Sequence[Arrival],
        ended: Sequence[Arrival],
        looks: Looks,
        heads: Heads,
        sessions: Sessions,
    ) -> None:
        """Call this once a batch's alerts are raised, and before its ended slots are closed.

        Only these messages can make a summary due. Those that `entered` are each session's first
        since partition time last moved.
        """
        slots, over = [each.slot for each in looked], {each.slot for each in ended}
        events = dict(zip(slots, looks.events.tolist(), strict=True))
        peaks, due = _peaks(looks, slots, heads), []
        for each, count in zip(looked, looks.events.tolist(), strict=True):
            if part := each.session.part:
                part.arrivals = with_mark(part.arrivals, count, min(each.time, part.time))
        for slot, arrival in {each.slot: each for each in chain(entered, ended, looked)}.items():
            session = arrival.session
            # A session that a release without summaries saved may expire with no part.
            part = session.part = session.part or Part(session.last, session.seen, session.seen)
            if not part.due:
                part.due, part.due_events = session.seen + INTERVAL_MS, INTERVAL_EVENTS
            if (peak := peaks.get(slot)) and (not part.peak or _margin(peak) > _margin(part.peak)):
                part.peak = peak
            part.ended, count = slot in over, events.get(slot, 0)
            if part.ended or session.seen >= part.due or count >= part.due_events:
                part.due = _after(session.seen, part.due, INTERVAL_MS)
                part.due_events = _after(count, part.due_events, INTERVAL_EVENTS)
                if arrival.partition.live and not self._obstacle:
                    due.append((arrival, part))
        due.sort(key=lambda each: each[1].opened)
        self._write(due, heads, sessions)

    def _write(self, due: list[tuple[Arrival, Part]], heads: Heads, sessions: Sessions) -> None:
        slots = [arrival.slot for arrival, _ in due]
        sketches = self._scorer.sketch(sessions, slots) if slots else []
        for ((partition, key, session, slot, _, _), part), sketch in zip(
            due, sketches, strict=True
        ):
            if not (progress := sessions.summary(slot)).points:  # As when `end` is sent twice.
                continue
            peak = part.peak
            summary = SessionSummary(
                lane=self._lane,
                key=key,
                partition=partition.number,
                first=session.first,
                opened=part.opened,
                last=session.last,
                started=part.started,
                time=part.time,
                player=_text(session.player),
                segment=_text(session.segment),
                device=_text(session.device),
                ended=part.ended,
                points=progress.points,
                events=progress.events,
                unjudged=progress.unjudged,
                model=self._scorer.model,
                reference_version=heads.reference,
                pattern=peak.pattern if peak else None,
                pattern_version=peak.version if peak else None,
                score=peak.score if peak else None,
                threshold=peak.threshold if peak else None,
                surprise=_margin(peak) - math.log(self._budget) if peak else None,
                alerted=session.alerted,
                embedding=sketch.embedding,
                excerpt=sketch.excerpt,
                strokes=sketch.strokes,
                arrivals=part.arrivals,
            )
            partition.writes.summary(key, encode_summary(summary))


def _peaks(looks: Looks, slots: list[int], heads: Heads) -> dict[int, Peak]:
    """Each slot's highest look. Heads that are on trial do not count."""
    live = [column for column, head in enumerate(looks.patterns) if not split_label(head)[0]]
    if not live or not slots:
        return {}
    margins = np.nan_to_num(looks.margins[:, live], nan=-np.inf, neginf=-np.inf)
    highest, columns = margins.max(1), np.array(live)[margins.argmax(1)]
    order = np.argsort(highest, kind="stable")
    order = order[np.isfinite(highest[order])]
    best = {slots[look]: look for look in order.tolist()}
    rows = np.array(list(best.values()), np.int64)
    at = rows, columns[rows]
    names = [looks.patterns[column] for column in at[1].tolist()]
    found = zip(best, names, looks.scores[at].tolist(), looks.thresholds[at].tolist(), strict=True)
    return {slot: Peak(name, heads.versions[name], *numbers) for slot, name, *numbers in found}


def _margin(peak: Peak) -> float:
    return peak.score - peak.threshold


def _after(value: int, due: int, interval: int) -> int:
    """The first of `due` and its later repeats that lies beyond a value."""
    return due + interval * max(0, (value - due) // interval + 1)


def _text(name: str | int | None) -> str | None:
    return None if name is None else str(name)
