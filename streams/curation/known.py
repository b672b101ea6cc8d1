"""What is known of a lane's past sessions: the cheats, the cleared, and a recent sample."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from detector.core.sketches import Play
from detector.errors import TapwatchError
from streams.alerts.findings import Archive, Finding
from streams.cases.changes import CaseChange, read_decisions
from streams.curation.traffic import Traffic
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


class Known:
    """Reads each source when it is first needed."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher, self.connection = publisher, publisher.connection
        self.traffic = Traffic(publisher.connection, publisher.catalog, publisher.scorer.model)
        self._plays: dict[str, list[Play]] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        """The lane's alerts, those in shadow too, the oldest first."""
        topics, lane = self.connection.topics, self.connection.lane
        archive = Archive(lambda alert: alert.lane is lane)
        return archive.read(
            self.connection, topics.alerts, topics.shadow, catalog=self._publisher.catalog
        )

    @cached_property
    def confirmed(self) -> set[str]:
        """The ids of the alerts in confirmed cases."""
        decisions = (each for each in self._decisions if each.state == "confirmed")
        return {alert for each in decisions for alert in each.alerts}

    def refresh(self) -> None:
        """Read the alerts again when they are next needed. Sessions' plays are kept."""
        vars(self).pop("findings", None)

    def plays(self, findings: Collection[Finding]) -> dict[str, list[Play]]:
        """By session: all that is kept of it, and then its alerts' trajectories."""
        if missing := {each.alert.session for each in findings} - self._plays.keys():
            self._plays |= {session: [] for session in missing}
            for seen in self.traffic.find(missing):
                self._plays[seen.session].append(seen.play)
        found = {each.alert.session: [*self._plays[each.alert.session]] for each in findings}
        for each in findings:
            if len(points := each.example()):
                found[each.alert.session].append(points)
        return found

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
                alert, alerts = some[-1].alert, [each.alert for each in some]
                owner = records.player_hash(alert.player or alert.session)
                yield Sample(kind, alert.session, owner, plays[alert.session], alerts)

    @cached_property
    def _decisions(self) -> list[CaseChange]:
        try:
            return read_decisions(self.connection)
        except TapwatchError as error:  # A deployment of an earlier release has no such topic yet.
            self.traffic.notes.add(f"Reviewers' decisions were not used: {error}")
            return []

    @cached_property
    def _cleared_players(self) -> list[Sample]:
        """What the players of cleared cases had played by then, whether or not it drew an alert."""
        cleared = [each for each in self._decisions if each.state == "cleared"]
        when = {e.player: e.time for e in cleared[-MOST_OF_A_PATTERN:] if e.player}
        return [
            Sample("cleared", each.session, records.player_hash(each.account), [each.play])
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
