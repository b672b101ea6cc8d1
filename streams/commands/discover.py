"""`tapwatch discover`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from detector.errors import TapwatchError
from detector.interface import ANOMALY
from detector.points import HUMAN, Points, Recording
from streams.commands.common import open_publisher, say
from streams.commands.files import lane_of_files, read_files, require_files
from streams.commands.options import Flag
from streams.commands.patterns import show_and_publish
from streams.commands.reference import LIVE_MESSAGES
from streams.lanes import Lane
from streams.patterns.catalog import read_catalog
from streams.patterns.fitter import Fitter
from streams.patterns.heads import AnyScorer
from streams.patterns.scorers import load_scorer
from streams.review.archive import Archive, not_forgotten
from streams.review.discovery import (
    MOST_SESSIONS,
    examples_of,
    group,
    known_as,
    named_patterns,
    shared_reasons,
    suspects,
)
from streams.review.sampling import sample_sessions
from streams.settings import Connection

_MOST_FROM_FILES = 10_000


@dataclass(frozen=True)
class Suspect:
    session: str
    player: str | None
    points: Points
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
    dry_run: Flag = False,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Group suspicious sessions into clusters, and publish one as a pattern.

    Parameters
    ----------
    files
        Tables of points, or NetEase folders; their `human` sessions are left out. They need no
        broker, except for avatars with no `human` among them. With no file, the sessions are those
        of the alert topic.
    pattern
        Group this pattern's alerts.
    live
        Instead, group a sample of the input topic.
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
    dry_run
        Only show how it would do.
    reason
        Recorded with the change.
    """
    if (like is None) != (name is None):
        raise TapwatchError("--like and --name go together: which cluster, and what to call it")
    if files and live:
        raise TapwatchError("give files or --live, not both")
    if files:
        require_files(files)
    connection = (connection or Connection()).for_lane(lane_of_files(files) if files else lane)
    found = list(_suspects(connection, files, pattern, live))
    if not found:
        source = "the files" if files else "the input" if live else f"the alerts of {pattern}"
        raise TapwatchError(f"there is no session to group in {source}")
    scorer = load_scorer(connection)
    reference = _reference(scorer, connection, files)
    clusters = group(found, scorer.locate([each.points for each in found], reference))
    if name is None:
        return _show(clusters, len(found), members)
    chosen = next((c for c in clusters if any(each.session == like for each in c)), None)
    if chosen is None:
        raise TapwatchError(f"the session {like!r} is in no cluster")
    examples = examples_of(chosen)
    with open_publisher(connection, connection.lane) as publisher:
        draft = publisher.draft(name, [e.points for e in examples], [e.player for e in examples])
        return show_and_publish(publisher, draft, reason, shadow, dry_run)


def _suspects(
    connection: Connection, files: Sequence[Path], pattern: str, live: bool
) -> Iterator[Suspect]:
    if files or live:
        sessions = (
            _read(files) if files else sample_sessions(connection, MOST_SESSIONS, LIVE_MESSAGES)
        )
        return (Suspect(each.session, each.player, each.points) for each in sessions)
    findings = Archive().read(connection, connection.topics.alerts)
    known = not_forgotten(findings, read_catalog(connection))
    named = named_patterns(known, connection.lane)
    return (
        Suspect(name, each.alert.player, each.example(), each.reasons, named.get(name, ()))
        for each in suspects(known, connection.lane, pattern)
        for name in [each.alert.session]
    )


def _reference(scorer: AnyScorer, connection: Connection, files: Sequence[Path]) -> Any:
    """Touches from files need none. Avatars are placed by how they differ from the humans."""
    if files and connection.lane is Lane.TOUCHES:
        return None
    if any(each.label == HUMAN for each in read_files(files)):
        humans = (each for each in read_files(files) if each.label == HUMAN)
        return scorer.open_reference(scorer.encode_reference(humans))
    return Fitter(scorer, read_catalog(connection), connection.lane).reference()[1]


def _read(files: Sequence[Path]) -> list[Recording]:
    wanted = (each for each in read_files(files) if each.label != HUMAN)
    if len(sessions := list(islice(wanted, _MOST_FROM_FILES + 1))) > _MOST_FROM_FILES:
        raise TapwatchError(f"at most {_MOST_FROM_FILES:,} sessions can be grouped at a time")
    return sessions


def _show(clusters: Sequence[Sequence[Suspect]], sessions: int, members: bool) -> None:
    strays = sessions - sum(map(len, clusters))
    say(f"Sessions: {sessions:,}. Clusters: {len(clusters)}. In none: {strays:,}.")
    for number, found in enumerate(clusters, 1):
        players = len({each.player or each.session for each in found})
        size = f"{len(found):,} sessions of {players:,} players"
        say("", f"Cluster {number}: {size}, like {found[0].session}")
        if known := known_as([each.patterns for each in found]):
            say(f"  Already flagged as {', '.join(known)}.")
        say(*(f"  - {reason}" for reason in shared_reasons(each.reasons for each in found)))
        say(*(f"  {each.session}" for each in found if members))
    if clusters:
        say("", "To publish a cluster, add --like SESSION --name NAME.")
