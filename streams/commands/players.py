"""`tapwatch players` and `case`."""

import os
import sys
from pathlib import Path

from detector.errors import TapwatchError
from streams.base.tables import print_table
from streams.commands.common import say
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from streams.review.archive import Archive, not_forgotten, rank_players
from streams.review.wording import moment
from streams.settings import Connection


def players(*, most: int = 50, connection: Connection | None = None) -> None:
    """Rank players by how many of their sessions have an alert that stands."""
    connection = connection or Connection()
    findings = Archive(trajectories=False).read(connection, connection.topics.alerts)
    ranked = rank_players(not_forgotten(findings, read_catalog(connection)))[: max(most, 0)]
    rows = ((e.player, e.sessions, ", ".join(e.patterns), moment(e.last / 1000)) for e in ranked)
    print_table(("Player", "Sessions", "Patterns", "Last alert"), rows)


def case(player: str, *, output: Path | None = None, connection: Connection | None = None) -> None:
    """Export a player's alerts, evidence and versions as one HTML page, for an appeal.

    Parameters
    ----------
    output
        The file to write. By default standard output or, on a terminal, case-HASH.html.
    """
    from streams.console.pages import render_case

    connection = connection or Connection()
    topics = (connection.topics.alerts, connection.topics.shadow)
    findings = Archive(lambda alert: alert.player == player).read(connection, *topics)
    if not findings:
        raise TapwatchError(f"{' and '.join(topics)} hold no alert of the player {player!r}")
    page = render_case(player, findings, read_catalog(connection)).encode()
    if output is None and not sys.stdout.isatty():
        sys.stdout.buffer.write(page)
        return
    output = output or Path(f"case-{records.player_hash(player)[:12]}.html")
    try:
        with open(output, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(page)
    except OSError as error:
        raise TapwatchError(f"{output}: cannot be written: {error.strerror}") from None
    say(f"Wrote {output}. Alerts in it: {len(findings):,}.")
