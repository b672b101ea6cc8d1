"""Choosing which looks become alerts, and whether each goes to the alert or the shadow topic."""

import math
from collections.abc import Iterator, Sequence

from detector.interface import Looks
from streams.alerts.routing import Origin, route
from streams.lanes import Lane
from streams.messages import Alert, Shadow, alert_id, join_label, split_label
from streams.patterns.heads import Heads
from streams.worker.batch import Arrival
from streams.worker.drift.guard import DriftGuard


class Alerter:
    def __init__(self, lane: Lane, model: str, guard: DriftGuard) -> None:
        self._lane, self._model, self._guard = lane, model, guard

    def alerts(
        self, looked: Sequence[Arrival], looks: Looks, heads: Heads
    ) -> Iterator[tuple[Arrival, Alert]]:
        """Yield each with its cause. The caller marks the session before it asks for the next."""
        live = [head for head in looks.patterns if not split_label(head)[0]]
        for look, matches in looks.matches():
            if not (arrival := looked[look]).partition.live:
                continue
            session = arrival.session
            rivals: dict[tuple[Shadow | None, str], list[int]] = {}
            for column in matches:  # Heads compete where their alerts would go; a trial runs alone.
                head = looks.patterns[column]
                shadow = self._route(arrival, head, heads, bool(looks.plain[look]))
                rivals.setdefault((shadow, head if split_label(head)[0] else ""), []).append(column)
            for (shadow, trial), columns in rivals.items():
                alerted = [
                    head
                    for head in ([trial] if trial else live)
                    if head in session.alerted
                    or join_label(shadow, split_label(head)[1]) in session.alerted
                ]
                if (chosen := looks.new_alert(look, columns, alerted)) is not None:
                    yield arrival, self._alert(arrival, looks, heads, look, chosen, columns, shadow)

    def _route(self, arrival: Arrival, head: str, heads: Heads, plain: bool) -> Shadow | None:
        """Say why this head's alert goes to the shadow topic, or return None if it does not."""
        session = arrival.session
        return route(
            heads,
            Origin(self._lane, arrival.name, session.player, arrival.time),
            drifted=lambda: self._guard.mutes(head, heads, arrival.partition, session, plain),
            trial=split_label(head)[0] == "trial",
        )

    def _alert(
        self,
        arrival: Arrival,
        looks: Looks,
        heads: Heads,
        look: int,
        column: int,
        rivals: list[int],
        shadow: Shadow | None,
    ) -> Alert:
        head, t = looks.patterns[column], float(looks.t[look])
        session, pattern = arrival.session, split_label(head)[1]
        return Alert(
            id=alert_id(self._lane, arrival.key, session.first, join_label(shadow, pattern)),
            session=arrival.name,
            player=None if session.player is None else str(session.player),
            segment=None if session.segment is None else str(session.segment),
            pattern=pattern,
            score=float(looks.scores[look, column]),
            threshold=float(looks.thresholds[look, column]),
            t=t if math.isfinite(t) else None,
            events=int(looks.events[look]),
            model=self._model,
            pattern_version=heads.versions[head],
            reference_version=heads.reference,
            evidence=looks.evidence(look, column, rivals),
            lane=self._lane,
            partition=arrival.partition.number,
            offset=arrival.offset,
            time=arrival.time,
            shadow=shadow,
        )
