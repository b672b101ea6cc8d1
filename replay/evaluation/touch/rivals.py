"""The paper's methods, trained once and kept in a folder."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from replay.evaluation.method import Method
from replay.paper import STEPS, load_method, save_method, train_method
from replay.playback.terminal import Terminal
from replay.training.tasks import Source


def paper_methods(
    names: Sequence[str], folder: Path, sources: Sequence[Source], terminal: Terminal
) -> Iterator[Method]:
    for name in names:
        path = folder / f"{name}.safetensors"
        if not path.exists():
            save_method(_train(name, sources, terminal), path)
        yield load_method(path)


def _train(name: str, sources: Sequence[Source], terminal: Terminal) -> Method:
    steps = count(1)
    with terminal.progress(f"Training {name}", STEPS.get(name)) as show:
        return train_method(name, sources, seed=0, report=lambda _: show(next(steps)))
