"""From human sessions to a complete model: tasks, training, the shipped reference and patterns."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from os import cpu_count
from typing import Any

import numpy as np

from detector.touch.network.model import Network
from detector.touch.network.training import Task
from detector.touch.scorer import TouchScorer
from replay.data.simulator import KNOWN
from replay.training.tasks import Source, draw_task, known_cheat, stranger

_SHIPPED_HUMANS, _SHIPPED_EXAMPLES = 1500, 200
_sources: list[Source] = []


def draw_tasks(sources: Sequence[Source], count: int, seed: int) -> Iterator[Task]:
    """Generate tasks on every core."""
    workers = min(cpu_count() or 1, 16, 1 + count // 50)
    with ProcessPoolExecutor(workers, get_context("spawn"), _adopt, (sources,)) as pool:
        yield from pool.map(_draw, [(seed, number) for number in range(count)], chunksize=2)


def _adopt(sources: Sequence[Source]) -> None:
    _sources[:] = sources


def _draw(seed: tuple[int, int]) -> Task:
    return draw_task(_sources, seed)


def complete(
    network: Network, sources: Sequence[Source], seed: int, notes: dict[str, Any]
) -> TouchScorer:
    """Give a trained network its generic reference and its known patterns."""
    rng = np.random.default_rng(seed)
    humans = network.embed(stranger(sources, rng) for _ in range(_SHIPPED_HUMANS))
    known = {
        pattern: network.embed(known_cheat(pattern, rng) for _ in range(_SHIPPED_EXAMPLES))
        for pattern in KNOWN
    }
    humans = humans.within(4 * _SHIPPED_HUMANS)
    return TouchScorer(network, humans, np.arange(len(humans), dtype=np.int32), known, notes)
