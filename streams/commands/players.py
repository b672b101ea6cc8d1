"""`tapwatch players` and `case`."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from detector.errors import TapwatchError
from streams.base.tables import print_table
from streams.commands.common import say
from streams.commands.options import Flag, Since
from streams.commands.output import Format, print_json
from streams.curation.wording import moment
from streams.history.findings import find
from streams.history.tables import LIVE, alerts
from streams.indexer.access import current_alerts, current_decisions
from streams.messages import Alert
from streams.patterns.catalog import read_catalog
from streams.settings import Connection


@dataclass(frozen=True)
class _Accused:
    player: str
    sessions: int
    patterns: list[str]
    last: int


def players(
    *,
    most: int = 50,
    since: Since = None,
    format: Format = "table",
    connection: Connection | None = None,
) -> None:
    """Rank players by how many of their sessions have an alert that stands.

    `tapwatch cases list` weighs their clean sessions too.

    Parameters
    ----------
    most
        How many to print.
    format
        In JSON Lines each has `player`, `sessions`, `patterns` and `last`.
    """
    with current_alerts(connection or Connection()) as database, database.read() as db:
        found = find(db, LIVE, alerts.c.time >= (since or 0))
    ranked = _rank(each.alert for each in found)[: max(most, 0)]
    if format == "jsonl":
        for each in ranked:
            print_json(each)
        return
    rows = ((e.player, e.sessions, ", ".join(e.patterns), moment(e.last / 1000)) for e in ranked)
    print_table(("Player", "Sessions", "Patterns", "Last alert"), rows)


def _rank(live: Iterable[Alert]) -> list[_Accused]:
    by_player = defaultdict(list)
    for alert in live:
        if alert.player is not None:
            by_player[alert.player].append(alert)
    ranked = (
        _Accused(
            name, len({a.session for a in own}), sorted({a.pattern for a in own}), own[-1].time
        )
        for name, own in by_player.items()
    )
    return sorted(ranked, key=lambda each: (each.sessions, each.last), reverse=True)


def case(
    player: str,
    *,
    output: Path | None = None,
    internal: Flag = False,
    connection: Connection | None = None,
) -> None:
    """Export a player's alerts and evidence as one HTML page, for an appeal.

    Parameters
    ----------
    output
        The file to write. By default standard output or, on a terminal, case-HASH.html.
    internal
        For the team, never for the player: with notes, reviewers' names and thresholds.
    """
    from streams.console.exports import export_case, file_name

    connection = connection or Connection()
    catalog = read_catalog(connection)
    with current_decisions(connection, catalog) as ledger, ledger.database.read() as db:
        text, count = export_case(db, catalog, player, internal)
    if not (page := text.encode()):
        raise TapwatchError(f"there is no alert of the player {player!r}")
    if output is None and not sys.stdout.isatty():
        sys.stdout.buffer.write(page)
        return
    output = output or Path(file_name(player, internal))
    try:
        with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(page)
    except OSError as error:
        raise TapwatchError(f"{output}: cannot be written: {error.strerror}") from None
    say(f"Wrote {output}. Alerts in it: {count:,}.")
