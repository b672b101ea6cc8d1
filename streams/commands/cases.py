"""`tapwatch cases`."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Annotated, Literal

from cyclopts import App, Parameter
from cyclopts.validators import Number

from detector.errors import TapwatchError
from streams.base.clock import now
from streams.base.tables import TablePrinter, print_table
from streams.cases.changes import Kind, State
from streams.cases.decisions import Verb
from streams.cases.deliveries import DeliveryQueue
from streams.cases.ledger import Ledger
from streams.cases.precision import precision_rows
from streams.cases.queue import Filter, list_cases
from streams.cases.store import Case, changes_of
from streams.cases.strength import Tier
from streams.cases.webhooks import backlogs, retry_now
from streams.commands.case_actions import change_case, named_case
from streams.commands.common import say
from streams.commands.options import Flag, Since
from streams.commands.output import Format, is_table, print_json
from streams.curation.wording import moment, version_name
from streams.history.location import open_database
from streams.indexer.access import current_cases
from streams.settings import Connection

app = App(name="cases", help="List, claim and decide cases.")
_COLUMNS = ("Player", "State", "Tier", "Strength", "Flagged", "Patterns", "Claimed by", "Revision")


@app.command(name="list")
def list_(
    *,
    state: Literal[State, "any"] = "open",
    tier: Tier | None = None,
    pattern: str | None = None,
    player: str = "",
    since: Since = None,
    most: Annotated[int | None, Parameter(validator=Number(gte=0))] = None,
    format: Format | None = None,
    connection: Connection | None = None,
) -> None:
    """Print open cases, the strongest first; or others, the latest first.

    --since and the latter order go by a case's last change.

    Parameters
    ----------
    player
        A whole name, in any letter case, or its start and a *.
    format
        By default a table on a terminal, and otherwise JSON Lines.
    """
    wanted = Filter(state=state, tier=tier, pattern=pattern, search=player, since=since)
    with current_cases(connection or Connection()) as ledger:
        found = islice(_all(ledger, wanted), most)
        if is_table(format):
            return TablePrinter(_COLUMNS).print(map(_row, found))
        for case in found:
            print_json(case.as_json())
    return None


@app.command
def show(player: str, *, kind: Kind | None = None, connection: Connection | None = None) -> None:
    """Print a case, with its history and notes."""
    with current_cases(connection or Connection()) as ledger:
        case = named_case(ledger, player, kind)
        with ledger.database.read() as db:
            changes = changes_of(db, case.id)[::-1]
    print_table(_COLUMNS, [_row(case)])
    say("", case.figures.summary, "")
    rows = ((moment(c.time / 1000), c.action, c.author or "Tapwatch", c.reason) for c in changes)
    print_table(("When", "Change", "By", "Reason"), rows)


@app.command
def decide(
    player: str,
    verdict: Literal["confirmed", "cleared"],
    *,
    reason: str,
    farm: Flag = False,
    revision: int | None = None,
    kind: Kind | None = None,
    connection: Connection | None = None,
) -> None:
    """Confirm a case, or clear it and retract its alerts.

    Parameters
    ----------
    player
        Or the session or the held-back segment, where the case has no player.
    reason
        Recorded with the decision, and never shown in an appeal file.
    farm
        Decide every open case of the player's farm, but not an account that only played first.
    revision
        The one that you saw; a case that has changed since is refused. Without it, so is a case
        that someone else has decided.
    kind
        Only where a player, a session and a segment share the name.
    """
    verb: Verb = "confirm" if verdict == "confirmed" else "clear"
    change_case(verb, player, reason, farm, revision, kind, connection)


def _register(verb: Verb, summary: str) -> None:
    @app.command(name=verb, help=f"{summary} Its options are those of `decide`.")
    def command(
        player: str,
        *,
        reason: str = "",
        farm: Flag = False,
        revision: int | None = None,
        kind: Kind | None = None,
        connection: Connection | None = None,
    ) -> None:
        change_case(verb, player, reason, farm, revision, kind, connection)


_register("claim", "Take a case, so that nobody else decides it.")
_register("release", "End a claim, whoever made it.")
_register("note", "Add the reason to a case as a note.")
_register("reopen", "Put a case back in the queue. If it was cleared, its alerts stand again.")


@app.command
def precision(*, connection: Connection | None = None) -> None:
    """Show how many of each pattern's decided cases stand confirmed, by version and in all."""
    with current_cases(connection or Connection()) as ledger, ledger.database.read() as db:
        found = precision_rows(db)
    rows = ((lane, name, version_name(v) or "all", *p, str(p)) for lane, name, v, p in found)
    print_table(("Lane", "Pattern", "Version", "Confirmed", "Decided", "Precision (95%)"), rows)


@app.command
def webhooks(
    *, retry: Flag = False, remove: str | None = None, connection: Connection | None = None
) -> None:
    """Show each webhook's backlog. The indexer and the console deliver it.

    Parameters
    ----------
    retry
        Make the failed deliveries due now.
    remove
        Drop the backlog of `webhook` or `slack`, once its address is no longer set.
    """
    connection = connection or Connection()
    with open_database(connection) as database:
        with database.read() as db:
            names = [each.name for each in backlogs(db)]
        if remove and remove not in names:
            raise TapwatchError(f"no webhook is named {remove!r}")
        for name in names:
            with closing(DeliveryQueue(connection, database, name)) as queue:
                if name == remove:
                    queue.remove(now())
                queue.catch_up()
        with database.write() as db:
            if retry:
                retry_now(db)
            found = backlogs(db)
    rows = (
        (e.name, e.delivered, e.waiting, e.oldest and moment(e.oldest / 1000), e.last_error)
        for e in found
    )
    print_table(("Webhook", "Delivered", "Waiting", "Oldest", "Last failure"), rows)


def _all(ledger: Ledger, wanted: Filter) -> Iterator[Case]:
    with ledger.database.read() as db:
        page = list_cases(db, wanted, size=1000)
        yield from page.rows
        while page.next:
            yield from (page := list_cases(db, wanted, page.next, 1000)).rows


def _row(case: Case) -> tuple[object, ...]:
    (kind, name), figures = case.subject, case.figures
    return (
        name if kind == "player" else f"({kind}) {name}",
        *(case.state, figures.tier, f"{figures.strength:.1f}"),
        *(f"{figures.flagged:,} of {figures.sessions:,}", ", ".join(figures.patterns)),
        *(case.assignee, case.revision),
    )
