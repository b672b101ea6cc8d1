"""Running `tapwatch` as a user would. Its time includes starting up."""

import time
from pathlib import Path
from typing import NamedTuple

from detector.errors import TapwatchError
from replay.harness.process import TAPWATCH, Process


class Ran(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    lines: list[str]


def run_command(folder: Path, *arguments: str | Path) -> Ran:
    """Raises TapwatchError if the command fails."""
    (log := folder / "command.log").unlink(missing_ok=True)
    with Process([*TAPWATCH, *arguments], log) as command:
        command.wait_for(lambda: command.exit_code is not None, 0.01, 3600)
        seconds = time.monotonic() - command.started
    lines = log.read_text().splitlines()
    if command.exit_code:
        raise TapwatchError(f"tapwatch {arguments[0]} failed: {' '.join(lines[-3:])}")
    return Ran(seconds, command.cpu_seconds(), command.peak_mb(), lines)
