"""Honest play that looks most like a tool's: a person who does one thing again and again."""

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


def grinding(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Goes through one round of steps by hand, as in a menu or a password, with a few slips.

    Each of the person's strokes and pauses is used once, at a step that it suits.
    """
    count, length = len(strokes), int(log_uniform(settings, 2, 25))
    slips = (rng.random(count) < settings.choice([0, 0.02, 0.1])) * rng.choice([-1, 1], count)
    models = rng.integers(count, size=length)[np.cumsum(1 + slips) % length]

    def suited(values: Reals) -> np.ndarray:
        ranks = np.argsort(order := np.argsort(values, kind="stable"))
        wanted = ranks[models] + count * settings.uniform(0.08, 0.4) * rng.normal(size=count)
        return np.asarray(order[np.argsort(np.argsort(wanted))])

    pauses, usual = abs(strokes.pauses) + 1, np.median(abs(strokes.pauses)) + 1
    pauses = usual * (pauses[suited(pauses)] / usual) ** settings.uniform(0.55, 1)
    played = strokes.take(suited(strokes.lengths + 1e-6 * strokes.durations))
    turns = np.angle(strokes.chords[models]) - np.angle(played.chords) + rng.normal(0, 0.1, count)
    turns *= played.lengths > 0.05 * strokes.spread
    played = played.shaped(played.offsets * np.exp(1j * turns)[played.owners]).with_pauses(pauses)
    misses = scatter(rng, count) + rng.random() * wander(count, 0.9, rng)
    places = strokes.origins[models] + log_uniform(settings, 0.015, 0.15) * strokes.spread * misses
    return played.moved(places - played.origins)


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
