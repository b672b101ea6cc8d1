"""`tapwatch train`: from human sessions to a model file."""

from itertools import count
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from detector.errors import TapwatchError
from detector.files import read_recordings
from detector.points import HUMAN, Recording, are_positions, player_key
from replay.data.splits import TRAIN_SHARE, split_players
from replay.outputs import make_folder
from replay.playback.terminal import Terminal

STEPS, STEPS_A_TASK = 9000, 4
_LINES = 20
"""Of progress, which a log gets too."""


def train(
    *,
    output: Path,
    dataset: Annotated[list[Path] | None, Parameter(consume_multiple=True, negative=())] = None,
    steps: Annotated[int, Parameter(validator=Number(gte=10, lte=200_000))] = STEPS,
    share: Annotated[float, Parameter(validator=Number(gt=0, lte=1))] = TRAIN_SHARE,
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0,
) -> None:
    """Meta-train a touch model on the simulator, and on cheats generated from your players.

    Parameters
    ----------
    output
        The model file to write.
    dataset
        Tables of touch points or NetEase folders, one for each game. Sessions labelled human, or
        not labelled, are used; recorded cheats are left for the evaluation.
    steps
        Episodes to train on.
    share
        The share of each data set's players to train on. The evaluation needs the rest.
    seed
        The same seed and data give the same model on the same CPU. A GPU varies slightly.
    """
    if output.exists():
        raise TapwatchError(f"{output}: exists already; name a new file")
    make_folder(output.parent)
    terminal = Terminal()
    with terminal.progress("Reading"):
        sets = {path: _humans(path) for path in dataset or ()}

    from detector.touch.network.training import (
        meta_train,  # torch is slow to import: refuse bad input first.
    )
    from replay.training.recipe import complete, draw_tasks
    from replay.training.tasks import LEAST_STROKES, hosts_of

    sources, trained, tuned = [], set[str](), set[str]()
    for path, humans in sets.items():
        training, tuning = split_players((human.player for human in humans), share)
        sources.append(hosts_of([human for human in humans if human.player in training]))
        if not sources[-1]:
            raise TapwatchError(f"{path}: no training session has {LEAST_STROKES} strokes")
        trained, tuned = trained | training, tuned | tuning
        terminal.say(f"{path.name}: {len(sources[-1]):,} sessions of {len(training):,} players.")
    tasks, wanted = [], -(-steps // STEPS_A_TASK)
    with terminal.progress("Generating tasks", wanted) as show:
        for task in draw_tasks(sources, wanted, seed):
            tasks.append(task)
            show(len(tasks))
    with terminal.progress("Training", steps) as show:
        done, losses = count(1), []

        def report(loss: float) -> None:
            show(step := next(done))
            losses.append(loss)
            if len(losses) >= steps / _LINES:
                terminal.say(f"Step {step:,} of {steps:,}: loss {sum(losses) / len(losses):.3f}")
                losses.clear()

        network = meta_train(tasks, steps, seed, report)
    notes = {"sets": [path.name for path in sets], "steps": steps, "seed": seed}
    notes |= {"trained": sorted(map(player_key, trained)), "tuned": sorted(map(player_key, tuned))}
    with terminal.progress("Fitting the shipped patterns"):
        scorer = complete(network, sources, seed, notes)
    scorer.save(output)
    terminal.say(f"Model {scorer.model}: {output}")


def _humans(path: Path) -> list[Recording]:
    humans = [each for each in read_recordings(path) if each.label in (HUMAN, None)]
    if not humans:
        raise TapwatchError(f"{path}: every session is labelled as a cheat; training needs humans")
    if are_positions(humans[0].points):
        raise TapwatchError(
            f"{path}: these are positions, and the avatar detector needs no training"
        )
    return humans
