"""`tapwatch players` and `case`. Both read the topics, and need no database."""

import os
import sys
from pathlib import Path

from detector.errors import TapwatchError
from streams.alerts.findings import Archive, rank_players
from streams.base.tables import print_table
from streams.commands.common import say
from streams.commands.options import Flag, Since
from streams.commands.output import Format, print_json
from streams.curation.wording import moment
from streams.patterns.catalog import read_catalog
from streams.settings import Connection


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
    since
        Count only the alerts since then: 7d, 12h, or a date or a time.
    format
        In JSON Lines each has `player`, `sessions`, `patterns` and `last`.
    """
    connection = connection or Connection()
    archive = Archive(lambda alert: alert.time >= (since or 0), trajectories=False)
    findings = archive.read(connection, connection.topics.alerts, since=since)
    ranked = rank_players(findings)[: max(most, 0)]
    if format == "jsonl":
        for each in ranked:
            print_json(each)
        return
    rows = ((e.player, e.sessions, ", ".join(e.patterns), moment(e.last / 1000)) for e in ranked)
    print_table(("Player", "Sessions", "Patterns", "Last alert"), rows)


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
    from streams.cases.changes import CaseReader
    from streams.console.exports import file_name, render_appeal, render_internal

    connection = connection or Connection()
    topics, catalog = (connection.topics.alerts, connection.topics.shadow), read_catalog(connection)
    archive = Archive(lambda alert: alert.player == player)
    findings, changes = archive.read(connection, *topics, catalog=catalog), []
    if internal:
        with CaseReader(connection) as reader:
            theirs = (each for each in reader.read_to_end() if each.player == player)
            changes = [each for each in theirs if not catalog.forgot(player, each.time)][::-1]
    if not (findings or changes):
        raise TapwatchError(f"{' and '.join(topics)} hold no alert of the player {player!r}")
    page = (
        render_internal(player, findings, catalog, changes)
        if internal
        else render_appeal(player, findings, catalog)
    ).encode()
    if output is None and not sys.stdout.isatty():
        sys.stdout.buffer.write(page)
        return
    output = output or Path(file_name(player, internal))
    try:
        with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(page)
    except OSError as error:
        raise TapwatchError(f"{output}: cannot be written: {error.strerror}") from None
    say(f"Wrote {output}. Alerts in it: {len(findings):,}.")
