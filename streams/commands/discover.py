"""`tapwatch discover`."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from detector.errors import TapwatchError
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN
from streams.commands.common import PLAINLY, editing, say
from streams.commands.files import lane_of_files, read_files, require_files
from streams.commands.options import Flag
from streams.curation.dense import Suspect, dense_groups
from streams.curation.discovery import (
    MOST_SESSIONS,
    examples_of,
    group,
    known_as,
    named_patterns,
    shared_reasons,
    suspects,
)
from streams.curation.editor import Options
from streams.curation.input_tail import Seen
from streams.curation.publication import publish
from streams.curation.traffic import Traffic
from streams.history.findings import find, with_evidence
from streams.history.tables import alerts
from streams.indexer.access import current_alerts
from streams.lanes import Lane
from streams.patterns.catalog import Catalog, read_catalog
from streams.patterns.fitter import Fitter
from streams.patterns.heads import AnyScorer
from streams.patterns.scorers import load_scorer
from streams.settings import Connection

_MOST_FROM_FILES = 10_000


def discover(
    *files: Path,
    pattern: str = ANOMALY,
    live: Flag = False,
    lane: Lane = Lane.TOUCHES,
    members: Flag = False,
    like: str | None = None,
    name: str | None = None,
    shadow: Flag = False,
    change: Options = PLAINLY,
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
    catalog, quiet, named = Catalog(), list[Seen](), dict[str, list[str]]()
    if files:
        found = _from_files(files)
    else:
        catalog = read_catalog(connection)
        found, quiet, named = _from_the_past(connection, catalog, None if live else pattern)
    if not (found or quiet):
        source = "the files" if files else "recent play" if live else f"the alerts of {pattern}"
        raise TapwatchError(f"there is no session to group in {source}")
    scorer = load_scorer(connection, catalog)
    reference = _reference(scorer, connection, files)
    plays = [each.seen.play for each in found]
    clusters = group(found, scorer.locate(plays, reference)) if found else []
    dense = dense_groups(scorer, reference, quiet, DEFAULT_BUDGET)
    if name is None:
        strays = len(found) - sum(map(len, clusters))
        say(f"Sessions: {len(found):,}. Clusters: {len(clusters)}. In none: {strays:,}.")
        _show(clusters, 1, named, members)
        if quiet:
            say("", f"Recent sessions with no alert: {len(quiet):,}. Dense groups: {len(dense)}.")
            _show(dense, 1 + len(clusters), named, members)
        hint = ["", "To publish a cluster, add --like SESSION --name NAME."]
        return say(*hint if clusters or dense else ())
    groups = ([each.seen for each in members] for members in (*clusters, *dense))
    if not (chosen := next((g for g in groups if any(e.session == like for e in g)), None)):
        raise TapwatchError(f"the session {like!r} is in no cluster")
    examples = examples_of(chosen)
    with editing(connection, connection.lane) as editor:
        draft = editor.publisher.draft(
            name, [e.play for e in examples], [e.account for e in examples]
        )
        return say(*publish(editor, draft, change, shadow).lines)


def _from_the_past(
    connection: Connection, catalog: Catalog, pattern: str | None
) -> tuple[list[Suspect], list[Seen], dict[str, list[str]]]:
    """A pattern's alerts or else recent play, the sessions with no alert, and `named_patterns`."""
    lane, traffic = connection.lane, Traffic(connection, catalog)
    with current_alerts(connection, catalog) as database, database.read() as db:
        findings = find(db, alerts.c.lane == lane.value)
        chosen = with_evidence(db, suspects(findings, lane, pattern)) if pattern else []
    named = named_patterns(findings, lane)
    recent = traffic.recent(MOST_SESSIONS) if pattern in (None, ANOMALY) else []
    if pattern is None:
        return list(map(Suspect, recent)), [], named
    alerted = {each.alert.session for each in findings if each.stands or each.cleared}
    found = [Suspect(Seen.of(each), each.reasons) for each in chosen]
    return found, [each for each in recent if each.session not in alerted], named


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
    return [Suspect(Seen(each.session, each.player, None, 0, each.points)) for each in sessions]


def _show(
    clusters: list[list[Suspect]], first: int, named: dict[str, list[str]], members: bool
) -> None:
    for number, found in enumerate(clusters, first):
        players = len({each.seen.account for each in found})
        size = f"{len(found):,} sessions of {players:,} players"
        say("", f"Cluster {number}: {size}, like {found[0].seen.session}")
        if known := known_as([named.get(each.seen.session, ()) for each in found]):
            say(f"  Already flagged as {', '.join(known)}.")
        say(*(f"  - {reason}" for reason in shared_reasons(each.reasons for each in found)))
        say(*(f"  {each.seen.session}" for each in found if members))
