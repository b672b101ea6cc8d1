"""Tricks that alter what happens within a stroke: its path, or the speed along it.

Every trick takes `knobs`, which draws the same settings for each session of a family, and
`rng`, which differs between sessions.
"""

from dataclasses import replace

import numpy as np

from replay.data.strokes import Reals, Rng, Strokes, box, log_uniform, scatter


def _progress(strokes: Strokes) -> Reals:
    arc = strokes.arc
    return arc / np.maximum(arc[strokes.lasts], 1e-9)[strokes.owners]


def _in_chord(strokes: Strokes, shape: np.ndarray) -> Strokes:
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


def straight(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    return _in_chord(strokes, _progress(strokes))


def bezier(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    u, bow = _progress(strokes), log_uniform(knobs, 0.03, 0.6)
    first, second = (k / 3 + bow * scatter(rng, len(strokes))[strokes.owners] for k in (1, 2))
    return _in_chord(strokes, 3 * u * (1 - u) * ((1 - u) * first + u * second) + u**3)


def arc(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    sweep = knobs.uniform(0.8, 7) * rng.uniform(0.8, 1.2, len(strokes))[strokes.owners]
    heading = np.exp(2j * np.pi * rng.random(len(strokes))) * strokes.arc[strokes.lasts]
    curve = (np.exp(1j * sweep * _progress(strokes)) - 1) / sweep
    return replace(strokes, xy=curve * heading[strokes.owners]).moved(strokes.xy[strokes.firsts])


def corners(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    """Straight lines between a few waypoints of the path."""
    legs, u = knobs.integers(2, 5), _progress(strokes)
    leg = np.minimum(np.floor(u * legs), legs - 1)
    before, after = (strokes.at(u, strokes.owners, (leg + k) / legs) for k in (0, 1))
    return replace(strokes, xy=before + (u * legs - leg) * (after - before))


def smoothed(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    phase, reach = strokes.phase, knobs.uniform(0.15, 0.4)
    shifts = reach * np.sin(np.pi * phase) * np.linspace(-1, 1, 9)[:, None]
    around = [strokes.at(phase, strokes.owners, phase + shift) for shift in shifts]
    return replace(strokes, xy=np.mean(around, axis=0))


def noisy(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    noise = (box if knobs.random() < 0.5 else scatter)(rng, len(strokes.t))
    noise *= rng.random(len(noise)) < knobs.choice([1.0, 1.0, 0.3])
    return _disturbed(strokes, log_uniform(knobs, 0.25, 2) * noise)


def wavy(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    wave = np.sin(2 * np.pi * strokes.ranks / knobs.uniform(3, 12))
    side = np.exp(2j * np.pi * rng.random(len(strokes)))[strokes.owners]
    return _disturbed(strokes, log_uniform(knobs, 0.7, 3) * wave * side)


def coarse(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    grain = max(float(np.mean(strokes.arc[strokes.lasts] / strokes.counts)), 1e-6)
    grain *= knobs.uniform(0.8, 3)
    return replace(strokes, xy=np.round(strokes.xy / grain) * grain)


def windblown(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    """A random walk that is pulled to the target."""
    u, walk = strokes.phase, strokes.accumulate(scatter(rng, len(strokes.t)))
    bridge = (walk - u * walk[strokes.lasts][strokes.owners]) / strokes.counts[
        strokes.owners
    ] ** 0.5
    return _in_chord(strokes, u + log_uniform(knobs, 0.05, 0.4) * bridge)


def snapping(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    """Aim assistance: part of the way is covered in one frame."""
    jumped = strokes.phase > rng.uniform(0.2, 0.8, len(strokes))[strokes.owners]
    share = knobs.uniform(0.4, 0.9)
    return _paced(strokes, (1 - share) * _progress(strokes) + share * jumped)


def even(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    by_count = strokes.ranks / np.maximum(strokes.counts - 1, 1)[strokes.owners]
    return _paced(strokes, by_count if knobs.random() < 0.5 else strokes.phase)


def eased(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    u = strokes.phase
    curves = (u**2, 1 - (1 - u) ** 3, u * u * (3 - 2 * u), u**3 * (10 - 15 * u + 6 * u * u))
    return _paced(strokes, curves[knobs.integers(len(curves))])


def one_speed(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    """Every stroke at the same speed, so that its time follows from its length."""
    lengths = strokes.arc[strokes.lasts]
    total = strokes.durations.sum() * log_uniform(knobs, 0.4, 2.5)
    durations = np.minimum(lengths * total / max(lengths.sum(), 1e-9) + 1, 10_000)
    return _paced(strokes, strokes.phase).resampled(usual_period(strokes), durations)


def erratic(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    speeds = rng.lognormal(0, knobs.uniform(0.4, 1.2), len(strokes.t))
    return _at_speeds(strokes, speeds[np.arange(len(speeds)) // knobs.integers(1, 5)])


def stalling(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    stalls = rng.random(len(strokes.t)) < knobs.uniform(0.08, 0.3)
    delays = stalls * rng.uniform(2, knobs.uniform(3, 10), len(stalls)) * usual_period(strokes)
    return replace(strokes, t=strokes.t + strokes.accumulate(delays)).with_pauses(strokes.pauses)


def pulsing(strokes: Strokes, knobs: Rng, rng: Rng) -> Strokes:
    """Stop and go, to a beat."""
    cycle = knobs.uniform(4, 12) * usual_period(strokes)
    return _at_speeds(strokes, 1.05 + np.sin(2 * np.pi * strokes.t / cycle))
