"""Whole sessions as windows of features, at every resolution that their tick rate allows."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from detector.avatar.augmentation import augment
from detector.avatar.features import FEATURES, PACE, WINDOW, describe
from detector.avatar.resampling import KEPT, STEP_MS, follow_session
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.core.sketches import Play, embed_plays
from detector.errors import RefusedError
from detector.points import Points, are_positions

MODEL = "703a961bae72f4b5"
"""References and sessions carry this name. It must change if a feature's meaning does."""
LEAST_STEPS = 20


def embed(sessions: Iterable[Points]) -> list[Embeddings]:
    """The sessions' windows at each resolution. One that is too short or too sparse has none."""
    listed = list(sessions)
    return [_embed_at(resolution, listed) for resolution in range(len(STEP_MS))]


def _embed_at(resolution: int, sessions: Sequence[Points]) -> Embeddings:
    windows = [np.empty((0, len(FEATURES)), np.float32)]
    for points in sessions:
        if len(points) and not are_positions(points):
            raise RefusedError("these are touches; the avatar detector needs positions, with z")
        trails, _ = follow_session(points, resolution)
        windows.append(even_out(trails.describe())[trails.looks["resolution"] == resolution])
    counts = np.array([len(each) for each in windows[1:]], np.int64)
    return Embeddings.of(np.concatenate(windows), counts)


def embed_all(plays: Sequence[Play]) -> list[Embeddings]:
    """Like `embed`, but a sketch of this model keeps its embedding at its own resolution."""
    return [
        embed_plays(plays, MODEL, len(FEATURES), partial(_embed_at, resolution), resolution)
        for resolution in range(len(STEP_MS))
    ]


def embed_augmented(
    examples: Sequence[Points], plain: Sequence[Embeddings]
) -> list[list[Embeddings]]:
    """For each augmentation, the windows at each resolution. `plain` is `embed(examples)`."""
    paces = next((view.windows[:, PACE] for view in plain if len(view.windows)), None)
    if paces is None:
        return []
    return [embed(copies) for copies in augment(examples, float(np.exp(np.median(paces))))]


def describe_whole(points: Points) -> Floats:
    """[FEATURES]: the mean window of a stretch of any length; NaN if it hardly moves."""
    trails, state = follow_session(points)
    filled, resolution = int(state["filled"]), int(state["cadence"])
    if filled < LEAST_STEPS:
        return np.full(len(FEATURES), np.nan, np.float32)
    rows = np.roll(state["rows"], -filled if filled > KEPT else 0, axis=0)
    last = describe(rows[None], np.array([min(filled, KEPT)]), np.array([STEP_MS[resolution]]))
    full = (trails.looks["filled"] >= WINDOW) & (trails.looks["resolution"] == resolution)
    return np.asarray(even_out(np.concatenate([trails.describe()[full], last])).mean(0))


def even_out(features: Floats) -> Floats:
    """Map features [..., FEATURES] to scales on which their spread depends little on their size."""
    shares = np.arcsin(np.sqrt(features[..., 1:].clip(0, 1)))
    return np.concatenate([np.log(features[..., :1]), shares], axis=-1)


def as_measured(windows: Floats) -> Floats:
    """Undo `even_out`."""
    return np.concatenate([np.exp(windows[..., :1]), np.sin(windows[..., 1:]) ** 2], axis=-1)
