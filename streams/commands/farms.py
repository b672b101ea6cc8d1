"""`tapwatch farms`."""

import sys
from dataclasses import asdict

from detector.errors import TapwatchError
from streams.base.clock import now
from streams.base.tables import print_table
from streams.commands.output import Format, is_table, print_json
from streams.curation.wording import moment
from streams.farms import queries
from streams.farms.queries import Farm, Member
from streams.indexer.access import open_history
from streams.settings import Connection

_NAMED = 5
"""Members and devices in a row of the list."""


def farms(
    *,
    player: str | None = None,
    id: int | None = None,
    most: int = 50,
    format: Format | None = None,
    connection: Connection | None = None,
) -> None:
    """List the groups of accounts that share recordings, largest first.

    Parameters
    ----------
    player
        Show this player's farm, member by member.
    id
        Show the farm with this id, member by member.
    most
        How many farms to list.
    format
        By default a table on a terminal, and JSON Lines anywhere else.
    """
    if player is not None and id is not None:
        raise TapwatchError("give --player or --id, not both")
    with open_history(connection or Connection()) as history, history.database.read() as db:
        waiting = queries.backlog(db)
        if player is None and id is None:
            found = queries.farms(db, min(max(most, 0), sys.maxsize))
        elif (
            one := queries.farm_of(db, player) if player is not None else queries.farm(db, id or 0)
        ):
            found = [one]
        else:
            raise TapwatchError(
                f"{player!r} is in no farm" if id is None else f"no farm has id {id}"
            )
    if not is_table(format):
        for farm in found:
            print_json({"id": farm.id, "size": len(farm.members)} | asdict(farm))
    elif not found:
        print("No accounts share a recording.")
    elif player is None and id is None:
        header = ("Farm", "Accounts", "Age", "Last played", "Members", "Devices")
        print_table(header, map(_farm_row, found))
    else:
        header = ("Member", "Role", "Sessions", "First played", "Last played", "Devices")
        print_table(header, map(_member_row, found[0].members))
    if waiting:
        print(f"Summaries that the indexer has yet to search: {waiting:,}.", file=sys.stderr)


def _farm_row(farm: Farm) -> tuple[object, ...]:
    names = [each.name + ("" if each.accused else " (earliest)") for each in farm.members]
    devices = list(dict.fromkeys(device for each in farm.members for device in each.devices))
    hours = max(now() - farm.first, 0) / 3_600_000
    age = f"{hours:.1f} h" if hours < 48 else f"{hours / 24:.0f} d"
    return farm.id, len(names), age, moment(farm.last / 1000), _some(names), _some(devices)


def _member_row(member: Member) -> tuple[object, ...]:
    times = (moment(member.first / 1000), moment(member.last / 1000))
    role = "copy" if member.accused else "earliest"
    return member.name, role, len(member.sessions), *times, _some(list(member.devices))


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more:,} more" if more > 0 else "")
