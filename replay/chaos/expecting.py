"""The alerts that a partition's events must raise, from scoring them in one pass with no store."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from detector.interface import Looks, Uploads
from detector.points import POINT
from replay.chaos.comparing import ROUNDING
from replay.chaos.timeline import Event, Session
from replay.playback.traffic import DRIFTED
from streams.messages import Alert, Shadow, alert_id, join_label
from streams.patterns.heads import AnyScorer, Heads
from streams.settings import Settings

_CLOCK_SLACK_MS = 2000


class Expectation:
    """`alerts` holds the fields of each, by id.

    Where rounding or the drift guard leaves a choice, any choice that the rules allow is followed,
    and so it is given the alerts that were `found`. Nothing else is taken from them, but for the
    worker's time on an alert at expiry.
    """

    def __init__(self, settings: Settings, scorer: AnyScorer, found: Iterable[Alert]) -> None:
        self.alerts: dict[str, dict[str, Any]] = {}
        self._lane, self._budget, self._scorer = settings.lane, settings.budget, scorer
        self._sessions = scorer.new_sessions()
        self._slots: dict[Session, int] = defaultdict(self._sessions.open)
        self._found: dict[tuple[int, int, int], list[Alert]] = defaultdict(list)
        for alert in found:
            self._found[alert.partition, alert.offset, alert.events].append(alert)

    def advance(self, events: Sequence[Event], heads: Heads) -> None:
        parts = [np.empty(0, POINT) if each.points is None else each.points for each in events]
        slots, ends = [self._slots[each.session] for each in events], [each.end for each in events]
        uploads = Uploads.of(parts, slots, ends)
        looks = self._scorer.step(self._sessions, uploads, heads.heads, self._budget)
        slack = (ROUNDING * np.maximum(1, abs(looks.limits))).astype(np.float32)
        lenient, strict = (replace(looks, limits=looks.limits + s) for s in (-slack, slack))
        views = [(view, dict(view.matches())) for view in (looks, lenient, strict)]
        for row in views[1][1]:
            event = events[looks.uploads[row]]
            found = self._found[event.session.partition, event.offset, int(looks.events[row])]
            for column, alert in _choose(views, row, event.session, found):
                self._expect(event, heads, looks, row, column, alert)
        for event in events:
            if event.end:
                self._sessions.close(self._slots.pop(event.session))

    def _expect(
        self, event: Event, heads: Heads, looks: Looks, row: int, column: int, found: Alert | None
    ) -> None:
        session, pattern, t = event.session, looks.patterns[column], float(looks.t[row])
        shadow: Shadow | None = (
            "drift" if found and found.shadow and session.segment == DRIFTED else None
        )
        session.alerted.append(label := join_label(shadow, pattern))
        evidence = looks.evidence(row, column, np.flatnonzero(looks.passed[row]).tolist())
        if found and _may_name(looks, row, session, found.evidence.get("other_matches")):
            evidence["other_matches"] = found.evidence["other_matches"]
        late = found and event.points is None and found.time >= event.time - _CLOCK_SLACK_MS
        alert = Alert(
            id=alert_id(self._lane, session.key, session.first, label),
            session=session.key.decode(),
            player=session.player,
            segment=session.segment,
            pattern=pattern,
            score=float(looks.scores[row, column]),
            threshold=float(looks.limits[column]),
            t=t if math.isfinite(t) else None,
            events=int(looks.events[row]),
            model=self._scorer.model,
            pattern_version=heads.versions[pattern],
            reference_version=heads.reference,
            evidence=evidence,
            lane=self._lane,
            partition=session.partition,
            offset=event.offset,
            time=found.time if found and late else event.time,
            shadow=shadow,
        )
        self.alerts[alert.id] = msgspec.json.decode(msgspec.json.encode(alert))


def _choose(
    views: Sequence[tuple[Looks, dict[int, list[int]]]],
    row: int,
    session: Session,
    found: list[Alert],
) -> list[tuple[int, Alert | None]]:
    """The columns that alert at a look, each with the alert that was found for it.

    `views` are the look as it is, with lower thresholds and with higher ones, with their matches.
    """
    looks, passing = views[0][0], views[1][1][row]
    fresh = [each for each in found if each.label not in session.alerted]
    allowed = {
        view.new_alert(row, matches[row], session.alerted) if row in matches else None
        for view, matches in views
    }
    if session.segment == DRIFTED:
        # The guard mutes heads by votes from other partitions, at moments that no audit can know.
        columns, certain = set(passing), not session.alerted and None not in allowed
    else:
        tied = {c for c in passing for a in allowed if a is not None and _tie(looks, row, a, c)}
        columns, certain, fresh = tied, None not in allowed, fresh[:1]
    named = {looks.patterns[column]: column for column in columns}
    chosen = {each.label: (named[each.pattern], each) for each in fresh if each.pattern in named}
    if certain and not chosen:
        return [(min(column for column in allowed if column is not None), None)]
    return list(chosen.values())


def _tie(looks: Looks, row: int, first: int, second: int) -> bool:
    close = math.isclose(looks.scores[row, first], looks.scores[row, second], rel_tol=ROUNDING)
    return close and looks.ranks[first] == looks.ranks[second]


def _may_name(looks: Looks, row: int, session: Session, others: object) -> bool:
    """Whether these can be an alert's other matches, in any order, for rounding or muting."""
    margins = looks.margins[row] / np.maximum(1, abs(looks.limits))
    may, must = (
        {name for name, margin in zip(looks.patterns, margins, strict=True) if margin > least}
        for least in (-ROUNDING, math.inf if session.segment == DRIFTED else ROUNDING)
    )
    return isinstance(others, list) and set(others) < may and len(must - set(others)) <= 1
