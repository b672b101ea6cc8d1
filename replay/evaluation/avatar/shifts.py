"""Measure what each honest condition does to each feature, and write the detector's table of it.

A condition moves a feature further the more room it has: jitter spoils more straight lines in a
game that has many. So each shift is a line in the feature's own value, fitted across two simulated
games that differ widely. Run this module again after a change to `conditions.HONEST`.
"""

from collections.abc import Sequence

import numpy as np

from detector.avatar.features import PACE
from detector.avatar.honest import SHIFTS
from detector.avatar.windows import embed
from detector.core.embeddings import Embeddings
from detector.core.pooling import Floats
from detector.points import HUMAN
from replay.data import arena
from replay.evaluation.avatar import keyboard
from replay.evaluation.avatar.conditions import HONEST

_PLAYERS, _SECONDS, _SEED = 30, 400, 31
_TICKS_MS = (33, 50, 100)


def measure_shifts(players: int = _PLAYERS) -> Floats:
    """[resolutions, 2, conditions, D]: offsets and slopes, from so many players of each game."""
    rng, ticks = np.random.default_rng(_SEED), np.resize(_TICKS_MS, players).tolist()
    sessions = [keyboard.play(_SECONDS, rng, tick) for tick in ticks]
    sessions += [arena.play(HUMAN, _SECONDS, rng, tick) for tick in ticks]
    plain = embed(sessions)
    lines = [
        list(map(_fit_line, plain, embed(change(points, rng) for points in sessions)))
        for change in HONEST.values()
    ]
    return np.array(lines, np.float32).transpose(1, 2, 0, 3)


def _fit_line(plain: Embeddings, changed: Embeddings) -> Sequence[Floats]:
    """A condition that leaves no window at this resolution shifts nothing."""
    both = (plain.counts > 0) & (changed.counts > 0)
    before, after = (each.means(each.windows)[both] for each in (plain, changed))
    if not both.any():
        return [np.zeros(before.shape[1], np.float32)] * 2
    shifts, offsets = after - before, before - before.mean(0)
    slopes = ((offsets * shifts).mean(0) / (offsets.var(0) + 1e-4)).clip(-1, 0)
    slopes[PACE] = 0  # Its value depends on the game's units.
    return [shifts.mean(0) - slopes * before.mean(0), slopes]


if __name__ == "__main__":
    np.save(SHIFTS, np.ascontiguousarray(measure_shifts()))
