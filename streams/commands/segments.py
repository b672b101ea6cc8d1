"""`tapwatch segments`."""

from streams.base.tables import print_table
from streams.commands.common import say
from streams.settings import Connection
from streams.worker.drift.rates import ReportReader, rates

_COLUMNS = ("Lane", "Segment", "Pattern", "Sessions", "Alerts", "Shadow", "Per 1,000", "High")


def segments(*, connection: Connection | None = None) -> None:
    """Show each pattern's alert rate and drift in each segment, since the reference took force.

    High is the share of recent players who score above nine in ten of the reference.
    """
    with ReportReader(connection or Connection()) as reader:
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
    print_table((*_COLUMNS, "State"), rows)
    if any(rate.muted for rate in found):
        say("If a drifted segment's play is honest, `tapwatch reference --live` takes it in.")
    return None
