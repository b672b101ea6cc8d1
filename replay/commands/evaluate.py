"""`tapwatch evaluate`: its options, its inputs and its output files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from detector.errors import TapwatchError
from detector.files import read_recordings
from detector.points import HUMAN, Recording, are_positions
from replay.data.simulator import GAMES, KNOWN, TEST_SEEDS, simulate
from replay.outputs import make_folder
from replay.playback.terminal import Terminal

_SIMULATED_SESSIONS = 1500


def evaluate(
    *,
    dataset: Annotated[list[str], Parameter(consume_multiple=True, negative=())],
    seeds: Annotated[int, Parameter(validator=Number(gte=1, lte=1000))] = 2,
    families: Annotated[int, Parameter(validator=Number(gte=0, lte=1000))] = 24,
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0,
    report: Path | None = None,
    model: Path | None = None,
    paper: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None,
    paper_models: Path = Path("build/paper"),
    tuning: Annotated[bool, Parameter(negative=())] = False,
    quick: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Measure detection on players and cheats that training never saw.

    Parameters
    ----------
    dataset
        Labelled tables of touch points, NetEase folders, or battle or rookie (both simulated).
        One table of positions, or arena (simulated), runs the avatar study instead.
    seeds
        Episodes for each data set. Each pair of them tests every player once.
    families
        Cheat families to generate from each data set's humans.
    seed
        Seeds the simulator, the generated play and the episodes.
    report
        Write the plots, and the tables as JSON, into this folder.
    model
        A model file, in place of the shipped one.
    paper
        The paper's methods to run beside Tapwatch, such as fcdgame; or all.
    paper_models
        Where the paper's trained networks are kept. Missing ones are trained first.
    tuning
        Score the model's tuning players instead of the test players, and no reserved kind of cheat.
    quick
        Leave out the harder conditions, the late starts and the clusters.
    """
    terminal = Terminal()
    with terminal.progress("Reading"):
        sets = {name: _read(name, seed, tuning) for name in dataset}
    if report:
        make_folder(report)
    if avatars := [name for name, some in sets.items() if are_positions(some[0].points)]:
        if len(sets) > 1:
            raise TapwatchError(f"{avatars[0]}: positions are evaluated one data set at a time")
        if tuning:
            raise TapwatchError(f"{avatars[0]}: --tuning is for touches, and these are positions")
        from replay.evaluation.avatar.study import run_study

        run_study(sets[avatars[0]], seed=seed, report=report, simulated=avatars[0] == "arena")
        return

    # It is slow to import: refuse bad input first.
    from replay.evaluation.touch.study import Options, Study

    options = Options(
        seeds=seeds,
        families=families,
        seed=seed,
        tuning=tuning,
        quick=quick,
        model=model,
        paper=paper or [],
        paper_models=paper_models,
    )
    Study(sets, options, terminal).run(report)


def _read(name: str, seed: int, tuning: bool) -> Sequence[Recording]:
    if name in GAMES:
        first, labels = (0, [HUMAN, *KNOWN]) if tuning else (TEST_SEEDS, None)
        return list(simulate(name, _SIMULATED_SESSIONS, first + seed, labels))
    if name == "arena":
        from replay.data.arena import simulate as simulate_arena

        return list(simulate_arena(seed=seed))
    labelled = [each for each in read_recordings(name) if each.label is not None]
    if not labelled:
        raise TapwatchError(f"{name}: the evaluation needs labels, and no session has one")
    if are_positions(labelled[0].points) and all(each.label != HUMAN for each in labelled):
        raise TapwatchError(
            f"{name}: the evaluation needs labels, and no session is labelled human"
        )
    return labelled
