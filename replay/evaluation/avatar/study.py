"""Reproduce the published study of bots' trajectories, beside the served method."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from detector.errors import TapwatchError
from detector.points import HUMAN, Recording
from replay.evaluation.avatar.live import measure_live
from replay.evaluation.avatar.plots import draw
from replay.evaluation.avatar.results import Results, tabulate
from replay.evaluation.avatar.split import Split, Traces, map_of, split
from replay.evaluation.avatar.traces import tidy
from replay.evaluation.avatar.trials import LEAST_TRAINING, LENGTHS, SHORT, Trials
from replay.outputs import make_folder
from replay.playback.terminal import Terminal

_KINDS = {"White": False, "Smooth": True}


def run_study(
    recordings: Sequence[Recording], *, seed: int, report: Path | None, simulated: bool
) -> None:
    """Print the study's tables, and write its pictures and `avatar-study.json` into `report`."""
    if report:
        make_folder(report)
    labelled = (replace(r, points=tidy(r.points)) for r in recordings if r.label is not None)
    trials = Trials(split([trace for trace in labelled if len(trace.points) > 1]), seed)
    terminal = Terminal()
    with terminal.progress("Training and testing seven methods"):
        results = _measure(trials, simulated)
    terminal.show(tabulate(results))
    if report:
        (report / "avatar-study.json").write_text(json.dumps(asdict(results), indent=1) + "\n")
        draw(results, trials.split.test, trials.methods(SHORT), report)
        terminal.say(f"Pictures and figures are in {report}")


def _measure(trials: Trials, simulated: bool) -> Results:
    lengths = list(trials.by_length())
    if not lengths:
        raise TapwatchError(
            "too little labelled play for the study: it needs two players labelled human and two"
            f" traces of a bot, each with {LEAST_TRAINING * LENGTHS[0]} s of positions or more"
            " (t is in milliseconds)"
        )
    noise = {kind: list(trials.by_noise(smooth)) for kind, smooth in _KINDS.items()}
    return Results(
        simulated=simulated,
        seed=trials.seed,
        sides=_count_sides(trials.split),
        lengths=lengths,
        noise={kind: [seen for seen, _ in pairs] for kind, pairs in noise.items()},
        unseen_noise={kind: [unseen for _, unseen in pairs] for kind, pairs in noise.items()},
        maps=list(trials.by_map()),
        controls=list(trials.controls()),
        live=measure_live(trials.split, trials.seed),
    )


def _count_sides(sides: Split) -> dict[str, dict[str, dict[str, int]]]:
    def count(traces: Traces, human: bool) -> dict[str, int]:
        own = [trace for trace in traces if (trace.label == HUMAN) == human]
        players, maps = {trace.player for trace in own}, set(map(map_of, own))
        return {"players": len(players), "maps": len(maps), "traces": len(own)}

    return {
        name: {"humans": count(traces, True), "bots": count(traces, False)}
        for name, traces in (("Training", sides.train), ("Test", sides.test))
    }
