"""From recorded sessions to a complete model: tasks, training, and what ships with the weights."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import count
from multiprocessing import get_context
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np

from detector.errors import TapwatchError
from detector.generation.hosts import LEAST_STROKES, hosts_of
from detector.points import HUMAN, Recording, player_key
from detector.touch.network.export import export_network
from detector.touch.network.model import Model
from detector.touch.network.runtime import Network
from detector.touch.network.tasks import Task
from detector.touch.network.training import Report, train_encoder
from replay.data.simulator import KNOWN
from replay.data.splits import split_players
from replay.playback.terminal import Terminal
from replay.training.tasks import Source, any_human, draw_task, known_cheat

STEPS_A_TASK = 2
_SHIPPED_HUMANS, _SHIPPED_EXAMPLES = 800, 250
_LINES = 20
"""How many lines of progress a log gets."""
_sources: list[Source] = []


def train_model(
    sets: Mapping[Path, Sequence[Recording]],
    steps: int,
    share: float,
    seed: int,
    terminal: Terminal,
) -> Model:
    sources, trained, tuned = [], set[str](), set[str]()
    for path, sessions in sets.items():
        source, training, tuning = split_source(sessions, share)
        if not source.hosts:
            raise TapwatchError(f"{path}: no training session has {LEAST_STROKES} strokes")
        sources.append(source)
        trained, tuned = trained | training, tuned | tuning
        cheats = sum(map(len, source.cheats.values()))
        terminal.say(
            f"{path.name}: {len(source.hosts):,} honest and {cheats:,} cheating sessions"
            f" of {len(training):,} players."
        )
    tasks, wanted = [], -(-steps // STEPS_A_TASK)
    with terminal.progress("Generating tasks", wanted) as show:
        for task in _draw_tasks(sources, wanted, seed):
            tasks.append(task)
            show(len(tasks))
    with _reporting(terminal, "Encoder", steps) as report:
        encoder = train_encoder(tasks, steps, seed, report)
    notes = {"sets": [path.name for path in sets], "steps": steps, "seed": seed}
    notes |= {"trained": sorted(map(player_key, trained)), "tuned": sorted(map(player_key, tuned))}
    with terminal.progress("Encoding the shipped patterns"):
        return complete(export_network(encoder), sources, seed, notes)


def split_source(sessions: Sequence[Recording], share: float) -> tuple[Source, set[str], set[str]]:
    """What training may use of a data set, with its players to train on and those to tune on."""
    humans = [each for each in sessions if each.label in (HUMAN, None)]
    honest = {each.player for each in humans}
    training, tuning = split_players(honest, share)
    training |= split_players({each.player for each in sessions} - honest, share)[0]
    cheats: dict[str, list[Recording]] = {}
    for each in sessions:
        if each.label and each.label != HUMAN and each.player in training:
            cheats.setdefault(each.label, []).append(each)
    return Source(hosts_of([e for e in humans if e.player in training]), cheats), training, tuning


def complete(
    network: Network, sources: Sequence[Source], seed: int, notes: dict[str, Any]
) -> Model:
    """Give a trained network its generic reference and the examples of its shipped patterns."""
    rng = np.random.default_rng(seed)
    humans = network.embed(any_human(sources, rng) for _ in range(_SHIPPED_HUMANS))
    known = {
        pattern: network.embed(known_cheat(sources, pattern, rng) for _ in range(_SHIPPED_EXAMPLES))
        for pattern in KNOWN
    }
    return Model.of(network, humans, known, notes)


@contextmanager
def _reporting(terminal: Terminal, part: str, steps: int) -> Iterator[Report]:
    done, losses = count(1), []
    with terminal.progress(part, steps) as show:

        def report(loss: float) -> None:
            show(step := next(done))
            losses.append(loss)
            if len(losses) >= steps / _LINES:
                terminal.say(f"{part}, step {step:,} of {steps:,}: loss {np.mean(losses):.3f}")
                losses.clear()

        yield report


def _draw_tasks(sources: Sequence[Source], count: int, seed: int) -> Iterator[Task]:
    """Generate tasks on every core."""
    workers = min(cpu_count() or 1, 16, 1 + count // 50)
    with ProcessPoolExecutor(workers, get_context("spawn"), _adopt, (sources,)) as pool:
        yield from pool.map(_draw, [(seed, number) for number in range(count)], chunksize=2)


def _adopt(sources: Sequence[Source]) -> None:
    _sources[:] = sources


def _draw(seed: tuple[int, int]) -> Task:
    return draw_task(_sources, seed)
