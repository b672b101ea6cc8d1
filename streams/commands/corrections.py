"""`tapwatch wrong`, `exempt` and `forget`."""

from contextlib import ExitStack

import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.base.tables import print_table
from streams.commands.common import PLAINLY, editing, open_publisher, say
from streams.commands.options import Flag
from streams.curation import erasure, exemptions
from streams.curation.corrections import mark_wrong
from streams.curation.editor import Editor, Options
from streams.curation.input_tail import read_sessions
from streams.curation.traffic import MESSAGES
from streams.curation.wording import moment
from streams.erasure.history import nameless_sessions
from streams.history.database import DatabaseError
from streams.history.findings import find
from streams.history.tables import ALERT_OF_SESSION, alerts, sessions
from streams.indexer.access import current_alerts, current_decisions, open_history
from streams.kafka.retention import lifetimes, span
from streams.lanes import Lane
from streams.patterns.catalog import read_catalog
from streams.patterns.records import player_hash
from streams.settings import Connection

_MOVED_MS = 25 * 3_600_000


def wrong(alert: str, *, change: Options = PLAINLY, connection: Connection | None = None) -> None:
    """Clear an alert's session: retract all its alerts, and learn from it if no cheat is lost.

    It needs a --reason, which is also sent with the retractions.

    Parameters
    ----------
    alert
        Its id.
    """
    change.require_reason()
    with current_decisions(connection or Connection()) as ledger:
        with ledger.database.read() as db:
            found = [each.alert for each in find(db, alerts.c.id == alert)]
        if not found:
            raise TapwatchError(f"no alert has the id {alert!r}, or its player has been forgotten")
        with editing(connection, found[0].lane) as editor:
            say(*mark_wrong(editor, ledger, found[0], change).lines)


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


def forget(player: str, *, change: Options = PLAINLY, connection: Connection | None = None) -> None:
    """Delete a player's sessions, history, examples and exemption, and say what remains.

    It cannot be undone.
    """
    connection = connection or Connection()
    topics, paths = connection.topics, read_catalog(connection).pointers
    lanes = [e for e in Lane if e is Lane.TOUCHES or any(p.startswith(f"{e}/") for p in paths)]
    nameless, count = _alerts_of(connection, player)
    kept = lifetimes(connection)
    with ExitStack() as stack:
        editors = [stack.enter_context(editing(connection, lane)) for lane in lanes[:1]]
        editors += [Editor(stack.enter_context(open_publisher(connection, e))) for e in lanes[1:]]
        say(*erasure.forget(editors, player, change, nameless).lines)
        if change.dry_run:
            return
        if (seconds := kept[topics.patterns].sealed_after) is not None:
            erasure.seal(editors[0].publisher, player, seconds)
    say(_erase_history(connection))
    say("", f"What remains until Kafka drops it, with its alerts ({count}):")
    print_table(("Topic", "For up to"), kept.items())
    say(
        "Kafka's own cleaning may take some minutes more. Workers rewrite their files at once."
        f" The files of a partition that has moved away last up to {span(_MOVED_MS)}, and a stopped"
        " worker's last until it runs again. The log keeps a hash of the name. A reference that"
        " lists no members may keep statistics of their play. Consumers and backups keep their own"
        " copies."
    )


def _alerts_of(connection: Connection, player: str) -> tuple[set[str], str]:
    """The sessions that drew an alert before they named the player, and a count of all alerts."""
    unsummarised = alerts.c.owner.is_(None) & ~sa.exists().where(ALERT_OF_SESSION, sessions.c.ended)
    try:
        with current_alerts(connection) as database, database.read() as db:
            named = find(db, alerts.c.owner == player_hash(player))
            found, unknown = nameless_sessions(db, player_hash(player)), find(db, unsummarised)
    except DatabaseError:  # A legal deadline does not wait for the database.
        return set(), "not counted"
    for lane in Lane:  # Only the input says whose an open session is.
        if names := {each.alert.session for each in unknown if each.alert.lane is lane}:
            read = read_sessions(connection.for_lane(lane), len(names), MESSAGES, only=names)
            found |= {each.session for each in read if each.player == player}
    return found, f"{len(named):,}"


def _erase_history(connection: Connection) -> str:
    """Opening the history carries out every order to forget."""
    try:
        with open_history(connection) as history:
            name = history.database.name
    except TapwatchError as error:
        return f"The history still has them, until an indexer or a command next opens it: {error}"
    return (
        f"They are deleted from the history in {name}. Any other database follows when it is used."
    )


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
