"""Tapwatch beside the paper's methods, with the same examples, reference and calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.errors import TapwatchError
from detector.generation.strokes import Indices, Reals
from detector.interface import DEFAULT_BUDGET
from detector.points import Recording
from detector.touch.reference import FOLDS
from replay.evaluation.touch.datasets import Groups, Kind
from replay.evaluation.touch.episodes import Episode
from replay.evaluation.touch.figures import ratio
from replay.evaluation.touch.trials import group
from replay.outputs import make_folder
from replay.paper import NAMES, STEPS, load_method, save_method, train_method
from replay.paper.classifier import Classifier, Method
from replay.playback.tables import Table
from replay.playback.terminal import Terminal
from replay.training.tasks import Source

SHOTS, RATES = (1, 5), (0.001, 0.01)
OURS = "Tapwatch"


def choose(names: Sequence[str]) -> Sequence[str]:
    if unknown := [name for name in names if name not in (*NAMES, "all")]:
        raise TapwatchError(f"--paper takes all or {', '.join(NAMES)}; not {unknown[0]}")
    return NAMES if "all" in names else list(dict.fromkeys(names))


def load(name: str, folder: Path, sources: Sequence[Source], terminal: Terminal) -> Method:
    """A method is trained the first time that it is asked for."""
    make_folder(folder)
    if not (path := folder / f"{name}.safetensors").exists():
        steps = count(1)
        with terminal.progress(f"Training {name}", STEPS.get(name)) as show:
            save_method(train_method(name, sources, 0, report=lambda _: show(next(steps))), path)
    return load_method(path)


class Scored(NamedTuple):
    """One method's calibrated scores of one episode's tests."""

    method: str
    shots: int
    kind: Kind
    cheats: Reals
    humans: Reals


def calibrate(scores: Reals, held_out: Reals) -> Reals:
    """Surprise in nats, by an exponential tail over the upper half of the reference's scores."""
    if not len(held_out := held_out[np.isfinite(held_out)]):
        return np.full(len(scores), -np.inf)
    middle = np.median(held_out)
    decay = max(2 * np.maximum(held_out - middle, 0).mean(), 1e-3)
    return np.asarray(np.log(2) + (scores - middle) / decay)


def recall_at(results: Sequence[Scored], rate: float) -> list[float]:
    """Each family's recall at the one threshold that at most `rate` of the tested humans pass."""
    humans = np.sort(np.concatenate([each.humans for each in results]))
    return _recalls(results, humans[-1 - int(rate * len(humans))] if len(humans) else np.inf)


def _recalls(results: Sequence[Scored], threshold: float) -> list[float]:
    families = group(results, lambda each: each.kind).values()
    return [float(np.mean(np.concatenate([e.cheats for e in f]) > threshold)) for f in families]


@dataclass(frozen=True)
class Comparison:
    methods: Sequence[Method]
    results: list[Scored] = field(default_factory=list)

    def run(self, episodes: Sequence[Episode], families: Groups) -> None:
        data = episodes[0].data
        sessions = [*data.others, *data.humans, *(s for some in families.values() for s in some)]
        rows = {id(each): row for row, each in enumerate(sessions)}
        classifiers = {m.name: m.read([each.points for each in sessions]) for m in self.methods}

        def index(some: Sequence[Recording]) -> Indices:
            return np.array([rows[id(each)] for each in some], np.int64)

        for episode in episodes:
            honest = episode.tested(data.humans)
            outcomes = episode.scorer.serve(honest, {})
            honest = [each for each, o in zip(honest, outcomes, strict=True) if o.events]
            folds = np.unique([each.player for each in episode.humans], return_inverse=True)[1]
            for shots in SHOTS:
                for kind, examples, cheats in episode.tasks(families, shots):
                    tests = [*cheats, *honest]
                    given = index(examples), index(episode.humans), index(tests), folds % FOLDS
                    scores = {OURS: _ours(episode, examples, tests)}
                    scores |= {name: _theirs(each, *given) for name, each in classifiers.items()}
                    self.results.extend(
                        Scored(name, shots, kind, each[: len(cheats)], each[len(cheats) :])
                        for name, each in scores.items()
                    )

    def groups(self) -> Iterator[tuple[str, int, str, list[Scored]]]:
        by_row = group(self.results, lambda each: (each.kind.origin, each.shots, each.method))
        for key in sorted(by_row, key=lambda key: key[:2]):
            yield *key, by_row[key]

    def table(self) -> Table:
        rows, threshold = [], -np.log(DEFAULT_BUDGET)
        for origin, shots, method, some in self.groups():
            recalls = [*(recall_at(some, rate) for rate in RATES), _recalls(some, threshold)]
            humans = np.concatenate([each.humans for each in some])
            false = f"{1000 * (humans > threshold).sum() / max(len(humans), 1):.1f}"
            means = (ratio([(value, 1) for value in each]) for each in recalls)
            rows.append((origin, method, str(shots), *means, false))
        equal = (f"At {1000 * rate:g} per 1,000" for rate in RATES)
        header = ("Cheats", "Method", "Examples", *equal, "At its threshold", "False per 1,000")
        caption = (
            "Mean recall of one pattern's head: at equal rates of false alerts on the tested"
            " humans, then at the threshold that the reference gives for 1 in 1,000."
        )
        return Table("Beside the paper's methods", header, rows, 2, caption)


def _ours(episode: Episode, examples: Sequence[Recording], tests: Sequence[Recording]) -> Reals:
    if not (own := episode.game.fit(OURS, examples)):
        return np.full(len(tests), -np.inf)
    peaks = np.array([outcome.peaks[0] for outcome in episode.scorer.serve(tests, own)], float)
    return calibrate(peaks, own[OURS].reference.humans.peaks(own[OURS].held_out).astype(float))


def _theirs(
    classifier: Classifier, examples: Indices, humans: Indices, tests: Indices, folds: Indices
) -> Reals:
    held_out = [
        classifier.score(examples, humans[folds != fold], humans[folds == fold])
        for fold in np.unique(folds)
    ]
    return calibrate(classifier.score(examples, humans, tests), np.concatenate(held_out))
