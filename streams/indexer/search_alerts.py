"""Making alerts of a search's matches, by the rules that a worker would have followed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from detector.core.sketches import Sketch
from detector.core.trajectory import to_trajectory
from detector.interface import Judgement
from streams.alerts.findings import Finding
from streams.alerts.routing import Origin, route, was_spared
from streams.base.clock import now
from streams.history.findings import of_sessions
from streams.history.queries import StoredSession
from streams.history.search import Match, Search
from streams.history.tables import excerpts, sessions, summaries
from streams.indexer.outbox import raise_alerts
from streams.messages import Alert, Shadow, alert_id, join_label, split_label
from streams.patterns.heads import Heads
from streams.settings import Topics

RAISED, SHADOWED = "Alerts raised", "Sent to the shadow topic"
_ALERTED = "Already alerted"


@dataclass(frozen=True)
class Raiser:
    """Puts a search's alerts in the outbox. Each has the id that a worker would have given it."""

    search: Search
    topics: Topics
    heads: Heads
    label: str
    budget: float

    def raise_page(self, page: Sequence[tuple[Match, StoredSession]]) -> Counter[str]:
        """Count what became of each match."""
        fresh = [(match.summary, each) for match, each in page if match.summary is not None]
        sketches, pasts = self._load([n for n, _ in fresh], [each.id for _, each in fresh])
        fresh = [(number, each) for number, each in fresh if number in sketches]
        outcomes, made = Counter({"Found by an earlier alert alone": len(page) - len(fresh)}), {}
        if not fresh:
            return outcomes
        plays = [sketches[number][0] for number, _ in fresh]
        found = self.search.scorer.judge(plays, self.heads.heads, self.budget)
        for row, (number, session) in enumerate(fresh):
            past = pasts[session.id]
            shadow = self._route(session, past)
            if cause := self._obstacle(session, past, shadow, found, row):
                outcomes[cause] += 1
            else:
                made[session.id] = (
                    session.key,
                    self._alert(session, shadow, *sketches[number], found, row),
                )
        with self.search.history.database.write() as db:
            # A player may have been forgotten since the search.
            there = set(db.scalars(sa.select(sessions.c.id).where(sessions.c.id.in_(list(made)))))
            new = raise_alerts(db, self.topics, [made[each] for each in made if each in there])
        outcomes[_ALERTED] += len(made) - len(new)
        return outcomes + Counter(SHADOWED if each.shadow else RAISED for each in new)

    def _route(self, session: StoredSession, past: Sequence[Finding]) -> Shadow | None:
        labels = _labels(session, past)
        held = (name for kind, name in map(split_label, labels) if kind == "drift")
        return route(
            self.heads,
            Origin(session.lane, session.session, session.player, session.started),
            spared=was_spared(labels, past),
            drifted=lambda: not labels.issuperset(held),
            trial=split_label(self.label)[0] == "trial",
        )

    def _obstacle(
        self,
        session: StoredSession,
        past: Sequence[Finding],
        shadow: Shadow | None,
        found: Judgement,
        row: int,
    ) -> str:
        """Why this session gets no alert, or nothing if it gets one."""
        labels = _labels(session, past)
        if any(each.cleared for each in past):
            return "Cleared by a reviewer"
        if any(each.retraction and each.alert.label == self.label for each in past):
            return "Retracted earlier"
        if shadow == "drift":
            return "Held back by drift"
        if labels & {self.label, join_label(shadow, split_label(self.label)[1])}:
            return _ALERTED
        if not session.ended:
            return "Still open, so left to the workers"
        rivals = [] if split_label(self.label)[0] else labels & self.heads.live.keys()
        if found.new_alert(row, [found.patterns.index(self.label)], rivals) is None:
            return "Already alerted under another name"
        return ""

    def _alert(
        self,
        session: StoredSession,
        shadow: Shadow | None,
        sketch: Sketch,
        last: int,
        events: int,
        found: Judgement,
        row: int,
    ) -> Alert:
        column, points = found.patterns.index(self.label), sketch.points()
        pattern = split_label(self.label)[1]
        passed = (
            name for name, passes in zip(found.patterns, found.passed[row], strict=True) if passes
        )
        return Alert(
            id=alert_id(session.lane, session.key, session.first, join_label(shadow, pattern)),
            session=session.session,
            player=session.player,
            segment=session.segment,
            pattern=pattern,
            score=float(found.scores[row, column]),
            threshold=float(found.thresholds[row, column]),
            t=float(points["t"][-1]) if len(points) else None,
            events=events,
            model=self.search.scorer.model,
            pattern_version=self.heads.versions[self.label],
            reference_version=self.heads.reference,
            evidence={
                "reasons": found.reasons(row, column),
                "trajectory": to_trajectory(points),
                "other_matches": [n for n in passed if n != self.label and n in self.heads.live],
            },
            lane=session.lane,
            partition=session.partition,
            offset=last,
            time=now(),
            shadow=shadow,
        )

    def _load(
        self, summary_ids: list[int], session_ids: list[int]
    ) -> tuple[dict[int, tuple[Sketch, int, int]], dict[int, list[Finding]]]:
        """Each summary's sketch, last offset and events, and each session's alerts."""
        whole = sa.select(summaries, excerpts.c.excerpt).join_from(summaries, excerpts)
        with self.search.history.database.read() as db:
            sketches = {
                row.id: (Sketch(row.embedding, row.excerpt), row.last, row.events)
                for row in db.execute(whole.where(summaries.c.id.in_(summary_ids)))
            }
            return sketches, of_sessions(db, session_ids)


def _labels(session: StoredSession, past: Sequence[Finding]) -> set[str]:
    """Of the session's alerts that have not been retracted, whether or not they are stored."""
    raised = {*session.alerted, *(each.alert.label for each in past)}
    return raised - {each.alert.label for each in past if each.retraction}
