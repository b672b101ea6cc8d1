"""`tapwatch train`: from human sessions to a model file."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from detector.errors import TapwatchError
from detector.files import read_recordings
from detector.points import HUMAN, Recording, are_positions
from replay.data.splits import TRAIN_SHARE
from replay.outputs import make_folder
from replay.playback.terminal import Terminal

STEPS = 10_000


def train(
    *,
    output: Path,
    dataset: Annotated[list[Path] | None, Parameter(consume_multiple=True, negative=())] = None,
    steps: Annotated[int, Parameter(validator=Number(gte=10, lte=200_000))] = STEPS,
    share: Annotated[float, Parameter(validator=Number(gt=0, lte=1))] = TRAIN_SHARE,
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0,
    humans_only: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Train a touch model on your players, your labelled cheats and generated ones.

    Parameters
    ----------
    output
        The model file to write.
    dataset
        Tables of touch points or NetEase folders, one for each game. Sessions labelled human, or
        not labelled, are honest. Every other label is a cheat to learn from.
    steps
        Batches to train the encoder on.
    share
        The share of each data set's players to train on. The evaluation needs the rest.
    seed
        The same seed and data give the same model on the same CPU. A GPU varies slightly.
    humans_only
        Leave the labelled cheats out, so that the evaluation can use them all.
    """
    if output.exists():
        raise TapwatchError(f"{output}: exists already; name a new file")
    make_folder(output.parent)
    terminal = Terminal()
    with terminal.progress("Reading"):
        sets = {path: _read(path, humans_only) for path in dataset or ()}

    from replay.training.recipe import (
        train_model,  # torch is slow to import: refuse bad input first.
    )

    model = train_model(sets, steps, share, seed, terminal)
    model.save(output)
    terminal.say(f"Model {model.name}: {output}")


def _read(path: Path, humans_only: bool) -> list[Recording]:
    sessions = list(read_recordings(path))
    if not (humans := [each for each in sessions if each.label in (HUMAN, None)]):
        raise TapwatchError(f"{path}: every session is labelled as a cheat; training needs humans")
    if are_positions(humans[0].points):
        raise TapwatchError(
            f"{path}: these are positions, and the avatar detector needs no training"
        )
    return humans if humans_only else sessions
