"""The study's five methods on pace histograms, and two on the detector's movement features."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import SparseEfficiencyWarning
from sklearn.manifold import Isomap
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from detector.avatar.discriminant import Discriminant
from detector.avatar.gaussian import Doubles, Gaussian
from detector.avatar.honest import HonestPlay
from detector.avatar.windows import describe_whole, embed, embed_augmented
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.points import HUMAN, Points
from replay.evaluation.avatar.split import Traces
from replay.evaluation.avatar.traces import cut, paces

PUBLISHED = ("kNN", "Linear SVM", "Nonlinear SVM", "Isomap + kNN", "Isomap + nonlinear SVM")
MOVEMENT_SVM, SERVED = "Movement + nonlinear SVM", "Movement + discriminant (served)"
METHODS = (*PUBLISHED, MOVEMENT_SVM, SERVED)
BINS = 200
MOST_TRAINING = 400
"""Stretches of humans, and as many of bots: Isomap's cost is cubic in them."""
_ISOMAP_NEIGHBOURS, _ISOMAP_DIMENSIONS = (8, 30), (3, 10)
_HALFWAY = 0.5
"""The study weighs both errors alike, so it has no use for the false-alert budget."""

Verdicts = NDArray[np.bool_]


@dataclass(frozen=True)
class Stretches:
    """Equal stretches of play, each with its player and whether that is a bot."""

    points: list[Points]
    players: NDArray[np.str_]
    bots: Verdicts

    @classmethod
    def of(cls, traces: Traces, seconds: float) -> "Stretches":
        found = [(part, trace) for trace in traces for part in cut(trace.points, seconds)]
        players = np.array([trace.player for _, trace in found], np.str_)
        bots = np.array([trace.label != HUMAN for _, trace in found], np.bool_)
        return cls([part for part, _ in found], players, bots)

    def fewest(self) -> int:
        """How many there are of humans or of bots, whichever is less."""
        return int(min(self.bots.sum(), (~self.bots).sum()))

    def balanced(self, rng: np.random.Generator) -> "Stretches":
        """As many of humans as of bots, taken from each player in turn."""
        order, seen = rng.permutation(len(self.bots)), Counter[str]()
        turns = []
        for player in self.players[order].tolist():
            turns.append(seen[player])
            seen[player] += 1
        order, most = order[np.argsort(turns, kind="stable")], min(self.fewest(), MOST_TRAINING)
        rows = np.concatenate([order[self.bots[order] == bot][:most] for bot in (False, True)])
        return Stretches([self.points[row] for row in rows], self.players[rows], self.bots[rows])


class Methods:
    """All seven, fitted for one length of play. Tuning holds out training players in turn."""

    def __init__(self, traces: Traces, seconds: float, seed: int) -> None:
        self._training = training = Stretches.of(traces, seconds).balanced(
            np.random.default_rng(seed)
        )
        every = np.concatenate([paces(points) for points in training.points])
        self.longest_pace = float(np.quantile(every, 0.99)) or 1.0
        histograms, movement = self.histograms(training), _movement(training)
        self._plain = [
            self._tune(_neighbours(training), histograms),
            self._tune((SVC(kernel="linear"), {"C": [3, 30, 300]}), histograms),
            self._tune(_nonlinear(), histograms),
        ]
        isomaps = [_fit_isomap(histograms, neighbours) for neighbours in _ISOMAP_NEIGHBOURS]
        self._reduced = [
            self._tune_on_isomap(search, isomaps)
            for search in (_neighbours(training), _nonlinear())
        ]
        svm = self._tune(_nonlinear(), StandardScaler().fit_transform(np.nan_to_num(movement)))
        self._movement_svm = make_pipeline(StandardScaler(), svm.best_estimator_)
        self._movement_svm.fit(np.nan_to_num(movement), training.bots)
        self._discriminants = _fit_discriminants(traces)

    def histograms(self, stretches: Stretches) -> Doubles:
        """[stretches, BINS]: the share of seconds at each pace. The last bin takes all beyond."""
        span = (0, self.longest_pace)
        counts = np.array(
            [np.histogram(paces(p).clip(*span), BINS, span)[0] for p in stretches.points]
        )
        return np.asarray(counts / counts.sum(1, keepdims=True).clip(1))

    def embedding(self, stretches: Stretches) -> Doubles:
        """[stretches, 2]: the first two dimensions that the published method sees."""
        return np.asarray(self._reduced[1][1].transform(self.histograms(stretches))[:, :2])

    def scores(self, stretches: Stretches) -> Doubles:
        """The served method's scores: 0 at the humans' mean and 1 at a bot's."""
        return self._score(_movement(stretches))

    def judge(self, stretches: Stretches) -> dict[str, Verdicts]:
        """Which stretches each method takes for a bot's. Too little movement passes as human."""
        histograms, movement = self.histograms(stretches), _movement(stretches)
        reduced = {id(isomap): isomap for _, isomap, _ in self._reduced}
        places = {key: isomap.transform(histograms) for key, isomap in reduced.items()}
        moved = ~np.isnan(movement[:, 0])
        verdicts = [
            *[search.predict(histograms) for search in self._plain],
            *[search.predict(places[id(isomap)][:, :n]) for search, isomap, n in self._reduced],
            self._movement_svm.predict(np.nan_to_num(movement)) & moved,
            self._score(movement) > _HALFWAY,
        ]
        return dict(zip(METHODS, verdicts, strict=True))

    def _score(self, movement: Floats) -> Doubles:
        scores = [fit.progress(movement).max(-1) for fit in self._discriminants]
        return np.asarray(np.nan_to_num(np.max(scores, axis=0, initial=-np.inf), neginf=0))

    def _tune(self, search: tuple[Any, dict[str, list[Any]]], rows: NDArray[Any]) -> Any:
        players, bots = self._training.players, self._training.bots
        few = min(len(set(players[bots])), len(set(players[~bots]))) < 3
        groups = np.arange(len(bots)) if few else players
        folds = list(StratifiedGroupKFold(3).split(rows, bots, groups))
        usable = [(fit, held) for fit, held in folds if len(set(bots[fit])) == 2 and len(held)]
        return GridSearchCV(*search, cv=usable).fit(rows, bots)

    def _tune_on_isomap(self, search: Any, isomaps: Sequence[Any]) -> tuple[Any, Any, int]:
        options = [
            (self._tune(search, isomap.embedding_[:, :dimensions]), isomap, dimensions)
            for isomap in isomaps
            for dimensions in _ISOMAP_DIMENSIONS
        ]
        return max(options, key=lambda option: option[0].best_score_)


def _neighbours(training: Stretches) -> tuple[Any, dict[str, list[Any]]]:
    counts = [count for count in (1, 5, 15) if count <= max(training.fewest() // 2, 1)]
    return KNeighborsClassifier(), {"n_neighbors": counts}


def _nonlinear() -> tuple[Any, dict[str, list[Any]]]:
    return SVC(), {"C": [0.3, 3, 30]}


def _fit_isomap(histograms: Doubles, neighbours: int) -> Any:
    most = len(histograms) - 1
    isomap = Isomap(
        n_neighbors=min(neighbours, most),
        n_components=min(max(_ISOMAP_DIMENSIONS), most),
        eigen_solver="dense",
    )
    with warnings.catch_warnings():  # Isomap joins the parts of a broken graph, and says so.
        warnings.filterwarnings("ignore", "The number of connected components")
        warnings.simplefilter("ignore", SparseEfficiencyWarning)
        return isomap.fit(histograms)


def _movement(stretches: Stretches) -> Floats:
    return np.array([describe_whole(points) for points in stretches.points])


def _fit_discriminants(traces: Traces) -> list[Discriminant]:
    """One for each label of bot, fitted on the same windows as a live head."""

    def gaussian(own: Traces, sessions: Embeddings) -> Gaussian:
        players = np.unique([trace.player for trace in own], return_inverse=True)[1]
        return Gaussian.fit(sessions.windows, players[sessions.owners])

    humans = [trace for trace in traces if trace.label == HUMAN]
    reference = embed(trace.points for trace in humans)
    resolution = int(np.argmax([len(sessions.windows) for sessions in reference]))
    found = []
    for label in sorted({str(trace.label) for trace in traces} - {HUMAN}):
        bots = [trace for trace in traces if trace.label == label]
        examples = [trace.points for trace in bots]
        plain = embed(examples)
        if len(plain[resolution].windows) and len(reference[resolution].windows):
            honest = HonestPlay.fit(gaussian(humans, reference[resolution]), resolution)
            forms = (form[resolution] for form in (plain, *embed_augmented(examples, plain)))
            gaussians = [gaussian(bots, form) for form in forms if len(form.windows)]
            found.append(Discriminant.fit(honest, gaussians))
    return found
