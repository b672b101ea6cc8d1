"""`tapwatch patterns`."""

from collections import Counter
from pathlib import Path

from cyclopts import App

from detector.core.examples import example_labels
from detector.errors import TapwatchError
from detector.points import HUMAN
from streams.base.tables import print_table
from streams.commands.common import open_publisher, publisher_of, say
from streams.commands.files import lane_of_files, read_files, require_files
from streams.commands.options import Flag
from streams.commands.reference import publish_humans
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from streams.patterns.heads import SILENT
from streams.patterns.names import check_name
from streams.patterns.publisher import Draft, Publisher
from streams.review.rollback import retract_versions, roll_back
from streams.review.wording import (
    Standing,
    describe_draft,
    history,
    moment,
    standings,
    version_name,
)
from streams.settings import Connection

app = App(name="patterns", help="Add, list, promote, roll back and remove patterns.")
_COLUMNS = ("Pattern", "Version", "State", "Examples", "Counter", "Changed", "By", "Reason")


@app.command
def add(
    name: str,
    *files: Path,
    shadow: Flag = False,
    dry_run: Flag = False,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Publish a pattern from a few example sessions, or a new version of it.

    Parameters
    ----------
    name
        What its alerts will be called.
    files
        Tables of points, or NetEase folders. The examples are the sessions labelled NAME, or if
        there are none, all that are not `human`. If the game has no reference yet, any `human`
        sessions become it. A `z` column means avatars.
    shadow
        Send its alerts to the shadow topic until it is promoted. A live version stays live.
    dry_run
        Only show how it does on its examples and on the reference.
    reason
        Recorded with the change.
    """
    connection = connection or Connection()
    check_name(name)
    require_files(files)
    labels = Counter(each.label for each in read_files(files))
    wanted = example_labels(name, labels)
    records.check_count(sum(labels[label] for label in wanted))
    examples = [each for each in read_files(files) if each.label in wanted]
    with open_publisher(connection, lane_of_files(files)) as publisher:
        if labels[HUMAN] and (dry_run or publisher.has_reference()):
            say("The game's reference is unchanged; `tapwatch reference` replaces it.")
        elif labels[HUMAN]:
            humans = (each for each in read_files(files) if each.label == HUMAN)
            publish_humans(publisher, humans, reason)
        draft = publisher.draft(name, [e.points for e in examples], [e.player for e in examples])
        show_and_publish(publisher, draft, reason, shadow, dry_run)


def show_and_publish(
    publisher: Publisher, draft: Draft, reason: str, shadow: bool, dry_run: bool
) -> None:
    say(*describe_draft(publisher, draft))
    if dry_run:
        return say("Nothing was published.")
    version, count = publisher.publish(draft, reason, shadow), len(draft.manifest.blobs)
    where = " in shadow" if shadow else ""
    return say(f"Published {draft.name}{where}, version {version}, from {count} example sessions.")


@app.command(name="list")
def list_patterns(*, connection: Connection | None = None) -> None:
    """Show the reference and the patterns, as a worker with this model has them."""
    catalog = read_catalog(connection or Connection())
    for lane in Lane:
        if lane is not Lane.TOUCHES and not catalog.named(records.references(lane)):
            say(f"{lane.title()}: silent, as {SILENT['no_reference']}")
            continue
        with open_publisher(connection, lane) as publisher:
            heads, model = publisher.in_force(), publisher.scorer.model
        say(f"{lane.title()}: model {model}, reference {version_name(heads.reference)}")
        print_table(_COLUMNS, map(_row, standings(publisher.catalog, heads, publisher.patterns)))


@app.command
def promote(
    name: str, *, lane: Lane | None = None, reason: str = "", connection: Connection | None = None
) -> None:
    """Make a pattern's version in shadow the live one."""
    with publisher_of(name, lane, connection) as publisher:
        say(f"{name} is live, at version {publisher.promote(name, reason)}.")


@app.command
def rollback(
    name: str,
    *,
    to: int | None = None,
    lane: Lane | None = None,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Go back to a pattern's earlier examples, and retract the alerts of the later ones.

    Parameters
    ----------
    to
        Exactly this version instead, counter-examples and all. 0 is the shipped one.
    """
    with publisher_of(name, lane, connection) as publisher:
        say(roll_back(publisher, name, reason, to))


@app.command
def retract(
    name: str,
    version: int,
    *,
    lane: Lane | None = None,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Retract the alerts that still stand of a version which is no longer live."""
    with publisher_of(name, lane, connection) as publisher:
        if publisher.in_force().versions.get(name) == version:
            raise TapwatchError(f"version {version} of {name} is live; roll it back or remove it")
        publisher.require_known(name)
        say(f"Alerts retracted: {retract_versions(publisher, name, [version], reason):,}.")


@app.command
def remove(
    name: str,
    *,
    shadow: Flag = False,
    lane: Lane | None = None,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Stop a pattern's alerts, and leave those that it raised. Shipped ones can be removed too.

    Parameters
    ----------
    shadow
        Only its version in shadow.
    lane
        By default the one that has a pattern of this name.
    reason
        Recorded with the change.
    """
    with publisher_of(name, lane, connection) as publisher:
        publisher.remove_pattern(name, reason, shadow)
    say(f"Removed {name}{' from shadow' if shadow else ''}.")


@app.command
def log(*, connection: Connection | None = None) -> None:
    """Show every change to patterns, references and players, with who made it and why."""
    entries = history(read_catalog(connection or Connection()))
    rows = ((moment(e.time), e.author, e.subject, e.action, e.reason) for e in entries)
    print_table(("When", "By", "Subject", "Change", "Reason"), rows)


def _row(line: Standing) -> list[object]:
    manifest, pointer = line.manifest, line.pointer
    sizes = [len(manifest.blobs) or "", len(manifest.negatives) or ""] if manifest else ["", ""]
    change = [moment(pointer.time), pointer.author, pointer.reason] if pointer else []
    return [line.name, version_name(line.version), line.state, *sizes, *change]
