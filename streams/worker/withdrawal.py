"""Retracting the alerts that this worker raised from a version after it was rolled back.

A rollback deals with the alerts that are on the topics by then. A worker goes on with the withdrawn
version until it has read the change and refitted, so it must deal with the later ones itself.
"""

from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from detector.core.sketches import Sketch
from detector.interface import Sessions
from streams.alerts.clearing import record_of, retraction
from streams.base.clock import now
from streams.kafka.transactions import Record
from streams.messages import Alert
from streams.patterns.flags import is_replayed, rejudge
from streams.patterns.heads import SHIPPED, AnyScorer, Heads
from streams.patterns.records import SETTLED_ID
from streams.settings import Settings

MOST_REMEMBERED = 5000


class LateAlerts:
    def __init__(self, settings: Settings, scorer: AnyScorer) -> None:
        self._settings, self._scorer = settings, scorer
        self._raised: deque[tuple[Alert, Sketch]] = deque(maxlen=MOST_REMEMBERED)
        self._heard: set[str] = set()

    def remember(self, alert: Alert, sessions: Sessions, slot: int) -> None:
        shipped = alert.pattern_version == alert.reference_version == SHIPPED
        if alert.shadow in (None, "drift") and not shipped:
            (sketch,) = self._scorer.sketch(sessions, [slot])
            self._raised.append((replace(alert, evidence={}), Sketch(sketch.embedding, b"")))

    def retractions(self, heads: Heads) -> Iterator[Record]:
        """Call it before these heads judge anything. It acts once on each withdrawal."""
        for key in heads.withdrawals.keys() - self._heard:
            withdrawal = heads.withdrawals[key]
            covered = [each for each in self._raised if withdrawal.covers(each[0])]
            late = [each for each in covered if each[0].id[:SETTLED_ID] not in withdrawal.settled]
            share = self._settings.budget / max(len(heads.heads), 1)
            flags = rejudge(self._scorer, [[sketch] for _, sketch in late], heads.live, share)
            for (alert, _), raised in zip(late, flags.by_any(), strict=True):
                if not (raised or is_replayed(alert, heads.live)):
                    said = withdrawal.author, withdrawal.reason, now()
                    yield record_of(self._settings.topics, retraction(alert, *said, cleared=False))
            self._heard.add(key)
