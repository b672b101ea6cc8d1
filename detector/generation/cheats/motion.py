"""Tricks that alter what happens within a stroke: its path, or the speed along it.

Every trick takes `settings`, which draws the same settings for each session of a family, and
`rng`, which differs between sessions.
"""

from dataclasses import replace

import numpy as np

from detector.generation.strokes import Reals, Rng, Strokes, box, log_uniform, scatter


def _progress(strokes: Strokes) -> Reals:
    arc = strokes.arc
    return arc / np.maximum(arc[strokes.lasts], 1e-9)[strokes.owners]


def in_chord(strokes: Strokes, shape: np.ndarray) -> Strokes:
    """Redraw each stroke as `shape` [points], in which its start is 0 and its end is 1."""
    start, end = strokes.xy[strokes.firsts], strokes.xy[strokes.lasts]
    return replace(strokes, xy=start[strokes.owners] + shape * (end - start)[strokes.owners])


def _disturbed(strokes: Strokes, noise: np.ndarray) -> Strokes:
    """Add noise [points], in units of each stroke's mean step."""
    step = strokes.arc[strokes.lasts] / strokes.counts
    return replace(strokes, xy=strokes.xy + noise * step[strokes.owners])


def _paced(strokes: Strokes, wanted: Reals) -> Strokes:
    return replace(strokes, xy=strokes.at(_progress(strokes), strokes.owners, wanted))


def _at_speeds(strokes: Strokes, speeds: Reals) -> Strokes:
    covered = strokes.accumulate(speeds * np.diff(strokes.t, prepend=0))
    return _paced(strokes, covered / np.maximum(covered[strokes.lasts], 1e-9)[strokes.owners])


def usual_period(strokes: Strokes) -> float:
    steps = np.diff(strokes.t)
    return max(float(np.median(steps[steps > 0])), 2.0) if (steps > 0).any() else 16.0


def straight(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    return in_chord(strokes, _progress(strokes))


def bezier(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    u, bow = _progress(strokes), log_uniform(settings, 0.03, 0.6)
    first, second = (k / 3 + bow * scatter(rng, len(strokes))[strokes.owners] for k in (1, 2))
    return in_chord(strokes, 3 * u * (1 - u) * ((1 - u) * first + u * second) + u**3)


def arc(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    sweep = settings.uniform(0.8, 7) * rng.uniform(0.8, 1.2, len(strokes))[strokes.owners]
    heading = np.exp(2j * np.pi * rng.random(len(strokes))) * strokes.arc[strokes.lasts]
    curve = (np.exp(1j * sweep * _progress(strokes)) - 1) / sweep
    return replace(strokes, xy=curve * heading[strokes.owners]).moved(strokes.xy[strokes.firsts])


def corners(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Straight lines between a few waypoints of the path."""
    legs, u = settings.integers(2, 5), _progress(strokes)
    leg = np.minimum(np.floor(u * legs), legs - 1)
    before, after = (strokes.at(u, strokes.owners, (leg + k) / legs) for k in (0, 1))
    return replace(strokes, xy=before + (u * legs - leg) * (after - before))


def noisy(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    noise = (box if settings.random() < 0.5 else scatter)(rng, len(strokes.t))
    noise *= rng.random(len(noise)) < settings.choice([1.0, 1.0, 0.3])
    return _disturbed(strokes, log_uniform(settings, 0.25, 2) * noise)


def wavy(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    wave = np.sin(2 * np.pi * strokes.ranks / settings.uniform(3, 12))
    side = np.exp(2j * np.pi * rng.random(len(strokes)))[strokes.owners]
    return _disturbed(strokes, log_uniform(settings, 0.7, 3) * wave * side)


def snapping(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Aim assistance: part of the way is covered in one frame."""
    jumped = strokes.phase > rng.uniform(0.2, 0.8, len(strokes))[strokes.owners]
    share = settings.uniform(0.4, 0.9)
    return _paced(strokes, (1 - share) * _progress(strokes) + share * jumped)


def even(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    by_count = strokes.ranks / np.maximum(strokes.counts - 1, 1)[strokes.owners]
    return _paced(strokes, by_count if settings.random() < 0.5 else strokes.phase)


def eased(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    u = strokes.phase
    curves = (u**2, 1 - (1 - u) ** 3, u * u * (3 - 2 * u), u**3 * (10 - 15 * u + 6 * u * u))
    return _paced(strokes, curves[settings.integers(len(curves))])


def one_speed(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Every stroke at the same speed, so that its time follows from its length."""
    lengths = strokes.arc[strokes.lasts]
    total = strokes.durations.sum() * log_uniform(settings, 0.4, 2.5)
    durations = np.minimum(lengths * total / max(lengths.sum(), 1e-9) + 1, 10_000)
    return _paced(strokes, strokes.phase).resampled(usual_period(strokes), durations)


def erratic(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    speeds = rng.lognormal(0, settings.uniform(0.4, 1.2), len(strokes.t))
    return _at_speeds(strokes, speeds[np.arange(len(speeds)) // settings.integers(1, 5)])


def pulsing(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Stop and go, to a beat."""
    cycle = settings.uniform(4, 12) * usual_period(strokes)
    return _at_speeds(strokes, 1.05 + np.sin(2 * np.pi * strokes.t / cycle))
