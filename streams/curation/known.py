"""What is known of a lane's past sessions: the cheats, the cleared, and a recent sample."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import sqlalchemy as sa

from detector.core.sketches import Play, points_of
from streams.alerts.findings import Finding
from streams.cases.tables import cases, decided_alerts
from streams.curation.input_tail import Seen
from streams.curation.traffic import Traffic
from streams.history.findings import find, with_evidence
from streams.history.location import open_database
from streams.history.tables import alerts
from streams.indexer.access import current_alerts, current_decisions
from streams.messages import Alert
from streams.patterns import records
from streams.patterns.publisher import Publisher

Kind = Literal["example", "confirmed", "alerted", "cleared", "recent"]
MOST_OF_A_KIND, MOST_OF_A_PATTERN = 1000, 200
_MESSAGES = 500_000
"""With no history, the check reads this much input."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A session. It may have several `plays`, such as its sketch and each alert's trajectory.

    `owner` is its player's hash. An example or a negative has the `pattern` that holds it.
    """

    kind: Kind
    name: str
    owner: str | None
    plays: Sequence[Play]
    alerts: Sequence[Alert] = ()
    pattern: str | None = None
    time: int = 0
    """When it was played, if that is known."""

    @classmethod
    def of(cls, kind: Kind, seen: Seen) -> "Sample":
        return cls(
            kind, seen.session, records.player_hash(seen.account), [seen.play], time=seen.time
        )


class Known:
    """Reads each source when it is first needed, and brings the database up to date for that."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher, self.connection = publisher, publisher.connection
        self.traffic = Traffic(publisher.connection, publisher.catalog, publisher.scorer.model)
        self._seen: dict[str, list[Seen]] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        """The lane's alerts without their evidence, those in shadow too, the oldest first."""
        with (
            current_alerts(self.connection, self._publisher.catalog) as stored,
            stored.read() as db,
        ):
            return find(db, alerts.c.lane == self.connection.lane.value)

    @property
    def confirmed(self) -> set[str]:
        """The ids of the alerts in cases whose last decision confirmed them."""
        return self._decisions[0]

    def is_cleared(self, seen: Seen) -> bool:
        """Whether a reviewer found this session honest, or later cleared its player's case."""
        by_case = seen.time <= self._decisions[1].get(seen.account, -1)
        return self._verdicts.get(seen.session, by_case)

    def cleared_players(self) -> set[str]:
        """Those whose case, or any of whose sessions, a reviewer has cleared."""
        alerts = (each.alert for each in self.findings if each.cleared)
        return {each.player or each.session for each in alerts} | self._decisions[1].keys()

    def cleared_sessions(self, most: int) -> list[Seen]:
        """The latest that reviewers found honest, each with the most points that are left of it.

        Those that drew an alert come first.
        """
        alerted = {e.alert.session: e for e in self.findings if self._verdicts.get(e.alert.session)}
        latest = list(alerted.values())[-most:]
        plays = self.plays(latest) if latest else {}
        wronged = [
            Seen(a.session, a.player, a.segment, a.time, max(some, key=lambda p: len(points_of(p))))
            for a in (each.alert for each in latest)
            if (some := plays[a.session])
        ]
        return [*wronged, *reversed(self._cleared_with_their_case())][:most]

    def refresh(self) -> None:
        """Read alerts and decisions again when they are next needed. Sessions' plays are kept."""
        for name in ("findings", "_decisions", "_verdicts"):
            vars(self).pop(name, None)

    def plays(self, findings: Sequence[Finding]) -> dict[str, list[Play]]:
        """By session: all that is kept of it, and then its alerts' trajectories."""
        seen = self._sessions({each.alert.session for each in findings})
        found = {name: [each.play for each in own] for name, own in seen.items()}
        for each in self.with_evidence(findings):
            if len(points := each.example()):
                found[each.alert.session].append(points)
        return found

    def with_evidence(self, findings: Sequence[Finding]) -> list[Finding]:
        with open_database(self.connection) as database, database.read() as db:
            return with_evidence(db, findings)

    def samples(self) -> list[Sample]:
        cleared = (Sample.of("cleared", each) for each in self._cleared_with_their_case())
        return [*self._stored(), *self._alerted(), *cleared, *self._recent]

    def _sessions(self, names: Collection[str]) -> dict[str, list[Seen]]:
        if missing := set(names) - self._seen.keys():
            self._seen |= {name: [] for name in missing}
            for seen in self.traffic.find(missing):
                self._seen[seen.session].append(seen)
        return {name: self._seen[name] for name in names}

    def _stored(self) -> Iterator[Sample]:
        """The examples and negatives of the live versions."""
        catalog, under = self._publisher.catalog, self._publisher.patterns
        for name, pointer in catalog.named(under).items():
            manifest = catalog.manifest(under + name, pointer.version)
            examples = manifest.blobs if pointer.live is not None else ()
            kinds: dict[Kind, Sequence[str]] = {"example": examples, "cleared": manifest.negatives}
            for kind, blobs in kinds.items():
                for blob in filter(catalog.blobs.__contains__, blobs[-MOST_OF_A_PATTERN:]):
                    plays = [records.unpack_example(catalog.blobs[blob])]
                    yield Sample(
                        kind, f"{name}/{blob[:8]}", manifest.owners.get(blob), plays, (), name
                    )

    def _alerted(self) -> Iterator[Sample]:
        kinds: dict[Kind, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
        for each in self.findings:
            if each.cleared:
                kinds["cleared"][each.alert.session].append(each)
            elif each.alert.id in self.confirmed or each.stands:
                kind: Kind = "confirmed" if each.alert.id in self.confirmed else "alerted"
                kinds[kind][each.alert.session].append(each)
        latest = {kind: _latest(sessions.values()) for kind, sessions in kinds.items()}
        plays = self.plays([each for groups in latest.values() for some in groups for each in some])
        for kind, groups in latest.items():
            for some in groups:
                alert, raised = some[-1].alert, [each.alert for each in some]
                owner = records.player_hash(alert.player or alert.session)
                yield Sample(
                    kind, alert.session, owner, plays[alert.session], raised, time=alert.time
                )

    @cached_property
    def _decisions(self) -> tuple[set[str], dict[str, int]]:
        """The confirmed alerts, and when each of the latest cleared players was cleared."""
        confirmed = sa.select(decided_alerts.c.alert).join(cases).filter_by(verdict="confirmed")
        cleared = sa.select(*cases.c["name", "decided"]).order_by(cases.c.decided.desc())
        cleared = cleared.filter_by(kind="player", verdict="cleared", undone=False)
        with (
            current_decisions(self.connection, self._publisher.catalog) as ledger,
            ledger.database.read() as db,
        ):
            latest = db.execute(cleared.limit(MOST_OF_A_PATTERN))
            return set(db.scalars(confirmed)), {row.name: row.decided for row in latest}

    @cached_property
    def _verdicts(self) -> dict[str, bool]:
        """Whether each session stands cleared, of those whose alerts are live or cleared."""
        cleared = {each.alert.session: True for each in self.findings if each.cleared}
        return cleared | {each.alert.session: False for each in self.findings if each.stands}

    def _cleared_with_their_case(self) -> list[Seen]:
        """What the players of cleared cases had played by then, and that drew no alert."""
        quiet = (each for each in self._of_cleared_players if each.session not in self._verdicts)
        return list(filter(self.is_cleared, quiet))[-MOST_OF_A_KIND:]

    @cached_property
    def _of_cleared_players(self) -> list[Seen]:
        return self.traffic.find(players=self._decisions[1], messages=_MESSAGES, latest=False)

    @cached_property
    def _recent(self) -> list[Sample]:
        recent = self.traffic.recent(MOST_OF_A_KIND, messages=_MESSAGES)
        return [Sample.of("recent", each) for each in recent]


def _latest(sessions: Collection[list[Finding]]) -> list[list[Finding]]:
    """The latest of each pattern, so that a common cheat cannot crowd out a rare one."""
    by_pattern = defaultdict(list)
    for findings in sessions:
        by_pattern[findings[-1].alert.pattern].append(findings)
    return [each for some in by_pattern.values() for each in some[-MOST_OF_A_PATTERN:]]
