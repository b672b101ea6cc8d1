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


class Known:
    """Reads each source when it is first needed, and brings the database up to date for that."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher, self.connection = publisher, publisher.connection
        self.traffic = Traffic(publisher.connection, publisher.catalog, publisher.scorer.model)
        self._plays: dict[str, list[Play]] = {}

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

    def refresh(self) -> None:
        """Read alerts and decisions again when they are next needed. Sessions' plays are kept."""
        for name in ("findings", "_decisions"):
            vars(self).pop(name, None)

    def plays(self, findings: Sequence[Finding]) -> dict[str, list[Play]]:
        """By session: all that is kept of it, and then its alerts' trajectories."""
        if missing := {each.alert.session for each in findings} - self._plays.keys():
            self._plays |= {session: [] for session in missing}
            for seen in self.traffic.find(missing):
                self._plays[seen.session].append(seen.play)
        found = {each.alert.session: [*self._plays[each.alert.session]] for each in findings}
        for each in self.with_evidence(findings):
            if len(points := each.example()):
                found[each.alert.session].append(points)
        return found

    def with_evidence(self, findings: Sequence[Finding]) -> list[Finding]:
        with open_database(self.connection) as database, database.read() as db:
            return with_evidence(db, findings)

    def cleared_sessions(self, most: int) -> list[Seen]:
        """The latest that drew a false alert, each with the most points that are left of it."""
        findings = {each.alert.session: each for each in self.findings if each.cleared}
        latest = list(findings.values())[-most:]
        plays = self.plays(latest) if latest else {}
        return [
            Seen(a.session, a.player, a.segment, a.time, max(some, key=lambda p: len(points_of(p))))
            for a in (each.alert for each in latest)
            if (some := plays[a.session])
        ]

    def samples(self) -> list[Sample]:
        return [*self._stored(), *self._alerted(), *self._cleared_players, *self._recent]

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
    def _cleared_players(self) -> list[Sample]:
        """What the players of cleared cases had played by then, whether or not it drew an alert."""
        when = self._decisions[1]
        return [
            Sample(
                "cleared",
                each.session,
                records.player_hash(each.account),
                [each.play],
                time=each.time,
            )
            for each in self.traffic.find(players=when.keys(), messages=_MESSAGES, latest=False)
            if each.time <= when.get(each.account, 0)
        ][-MOST_OF_A_KIND:]

    @cached_property
    def _recent(self) -> list[Sample]:
        return [
            Sample("recent", each.session, records.player_hash(each.account), [each.play])
            for each in self.traffic.recent(MOST_OF_A_KIND, messages=_MESSAGES)
        ]


def _latest(sessions: Collection[list[Finding]]) -> list[list[Finding]]:
    """The latest of each pattern, so that a common cheat cannot crowd out a rare one."""
    by_pattern = defaultdict(list)
    for findings in sessions:
        by_pattern[findings[-1].alert.pattern].append(findings)
    return [each for some in by_pattern.values() for each in some[-MOST_OF_A_PATTERN:]]
