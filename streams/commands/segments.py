"""`tapwatch segments`."""

from detector.errors import TapwatchError
from streams.alerts.findings import Archive
from streams.base.tables import print_table
from streams.commands.common import PLAINLY, Change, editing, say
from streams.curation.discovery import shared_reasons
from streams.curation.held import clear_segment, confirm_segment, held_back
from streams.curation.wording import listed
from streams.lanes import Lane
from streams.settings import Connection
from streams.worker.drift.rates import ReportReader, rates

_COLUMNS = ("Lane", "Segment", "Pattern", "Sessions", "Alerts", "Shadow", "Per 1,000", "High")


def segments(
    *,
    honest: str | None = None,
    cheats: str | None = None,
    lane: Lane = Lane.TOUCHES,
    change: Change = PLAINLY,
    connection: Connection | None = None,
) -> None:
    """Show each pattern's alert rate and drift in each segment, and the alerts that are held back.

    High is the share of recent players who score above nine in ten of the reference.

    Parameters
    ----------
    honest
        Clear the sessions held back in this segment, so that a live reference takes them in.
    cheats
        Raise the alerts held back in this segment, and hold back no more there for a week.
    lane
        For --honest and --cheats.
    """
    connection = connection or Connection()
    if honest is not None and cheats is not None:
        raise TapwatchError("give --honest or --cheats, not both")
    if (segment := cheats if honest is None else honest) is None:
        _show_rates(connection)
        return _show_held(connection)
    with editing(connection, lane) as editor:
        decide = confirm_segment if honest is None else clear_segment
        return say(*decide(editor, segment, change.options).lines)


def _show_held(connection: Connection) -> None:
    topics = (connection.topics.alerts, connection.topics.shadow)
    for held in held_back(Archive(trajectories=False).read(connection, *topics)):
        names = list(dict.fromkeys(e.alert.player or e.alert.session for e in held.findings))
        start = f"Held back in {held.segment} ({held.lane}): {len(held.findings):,} alerts"
        say("", f"{start} of {len(names):,} players{listed(names)}")
        say(*(f"  - {reason}" for reason in shared_reasons(each.reasons for each in held.findings)))
        say("Look at `tapwatch alerts --shadow`, then answer with --honest or --cheats SEGMENT.")


def _show_rates(connection: Connection) -> None:
    with ReportReader(connection) as reader:
        found = rates(reader.read_to_end())
    if not found:
        return say("No worker has reported a judged session yet; they report with each snapshot.")
    rows = [
        (
            *(rate.lane, rate.segment or "(none)", rate.head),
            *(f"{count:,}" for count in (rate.sessions, rate.alerts, rate.shadowed)),
            *(f"{rate.per_thousand:.1f}", rate.drift, rate.state),
        )
        for rate in found
    ]
    return print_table((*_COLUMNS, "State"), rows)
