"""Whole sessions as windows of features, at every grain that their tick rate allows."""

from collections.abc import Iterable, Sequence

import numpy as np

from detector.avatar.augmentation import disguise
from detector.avatar.features import FEATURES, WINDOW, describe
from detector.avatar.resampling import KEPT, STEP_MS, follow_session
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.sketches import Play, Sketch, embed_plays, points_of
from detector.errors import RefusedError
from detector.points import Points, are_positions

MODEL = "703a961bae72f4b5"
"""References and sessions carry this name. It must change if a feature's meaning does."""
LEAST_STEPS = 20


def embed(sessions: Iterable[Points]) -> list[Embeddings]:
    """Return the sessions' windows for each grain. One that is too short or sparse has none."""
    grains: list[list[Floats]] = [[] for _ in STEP_MS]
    for points in sessions:
        if len(points) and not are_positions(points):
            raise RefusedError("these are touches; the avatar detector needs positions, with z")
        for grain, windows in enumerate(grains):
            trails, _ = follow_session(points, grain)
            windows.append(even_out(trails.describe())[trails.looks["grain"] == grain])
    nothing = np.empty((0, len(FEATURES)), np.float32)
    return [
        Embeddings.of(
            np.concatenate([nothing, *parts]), np.array([len(p) for p in parts], np.int64)
        )
        for parts in grains
    ]


def embed_all(plays: Sequence[Play]) -> list[Embeddings]:
    """Like `embed`, but a sketch of this model keeps its embedding at its own grain."""
    if not any(isinstance(play, Sketch) for play in plays):
        return embed(map(points_of, plays))
    return [
        embed_plays(plays, MODEL, len(FEATURES), lambda some, g=grain: embed(some)[g], grain)  # type: ignore[misc]
        for grain in range(len(STEP_MS))
    ]


def embed_disguised(
    examples: Sequence[Points], plain: Sequence[Embeddings]
) -> list[list[Embeddings]]:
    """For each disguise, the windows at each grain. `plain` is `embed(examples)`."""
    paces = next((grain.windows[:, 0] for grain in plain if len(grain.windows)), None)
    if paces is None:
        return []
    return [embed(copies) for copies in disguise(examples, float(np.exp(np.median(paces))))]


def describe_whole(points: Points) -> Floats:
    """[FEATURES]: the mean window of a stretch of any length; NaN if it hardly moves."""
    trails, state = follow_session(points)
    filled, grain = int(state["filled"]), int(state["cadence"])
    if filled < LEAST_STEPS:
        return np.full(len(FEATURES), np.nan, np.float32)
    rows = np.roll(state["rows"], -filled if filled > KEPT else 0, axis=0)
    last = describe(rows[None], np.array([min(filled, KEPT)]), np.array([STEP_MS[grain]]))
    full = (trails.looks["filled"] >= WINDOW) & (trails.looks["grain"] == grain)
    return np.asarray(even_out(np.concatenate([trails.describe()[full], last])).mean(0))


def even_out(features: Floats) -> Floats:
    """Map features [..., FEATURES] to scales on which their spread depends little on their size."""
    shares = np.arcsin(np.sqrt(features[..., 1:].clip(0, 1)))
    return np.concatenate([np.log(features[..., :1]), shares], axis=-1)


def as_measured(windows: Floats) -> Floats:
    """Undo `even_out`."""
    return np.concatenate([np.exp(windows[..., :1]), np.sin(windows[..., 1:]) ** 2], axis=-1)
