"""`tapwatch wrong`, `exempt` and `forget`."""

from detector.errors import TapwatchError
from streams.base.tables import print_table
from streams.commands.common import open_publisher, say
from streams.commands.options import Flag
from streams.kafka.retention import retention
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from streams.patterns.erasure import blobs_of, forget_examples
from streams.review import players as operator
from streams.review.archive import Archive, not_forgotten
from streams.review.retractions import mark_wrong
from streams.review.wording import marked_wrong, moment
from streams.settings import Connection


def wrong(alert: str, *, reason: str, connection: Connection | None = None) -> None:
    """Retract an alert, and make it a counter-example that its pattern respects.

    Parameters
    ----------
    alert
        Its id.
    reason
        Recorded with the change, and sent with the retraction.
    """
    connection = connection or Connection()
    topics = (connection.topics.alerts, connection.topics.shadow)
    findings = Archive(lambda each: each.id == alert).read(connection, *topics)
    if not (findings := not_forgotten(findings, read_catalog(connection))):
        raise TapwatchError(f"no alert has the id {alert!r}, or its player has been forgotten")
    with open_publisher(connection, findings[0].alert.lane) as publisher:
        say(marked_wrong(findings[0].alert.pattern, mark_wrong(publisher, findings[0], reason)))


def exempt(
    player: str | None = None,
    *,
    days: float | None = None,
    end: Flag = False,
    reason: str = "",
    connection: Connection | None = None,
) -> None:
    """Send a player's alerts to the shadow topic for a time. With no player, list the exempt.

    Parameters
    ----------
    days
        How long it lasts.
    end
        End it now.
    reason
        Required. It is recorded with the exemption.
    """
    if player is None and days is None and not end:
        current = operator.exemptions(read_catalog(connection or Connection()))
        rows = ((each.player, moment(each.until), each.author, each.reason) for each in current)
        return print_table(("Player", "Until", "By", "Reason"), rows)
    if player is None or (days is None) != end:
        raise TapwatchError("give a player, and either --days or --end")
    with open_publisher(connection, Lane.TOUCHES) as publisher:
        if days is None:
            operator.end_exemption(publisher, player, reason)
            return say(f"{player} is no longer exempt.")
        until = operator.exempt(publisher, player, days, reason)
    return say(f"{player} is exempt until {moment(until)}. Earlier alerts still stand.")


def forget(player: str, *, reason: str = "", connection: Connection | None = None) -> None:
    """Delete a player's sessions, examples and exemption, and say what remains. It is final.

    Parameters
    ----------
    reason
        Recorded for good, so leave the player's name out of it.
    """
    connection = connection or Connection()
    with open_publisher(connection, Lane.TOUCHES) as publisher:
        operator.forget_state(publisher, player, reason)
    say("Workers delete the player's sessions, in both lanes, once they have read up to now.")
    lanes = [e for e in Lane if blobs_of(publisher.catalog, player, records.patterns(e))]
    for lane in lanes:
        with open_publisher(connection, lane) as publisher:
            say(*forget_examples(publisher, player, reason))
    if not lanes:
        say("No pattern has an example of theirs.")
    topics = connection.topics
    archive = Archive(lambda alert: alert.player == player, trajectories=False)
    alerts = len(archive.read(connection, topics.alerts, topics.shadow))
    say("", f"What remains until the topics drop it, with {alerts:,} alerts among it:")
    print_table(("Topic", "For up to"), retention(connection).items())
    say(
        "A reference holds no points or names, but any version may hold statistics of their play."
        " The log keeps a hash of their name. Consumers keep their own copies."
    )
