"""A game's human movement: what heads are fitted against, and what thresholds are set on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.avatar.discriminant import Cloud
from detector.avatar.resampling import STEP_MS
from detector.avatar.windows import embed
from detector.core import serialisation
from detector.core.embeddings import Embedded
from detector.core.pooling import Floats, Integers
from detector.errors import FormatError, RefusedError
from detector.points import Points, Recording

LEAST_SESSIONS = 3
MOST_SESSIONS, MOST_WINDOWS = 3000, 12_000
"""A larger reference is sampled down to this at each grain, which keeps it under 3 MiB."""
FOLDS = 8
_KIND = "avatar reference"


@dataclass(frozen=True)
class Humans:
    """The reference at one grain."""

    sessions: Embedded
    players: int
    cloud: Cloud
    folds: tuple[tuple[Integers, Cloud], ...]
    """Some players' windows, and the cloud of the other players: how strangers will look."""
    usual: Floats
    """[3, D]: the 5th, 50th and 95th percentile of each feature."""

    @classmethod
    def of(cls, sessions: Embedded, players: Integers) -> Self:
        windows, owners = sessions.windows, players[sessions.owners]
        groups = owners if len(np.unique(owners)) >= LEAST_SESSIONS else sessions.owners
        folds = np.unique(groups, return_inverse=True)[1] % FOLDS
        held = [folds == fold for fold in np.unique(folds)]
        return cls(
            sessions,
            len(np.unique(players)),
            Cloud.of(windows, owners),
            tuple((np.flatnonzero(rows), Cloud.of(windows[~rows], owners[~rows])) for rows in held),
            np.quantile(windows, [0.05, 0.5, 0.95], axis=0).astype(np.float32),
        )


@dataclass(frozen=True)
class Reference:
    grains: dict[int, Humans]
    """Those grains at which there are enough sessions."""
    sessions: int
    players: int


def encode_reference(humans: Iterable[Recording], model: str) -> bytes:
    names: list[str] = []

    def sessions() -> Iterator[Points]:
        for recording in humans:
            names.append(recording.player or recording.session)
            yield recording.points

    grains = embed(sessions())
    most = max(np.count_nonzero(grain.counts) for grain in grains)
    if most < LEAST_SESSIONS:
        raise RefusedError(
            f"a reference needs at least {LEAST_SESSIONS} human sessions with 20 s of movement"
            f" or more (longer under 5 positions a second), found {most}"
        )
    judged = np.flatnonzero(sum(grain.counts for grain in grains))
    chosen = np.sort(np.random.default_rng(0).permutation(judged)[:MOST_SESSIONS])
    arrays = {"players": np.unique(np.array(names)[chosen], return_inverse=True)[1]}
    for number, grain in enumerate(grains):
        kept = grain.select(chosen).within(MOST_WINDOWS)
        arrays[f"windows.{number}"] = kept.windows.astype(np.float16)
        arrays[f"counts.{number}"] = kept.counts
    return serialisation.pack(_KIND, arrays, {"model": model})


def open_reference(encoded: bytes, model: str) -> Reference:
    arrays, notes = serialisation.unpack(_KIND, encoded)
    if notes["model"] != model:
        raise FormatError(
            f"the reference was encoded by model {notes['model']}, not by {model};"
            " publish it again with this model"
        )
    players, grains = arrays["players"], {}
    for grain in range(len(STEP_MS)):
        sessions = Embedded(
            arrays[f"windows.{grain}"].astype(np.float32), arrays[f"counts.{grain}"]
        )
        if len(judged := np.flatnonzero(sessions.counts)) >= LEAST_SESSIONS:
            grains[grain] = Humans.of(sessions.select(judged), players[judged])
    return Reference(grains, len(players), len(np.unique(players)))
