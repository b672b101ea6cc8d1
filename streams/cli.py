"""The `tapwatch` command. A subcommand's module is imported only when it is run."""

import atexit
import gc
import io
import os
import sys
import tomllib
from pathlib import Path

from cyclopts import App

from detector.errors import TapwatchError

COMMANDS = {
    "worker": ("streams.commands.worker:worker", "Score touches and positions, and raise alerts."),
    "indexer": ("streams.commands.indexer:indexer", "Keep sessions and alerts in the database."),
    "patterns": ("streams.commands.patterns:app", "Add, list, promote and roll back patterns."),
    "reference": ("streams.commands.reference:reference", "Publish a game's human reference."),
    "console": ("streams.commands.console:console", "Serve the review console."),
    "cases": ("streams.commands.cases:app", "List, claim and decide cases."),
    "discover": ("streams.commands.discover:discover", "Cluster suspicious sessions."),
    "search": ("streams.commands.search:search", "Find past sessions by a pattern or an example."),
    "export": ("streams.commands.export:export", "Write past sessions as Parquet."),
    "segments": ("streams.commands.segments:segments", "Show alert rates and drift by segment."),
    "players": ("streams.commands.players:players", "Rank players by repeated alerts."),
    "farms": ("streams.commands.farms:farms", "List the accounts that share recordings."),
    "case": ("streams.commands.players:case", "Export a player's alerts as one page."),
    "wrong": ("streams.commands.corrections:wrong", "Clear a session of its alerts."),
    "exempt": ("streams.commands.corrections:exempt", "Exempt a player for a time."),
    "forget": ("streams.commands.corrections:forget", "Erase a player."),
    "send": ("streams.commands.send:send", "Send recorded sessions to a deployment."),
    "alerts": ("streams.commands.alerts:alerts", "Print or follow the alerts."),
    "rejects": ("streams.commands.rejects:rejects", "Print the refused messages, and why."),
    "schemas": ("streams.commands.schemas:schemas", "Write the JSON Schemas and AsyncAPI."),
    "topics": ("streams.commands.topics:app", "Create and check the topics."),
}
# A package that is installed beside this one may add subcommands, by listing them in such a file.
for _table in sorted(Path(__file__).parents[1].glob("*/tapwatch-commands.toml")):
    COMMANDS = COMMANDS | tomllib.loads(_table.read_text("utf-8"))


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:  # The process is the command's own.
        gc.set_threshold(100_000, 2, 2)  # Imports make a million objects, and no garbage.
        # Nor need they be searched for any on the way out, but torch's would be reported as leaks.
        atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    chosen = (sys.argv[1:] if arguments is None else arguments)[:1]
    app = App(
        name="tapwatch",
        help="Find cheats in a game's touches and avatar movement.",
        version=_version,
        # The list of commands needs no Markdown, which takes longer to import than all the rest.
        help_format="markdown" if COMMANDS.keys() & chosen else "plaintext",
        result_action="return_none",
    )
    for name, (target, summary) in COMMANDS.items():  # A summary would hide the whole docstring.
        app.command(target, name=name, help=None if [name] == chosen else summary)
    try:
        app(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`. Python would fail again, flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except TapwatchError as error:
        sys.exit(f"tapwatch: {' '.join(str(error).splitlines())}")
    except KeyboardInterrupt:
        sys.exit(130)


def _version() -> str:
    from importlib.metadata import version  # Slow to import.

    return version("tapwatch")
