"""`tapwatch alerts`."""

from datetime import UTC, datetime

from streams.commands.options import Flag, Follow, Names, Players, Sessions, Since
from streams.commands.output import Format, Listing
from streams.erasure.listings import erasures
from streams.messages import Alert
from streams.reader import AlertReader
from streams.settings import Connection

_LISTING = Listing[Alert](
    "alerts",
    {
        "Time (UTC)": lambda alert: f"{datetime.fromtimestamp(alert.time / 1000, UTC):%F %T}",
        "Kind": lambda alert: alert.kind,
        "Pattern": lambda alert: alert.label,
        "Session": lambda alert: alert.session,
        "Player": lambda alert: alert.player,
        "Score": lambda alert: f"{alert.score:.2f} > {alert.threshold:.2f}",
        "Events": lambda alert: alert.events,
        "Id": lambda alert: alert.id,
    },
    to_json=lambda alert: alert,
)


def alerts(
    *,
    pattern: Names = None,
    player: Players = None,
    session: Sessions = None,
    since: Since = None,
    shadow: Flag = False,
    follow: Follow = False,
    group: str | None = None,
    format: Format | None = None,
    connection: Connection | None = None,
) -> None:
    """Print the alert topic's records, but none of a forgotten player. An id's last one counts.

    Parameters
    ----------
    pattern
        Only this pattern's. Repeat it for several.
    shadow
        Read the shadow topic instead, whose alerts accuse nobody.
    group
        A consumer group, so that each run goes on where the last one stopped.
    format
        By default a table on a terminal, and otherwise JSON Lines, which has the evidence too.
    """

    def wanted(alert: Alert) -> bool:
        pairs = ((alert.pattern, pattern), (alert.player, player), (alert.session, session))
        named = all(not names or name in names for name, names in pairs)
        recent = since is None or alert.time >= since
        return named and recent and not forgot(alert.player or alert.session, alert.time)

    connection = connection or Connection()
    topic = connection.topics.shadow if shadow else connection.topics.alerts
    with (
        AlertReader(connection, topic=topic, group=group, since=since) as reader,
        erasures(connection) as forgot,
    ):
        _LISTING.show(reader, wanted, follow, format)
