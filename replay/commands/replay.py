"""`tapwatch replay`: its options, its inputs and its output files."""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from detector.errors import TapwatchError
from detector.files import read_recordings
from replay.outputs import create_file
from replay.playback.deployment import private_deployment
from replay.playback.games import SIMULATED
from replay.playback.scenario import (
    Scenario,
    Spool,
    as_story,
    for_review,
    recorded,
    simulated,
    with_examples,
    with_farm,
    with_shots,
)
from replay.playback.spool import spool
from replay.playback.tables import tabulate, totals
from replay.playback.terminal import Terminal
from streams.commands.options import Flag
from streams.indexer.background import BackgroundIndexer
from streams.lanes import Lane
from streams.patterns.records import MAX_EXAMPLES
from streams.settings import Settings

MAX_SESSIONS = 1_000_000
REPORT_NAME = "index.html"


def replay(
    *,
    dataset: str,
    examples: Path | None = None,
    shots: Annotated[int | None, Parameter(validator=Number(gte=1, lte=MAX_EXAMPLES))] = None,
    alerts: Path | None = None,
    report: Path | None = None,
    broker: str | None = None,
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0,
    speed: Annotated[float | None, Parameter(validator=Number(gte=0.01))] = None,
    sessions: Annotated[int | None, Parameter(validator=Number(gte=1, lte=MAX_SESSIONS))] = None,
    full_size: Flag = False,
    console: Flag = False,
    budget: float | None = None,
    model: Path | None = None,
    config: Path | None = None,
) -> None:
    """Stream a data set through a real worker, and score its alerts.

    Parameters
    ----------
    dataset
        battle, rookie or arena (all simulated), a Parquet, CSV or JSON Lines table of points, or
        a folder in NetEase's layout. A z column means avatars.
    examples
        A labelled file to publish first: its human sessions as the reference, each other label as
        a pattern.
    shots
        Instead, draw this many examples of each label, and half of the human players, from the
        data set. Their players are not scored.
    alerts
        Write the alerts to this file, one JSON object a line.
    report
        Write a report, index.html, into this folder.
    broker
        HOST:PORT of a Kafka broker, on which to make private topics. By default, an embedded one.
    seed
        Seeds the simulator and --shots.
    speed
        Send at this multiple of real time. By default, as fast as possible.
    sessions
        How many sessions to simulate; by default 2,000, or 300 of arena.
    full_size
        Simulate as many sessions as NetEase's data set has.
    console
        Open the review console on the replay's traffic, until Ctrl-C. The new cheats of battle and
        rookie are left for you to publish, and their second half plays in real time.
    budget
        The share of human sessions that may draw an alert; by default 0.001.
    model
        A touch model file, in place of the shipped one.
    config
        A TOML file of a worker's settings, such as the broker's credentials.
    """
    if examples and shots:
        raise TapwatchError("give --examples or --shots, not both")
    size = _simulated_size(dataset, sessions, full_size)
    if alerts and any(_same_file(alerts, source) for source in (Path(dataset), examples)):
        raise TapwatchError(f"{alerts}: --alerts would overwrite an input")
    terminal = Terminal()
    with ExitStack() as stack:
        stack.enter_context(_stopping_on_sigterm())
        store = partial(spool, file=stack.enter_context(TemporaryFile()))
        with terminal.progress("Simulating" if size else "Reading"):
            scenario = _prepare(dataset, size, examples, shots, seed, store)
        if model and scenario.lane is Lane.POSITIONS:
            raise TapwatchError("--model is for touches; the avatar detector has no model file")
        deployment = private_deployment(broker, budget=budget, model=model, config=config)
        settings = stack.enter_context(deployment)
        page = stack.enter_context(create_file(report / REPORT_NAME)) if report else None
        lines = stack.enter_context(create_file(alerts)) if alerts else None

        from replay.playback.driver import play  # It is slow to import: refuse bad input first.

        indexer = stack.enter_context(BackgroundIndexer(settings))
        address = cache(lambda: stack.enter_context(_serving(settings)))

        def invite() -> None:
            terminal.say(f"The console is at {address()} until Ctrl-C.", "bold green")

        played = for_review(scenario, seed, store) if console else scenario
        outcome = play(played, settings, indexer, speed, lines, terminal, invite)
        terminal.show(tabulate(outcome))
        terminal.say("")
        terminal.say(totals(outcome), "bold")
        if page:
            from replay.playback.report import render_report

            page.write(render_report(outcome).encode())
            page.flush()
            terminal.say(f"Report: {page.name}")
        if console:
            invite()
            threading.Event().wait()
        elif size:
            terminal.say(f"To review this traffic in a browser: {_command(dataset)} --console")


def _serving(settings: Settings) -> AbstractContextManager[str]:
    from streams.console.server import serving

    return serving(settings)


def _command(dataset: str) -> str:
    """The command as it can be typed here, since `make demo` puts no `tapwatch` on the PATH."""
    script = Path(sys.executable).with_name("tapwatch")
    near = script.relative_to(Path.cwd()) if script.is_relative_to(Path.cwd()) else script
    typed = near if script.exists() and not shutil.which("tapwatch") else "tapwatch"
    return f"{typed} replay --dataset {dataset}"


def _simulated_size(dataset: str, sessions: int | None, full_size: bool) -> int | None:
    """How many sessions to simulate; None for a data set that is read from a path."""
    if sessions and full_size:
        raise TapwatchError("give --sessions or --full-size, not both")
    if game := SIMULATED.get(dataset):
        if full_size and not game.full_size:
            raise TapwatchError(f"{dataset} has no full size; give --sessions")
        return game.full_size if full_size else sessions or game.sessions
    games = ", ".join(SIMULATED)
    if not dataset or not Path(dataset).expanduser().exists():
        raise TapwatchError(f"{dataset}: no such file or folder; the simulated games are {games}")
    if sessions or full_size:
        raise TapwatchError(f"--sessions and --full-size are for the simulated games: {games}")
    return None


def _prepare(
    dataset: str,
    size: int | None,
    examples: Path | None,
    shots: int | None,
    seed: int,
    store: Spool,
) -> Scenario:
    given = store(read_recordings(examples)) if examples else []
    if size:
        scenario = simulated(dataset, size, seed, store)
    else:
        name = Path(dataset).resolve().name
        scenario = recorded(name, store(read_recordings(dataset)))
    if examples:
        return with_examples(scenario, given, str(examples))
    if shots:
        return with_shots(scenario, shots, seed)
    return with_farm(as_story(scenario, seed, store), seed, store) if size else scenario


def _same_file(path: Path, other: Path | None) -> bool:
    return other is not None and path.exists() and other.exists() and path.samefile(other)


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    """Treat SIGTERM like Ctrl-C, so that it too leaves no topic and no folder behind."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
