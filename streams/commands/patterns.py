"""`tapwatch patterns`."""

from collections import Counter
from pathlib import Path

from cyclopts import App

from detector.core.examples import example_labels
from detector.core.sketches import Play
from detector.points import HUMAN
from streams.base.tables import print_table
from streams.commands.common import PLAINLY, editing, lane_of_pattern, open_publisher, say
from streams.commands.files import lane_of_files, read_files, require_files
from streams.commands.options import Flag, Names
from streams.curation import publication, relatives
from streams.curation.editor import Options
from streams.curation.references import publish_reference
from streams.curation.rollback import retract_version, roll_back
from streams.curation.traffic import find_examples
from streams.curation.wording import Standing, history, listed, moment, standings, version_name
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from streams.patterns.heads import SILENT
from streams.patterns.names import check_name
from streams.settings import Connection

app = App(name="patterns", help="Add, list, promote, roll back, remove and restore patterns.")
_COLUMNS = ("Pattern", "Version", "State", "Examples", "Negatives", "Changed", "By", "Reason")


@app.command
def add(
    name: str,
    *files: Path,
    session: Names = None,
    player: Names = None,
    lane: Lane | None = None,
    shadow: Flag = False,
    gather: bool = True,
    change: Options = PLAINLY,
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
    session
        Take this past session as an example. Repeat it for several.
    player
        Take this player's latest sessions as examples. Repeat it for several.
    lane
        For --session and --player, where both lanes have them.
    shadow
        Send its alerts to the shadow topic until it is promoted. A live version stays live.
    gather
        With fewer than eight examples, take in other users of the same cheat from the history.
    """
    connection = connection or Connection()
    check_name(name)
    if files or not (session or player):
        require_files(files)
        lane = lane_of_files(files)
    labels = Counter(each.label for each in read_files(files))
    wanted = example_labels(name, labels) if files else set()
    if files:
        records.check_count(sum(labels[label] for label in wanted))
    examples: list[tuple[Play, str]] = [
        (each.points, each.player) for each in read_files(files) if each.label in wanted
    ]
    if session or player:
        lane, past = find_examples(connection, lane, session or [], player or [])
        say(f"Examples from past play{listed([each.session for each in past])}")
        examples += [(each.play, each.account) for each in past]
    with editing(connection, lane or Lane.TOUCHES) as editor:
        if labels[HUMAN] and (change.dry_run or editor.publisher.has_reference()):
            say("The game's reference is unchanged; `tapwatch reference` replaces it.")
        elif labels[HUMAN]:
            humans = (each for each in read_files(files) if each.label == HUMAN)
            say(*publish_reference(editor, humans, change).lines)
        plays, owners = [play for play, _ in examples], [owner for _, owner in examples]
        taken = relatives.gather(editor, plays, owners) if gather else []
        draft = editor.publisher.draft(
            name, plays + [each.play for each in taken], owners + [each.account for each in taken]
        )
        say(*publication.publish(editor, draft, change, shadow, taken).lines)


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
    name: str,
    *,
    lane: Lane | None = None,
    change: Options = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Make a pattern's version in shadow the live one."""
    with editing(connection, lane_of_pattern(name, lane, connection)) as editor:
        say(*publication.promote(editor, name, change).lines)


@app.command
def rollback(
    name: str,
    *,
    to: int | None = None,
    lane: Lane | None = None,
    change: Options = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Go back to a pattern's earlier examples, and retract the alerts that only later ones raise.

    Parameters
    ----------
    to
        Exactly this version instead, with its own negatives. 0 is the shipped one.
    """
    with editing(connection, lane_of_pattern(name, lane, connection)) as editor:
        say(*roll_back(editor, name, change, to).lines)


@app.command
def retract(
    name: str,
    version: int,
    *,
    lane: Lane | None = None,
    change: Options = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Retract the alerts of a version that is no longer live, unless a live one raises them too."""
    with editing(connection, lane_of_pattern(name, lane, connection)) as editor:
        say(*retract_version(editor, name, version, change).lines)


@app.command
def remove(
    name: str,
    *,
    shadow: Flag = False,
    lane: Lane | None = None,
    change: Options = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Stop a pattern's alerts, and leave those that it raised. Shipped ones can be removed too.

    Parameters
    ----------
    shadow
        Its version in shadow, and not its live one.
    lane
        By default the one that has a pattern of this name.
    """
    with editing(connection, lane_of_pattern(name, lane, connection)) as editor:
        say(*publication.remove(editor, name, change, shadow).lines)


@app.command
def restore(
    name: str,
    *,
    shadow: Flag = False,
    lane: Lane | None = None,
    change: Options = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Bring back a pattern that was removed.

    Parameters
    ----------
    shadow
        The last version that was taken out of shadow.
    """
    with editing(connection, lane_of_pattern(name, lane, connection)) as editor:
        say(*publication.restore(editor, name, change, shadow).lines)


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
