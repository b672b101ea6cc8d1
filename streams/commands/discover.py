"""`tapwatch discover`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from detector.core.sketches import Play
from detector.errors import TapwatchError
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN
from streams.commands.common import PLAINLY, Change, editing, say
from streams.commands.files import lane_of_files, read_files, require_files
from streams.commands.options import Flag
from streams.curation.dense import dense_groups
from streams.curation.discovery import (
    MOST_SESSIONS,
    examples_of,
    group,
    known_as,
    named_patterns,
    shared_reasons,
    suspects,
)
from streams.curation.input_tail import Seen
from streams.curation.publication import publish
from streams.curation.traffic import Traffic
from streams.history.findings import find, with_evidence
from streams.history.location import open_database
from streams.history.tables import alerts
from streams.indexer.access import current_alerts
from streams.lanes import Lane
from streams.patterns.catalog import read_catalog
from streams.patterns.fitter import Fitter
from streams.patterns.heads import AnyScorer
from streams.patterns.scorers import load_scorer
from streams.settings import Connection

_MOST_FROM_FILES = 10_000


@dataclass(frozen=True)
class Suspect:
    session: str
    player: str | None
    play: Play
    reasons: Sequence[str] = ()
    patterns: Sequence[str] = ()


def discover(
    *files: Path,
    pattern: str = ANOMALY,
    live: Flag = False,
    lane: Lane = Lane.TOUCHES,
    members: Flag = False,
    like: str | None = None,
    name: str | None = None,
    shadow: Flag = False,
    change: Change = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Group suspicious sessions into clusters, and publish one as a pattern.

    Parameters
    ----------
    files
        Tables of points, or NetEase folders; their `human` sessions are left out. They need no
        broker, except for avatars with no `human` among them. With no file, the sessions are those
        of the alert topic, and then the dense groups among recent sessions that drew no alert.
    pattern
        Group this pattern's alerts.
    live
        Instead, group a sample of all recent sessions.
    lane
        Where no file tells it.
    members
        List every session of each cluster.
    like
        A session of the cluster to publish.
    name
        What that cluster's alerts will be called.
    shadow
        Publish it in shadow.
    """
    if (like is None) != (name is None):
        raise TapwatchError("--like and --name go together: which cluster, and what to call it")
    if files and live:
        raise TapwatchError("give files or --live, not both")
    if files:
        require_files(files)
    connection = (connection or Connection()).for_lane(lane_of_files(files) if files else lane)
    past = None if files else _Past(connection)
    found = _from_files(files) if past is None else past.recent() if live else past.alerted(pattern)
    quiet = past.unalerted() if past and not live and pattern == ANOMALY else []
    if not (found or quiet):
        source = "the files" if files else "recent play" if live else f"the alerts of {pattern}"
        raise TapwatchError(f"there is no session to group in {source}")
    scorer = load_scorer(connection, past.catalog if past else None)
    reference = _reference(scorer, connection, files)
    clusters = group(found, scorer.locate([e.play for e in found], reference)) if found else []
    dense = [
        [Suspect(seen.session, seen.player, seen.play, reasons) for seen, reasons in each]
        for each in dense_groups(scorer, reference, quiet, DEFAULT_BUDGET)
    ]
    if name is None:
        strays = len(found) - sum(map(len, clusters))
        say(f"Sessions: {len(found):,}. Clusters: {len(clusters)}. In none: {strays:,}.")
        _show(clusters, 1, members)
        if quiet:
            say("", f"Recent sessions with no alert: {len(quiet):,}. Dense groups: {len(dense)}.")
            _show(dense, 1 + len(clusters), members)
        return say(
            *["", "To publish a cluster, add --like SESSION --name NAME."]
            * any([*clusters, *dense])
        )
    chosen = next((c for c in [*clusters, *dense] if any(each.session == like for each in c)), None)
    if chosen is None:
        raise TapwatchError(f"the session {like!r} is in no cluster")
    examples = examples_of(chosen)
    with editing(connection, connection.lane) as editor:
        players = [each.player or each.session for each in examples]
        draft = editor.publisher.draft(name, [each.play for each in examples], players)
        return say(*publish(editor, draft, change.options, shadow).lines)


class _Past:
    """A deployment's alerts and recent sessions."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lane = connection, connection.lane
        self.catalog = read_catalog(connection)
        self._traffic = Traffic(connection, self.catalog)
        with current_alerts(connection, self.catalog) as database, database.read() as db:
            self._findings = find(db, alerts.c.lane == self._lane.value)
        self._named = named_patterns(self._findings, self._lane)

    def alerted(self, pattern: str) -> list[Suspect]:
        with open_database(self._connection) as database, database.read() as db:
            chosen = with_evidence(db, suspects(self._findings, self._lane, pattern))
        return [
            Suspect(
                name, each.alert.player, each.example(), each.reasons, self._named.get(name, ())
            )
            for each in chosen
            for name in [each.alert.session]
        ]

    def recent(self) -> list[Suspect]:
        return [
            Suspect(each.session, each.player, each.play, (), self._named.get(each.session, ()))
            for each in self._traffic.recent(MOST_SESSIONS)
        ]

    def unalerted(self) -> list[Seen]:
        alerted = {each.alert.session for each in self._findings if each.stands or each.cleared}
        return [each for each in self._traffic.recent(MOST_SESSIONS) if each.session not in alerted]


def _reference(scorer: AnyScorer, connection: Connection, files: Sequence[Path]) -> Any:
    """Touches from files need none. Avatars are placed by how they differ from the humans."""
    if files and connection.lane is Lane.TOUCHES:
        return None
    if any(each.label == HUMAN for each in read_files(files)):
        humans = (each for each in read_files(files) if each.label == HUMAN)
        return scorer.open_reference(scorer.encode_reference(humans, fitted=False))
    return Fitter(scorer, read_catalog(connection), connection.lane).reference()[1]


def _from_files(files: Sequence[Path]) -> list[Suspect]:
    wanted = (each for each in read_files(files) if each.label != HUMAN)
    if len(sessions := list(islice(wanted, _MOST_FROM_FILES + 1))) > _MOST_FROM_FILES:
        raise TapwatchError(f"at most {_MOST_FROM_FILES:,} sessions can be grouped at a time")
    return [Suspect(each.session, each.player, each.points) for each in sessions]


def _show(clusters: Sequence[Sequence[Suspect]], first: int, members: bool) -> None:
    for number, found in enumerate(clusters, first):
        players = len({each.player or each.session for each in found})
        size = f"{len(found):,} sessions of {players:,} players"
        say("", f"Cluster {number}: {size}, like {found[0].session}")
        if known := known_as([each.patterns for each in found]):
            say(f"  Already flagged as {', '.join(known)}.")
        say(*(f"  - {reason}" for reason in shared_reasons(each.reasons for each in found)))
        say(*(f"  {each.session}" for each in found if members))
