"""`tapwatch segments`."""

from collections import defaultdict

import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.alerts.findings import Finding
from streams.base.tables import print_table
from streams.cases.changes import Subject
from streams.cases.decisions import ACTIONS, Verb, act, describe
from streams.cases.review import UNGUARDED_DAYS
from streams.cases.store import find_case
from streams.commands.common import PLAINLY, say
from streams.curation.discovery import shared_reasons
from streams.curation.editor import Options, Outcome
from streams.curation.wording import listed
from streams.history.findings import find, with_evidence
from streams.history.tables import AWAITS_REVIEW
from streams.indexer.access import current_alerts, current_cases
from streams.lanes import Lane
from streams.patterns.catalog import read_catalog
from streams.patterns.publisher import author_of
from streams.settings import Connection
from streams.worker.drift.rates import ReportReader, rates

_COLUMNS = ("Lane", "Segment", "Pattern", "Sessions", "Alerts", "Shadow", "Per 1,000", "High")
_MOST_EXPLAINED = 1000


def segments(
    *,
    honest: str | None = None,
    cheats: str | None = None,
    lane: Lane | None = None,
    change: Options = PLAINLY,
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
        A decision covers both lanes. With this, it is refused if the other has alerts held back.
    """
    connection = connection or Connection()
    if honest is not None and cheats is not None:
        raise TapwatchError("give --honest or --cheats, not both")
    if (segment := cheats if honest is None else honest) is None:
        _show_rates(connection)
        return _show_held(connection)
    return _decide(connection, segment, "confirm" if honest is None else "clear", lane, change)


def _decide(
    connection: Connection, segment: str, verb: Verb, lane: Lane | None, change: Options
) -> None:
    """The same as deciding the segment's case."""
    change.require_reason()
    with current_cases(connection) as ledger:
        with ledger.database.read() as db:
            case, held = find_case(db, Subject("segment", segment).id), _held_back(db)
        if case is None:
            names = ", ".join(map(repr, sorted({name for _, name in held})))
            others = f"; there are some in {names}" if held else ""
            raise TapwatchError(f"no alert is held back in the segment {segment!r}{others}")
        if lane and any(name == segment and each is not lane for each, name in held):
            raise TapwatchError(f"{segment!r} is held back in another lane too; leave out --lane")
        said = author_of(connection), change.reason, change.dry_run
        made = act(ledger, read_catalog(connection), verb, {case.id: case.revision}, *said)
    follows = (
        "`tapwatch reference --live` now takes this play in."
        if verb == "clear"
        else f"Nothing is held back in {segment} for {UNGUARDED_DAYS} days."
    )
    done = [f"{ACTIONS[verb].capitalize()}: {segment}.{describe(made)}", follows]
    say(*Outcome(done=done, dry_run=change.dry_run).lines)


def _held_back(db: sa.Connection) -> dict[tuple[Lane, str], list[Finding]]:
    found = defaultdict(list)
    for each in find(db, AWAITS_REVIEW):
        found[each.alert.lane, each.alert.segment or ""].append(each)
    return found


def _show_held(connection: Connection) -> None:
    with current_alerts(connection) as database, database.read() as db:
        for (lane, segment), held in sorted(_held_back(db).items()):
            names = list(dict.fromkeys(each.alert.player or each.alert.session for each in held))
            start = f"Held back in {segment} ({lane}): {len(held):,} alerts"
            say("", f"{start} of {len(names):,} players{listed(names)}")
            latest = with_evidence(db, held[-_MOST_EXPLAINED:], trajectories=False)
            say(*(f"  - {reason}" for reason in shared_reasons(each.reasons for each in latest)))
            say(
                "Look at `tapwatch alerts --shadow`, then answer with --honest or --cheats SEGMENT."
            )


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
