"""`tapwatch wrong`, `exempt` and `forget`."""

from contextlib import ExitStack

from detector.errors import TapwatchError
from streams.alerts.findings import Archive
from streams.base.tables import print_table
from streams.commands.common import PLAINLY, Change, editing, open_publisher, say
from streams.commands.options import Flag
from streams.curation import erasure, exemptions
from streams.curation.corrections import clear
from streams.curation.editor import Editor
from streams.curation.wording import moment
from streams.indexer.access import find_history
from streams.kafka.retention import lifetimes, span
from streams.lanes import Lane
from streams.patterns.catalog import read_catalog
from streams.settings import Connection

_MOVED_MS = 25 * 3_600_000


def wrong(alert: str, *, change: Change = PLAINLY, connection: Connection | None = None) -> None:
    """Clear an alert's session: retract all its alerts, and learn from it if no cheat is lost.

    It needs a --reason, which is also sent with the retractions.

    Parameters
    ----------
    alert
        Its id.
    """
    change.options.require_reason()
    for lane in Lane:
        with editing(connection, lane) as editor:
            if findings := [each for each in editor.known.findings if each.alert.id == alert]:
                return say(*clear(editor, findings, change.options).lines)
    raise TapwatchError(f"no alert has the id {alert!r}, or its player has been forgotten")


def exempt(
    player: str | None = None,
    *,
    days: float | None = None,
    end: Flag = False,
    ended: Flag = False,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Send a player's alerts to the shadow topic for a time.

    With no player it lists the exempt, and with a player alone it shows their past exemptions.

    Parameters
    ----------
    days
        How long it lasts.
    end
        End it now.
    ended
        List the exemptions that have ended.
    reason
        Required. It is recorded with the exemption.
    """
    if days is None and not end:
        return _list_exemptions(connection or Connection(), player, ended)
    if player is None or (days is None) != end:
        raise TapwatchError("give a player, and either --days or --end")
    with open_publisher(connection, Lane.TOUCHES) as publisher:
        if days is None:
            exemptions.end_exemption(publisher, player, reason)
            return say(f"{player} is no longer exempt.")
        until = exemptions.exempt(publisher, player, days, reason)
    return say(f"{player} is exempt until {moment(until)}. Earlier alerts still stand.")


def forget(player: str, *, change: Change = PLAINLY, connection: Connection | None = None) -> None:
    """Delete a player's sessions, history, examples and exemption, and say what remains.

    It cannot be undone.
    """
    connection = connection or Connection()
    topics, paths = connection.topics, read_catalog(connection).pointers
    lanes = [e for e in Lane if e is Lane.TOUCHES or any(p.startswith(f"{e}/") for p in paths)]
    archive = Archive(lambda alert: alert.player == player, trajectories=False)
    archive.read(connection, topics.alerts, topics.shadow)
    kept = lifetimes(connection)
    with ExitStack() as stack:
        editors = [stack.enter_context(editing(connection, lane)) for lane in lanes[:1]]
        editors += [Editor(stack.enter_context(open_publisher(connection, e))) for e in lanes[1:]]
        say(*erasure.forget(editors, player, change.options).lines)
        if change.dry_run:
            return
        if (seconds := kept[topics.patterns].sealed_after) is not None:
            erasure.seal(editors[0].publisher, player, seconds)
    say(_erase_history(connection))
    say("", f"What remains until Kafka drops it, with its alerts ({len(archive.findings):,}):")
    print_table(("Topic", "For up to"), kept.items())
    say(
        "Kafka's own cleaning may take some minutes more. Workers rewrite their files at once."
        f" The files of a partition that has moved away last up to {span(_MOVED_MS)}, and a stopped"
        " worker's last until it runs again. The log keeps a hash of the name. A reference that"
        " lists no members may keep statistics of their play. Consumers and backups keep their own"
        " copies."
    )


def _erase_history(connection: Connection) -> str:
    """Opening the history carries out every order to forget."""
    try:
        if (history := find_history(connection)) is None:
            return "There is no history here. An indexer elsewhere deletes them from its own."
        with history:
            return "They are deleted from the history."
    except TapwatchError as error:
        return f"The history still has them, until an indexer or a command next opens it: {error}"


def _list_exemptions(connection: Connection, player: str | None, ended: bool) -> None:
    catalog = read_catalog(connection)
    if player is None:
        found = exemptions.exemptions(catalog, ended)
        rows = [(each.player, moment(each.until), each.author, each.reason) for each in found]
        print_table(("Player", "Until", "By", "Reason"), rows)
    elif entries := exemptions.exemption_history(catalog, player):
        rows = [(moment(each.time), each.action, each.author, each.reason) for each in entries]
        print_table(("When", "Change", "By", "Reason"), rows)
    else:
        raise TapwatchError(f"{player!r} has never been exempt; give --days to exempt them")
