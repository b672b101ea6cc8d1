"""Honest play that looks most like a clicker: a person who taps one button again and again."""

from dataclasses import replace

import numpy as np

from detector.generation.strokes import Reals, Rng, Strokes, log_uniform, scatter, wander


def idle_tapping(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Taps on one button, with a still mouse or a finger, mostly in the person's own rhythm."""
    presses = strokes.presses
    if rng.random() < 0.75 and len(presses) >= 20:
        starts, holds = presses.starts, presses.durations
        room = np.diff(starts, append=np.inf) - rng.uniform(10, 25)
        holds = np.maximum(np.minimum(holds, room), 1) if rng.random() < 0.7 else holds + 1
    else:
        starts, holds = _simulated_rhythm(len(strokes), rng)
    taps = Strokes.sampled(starts, holds, holds.max() + 1)
    if rng.random() < 0.2:
        taps = replace(taps, xy=taps.ranks * rolls(len(taps), strokes.spread, rng)[taps.owners])
    return taps.moved(presses.xy[0] + _places(len(taps), strokes.spread, rng))


def rolls(count: int, spread: float, rng: Rng) -> np.ndarray:
    """A finger or a pen rolls a little during some taps, mostly one way."""
    sizes = (rng.random(count) < rng.uniform(0.1, 1)) * rng.lognormal(0, 0.8, count)
    return np.asarray(0.008 * spread * sizes * (scatter(rng, 1) + scatter(rng, count)))


def _simulated_rhythm(count: int, rng: Rng) -> tuple[Reals, Reals]:
    """Fast, even tapping. The tempo wanders, a late tap shortens the next gap, and some slip."""
    beat, variation = log_uniform(rng, 130, 500), rng.uniform(0.05, 0.16)
    tempo = np.exp(wander(count, rng.uniform(0.8, 0.97), rng).real * rng.uniform(0.05, 0.15))
    slips = (rng.random(count) < rng.uniform(0.01, 0.06)) * rng.lognormal(0.3, 1, count)
    intervals = beat * (tempo * rng.lognormal(0, variation, count) + slips)
    starts = np.cumsum(intervals) + 0.5 * variation * beat * rng.normal(size=count)
    holds = (
        min(0.45 * beat, rng.uniform(60, 120)) * tempo * rng.lognormal(0, 1.3 * variation, count)
    )
    return np.sort(starts), np.minimum(holds, 0.8 * intervals.min())


def _places(count: int, spread: float, rng: Rng) -> np.ndarray:
    style = rng.random()
    if style < 0.35:
        return np.zeros(count, complex)
    if style < 0.65:  # The mouse is nudged now and then, or moved to another button.
        nudges = rng.random(count) < log_uniform(rng, 0.01, 0.4)
        return np.cumsum(nudges * scatter(rng, count)) * spread * log_uniform(rng, 0.003, 0.3)
    misses = scatter(rng, count) + rng.uniform(0, 1.5) * wander(count, 0.9, rng)
    return np.asarray(misses * spread * log_uniform(rng, 0.01, 0.1))
