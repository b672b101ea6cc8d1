"""Tools that draw a path between two points, and try to make it look like a hand's."""

from dataclasses import replace
from math import comb

import numpy as np

from detector.generation.cheats.motion import in_chord
from detector.generation.strokes import Reals, Rng, Strokes, box, log_uniform, scatter


def _eased(strokes: Strokes, settings: Rng, rng: Rng) -> Reals:
    """[points]: the share of the way that is behind, by time or by the count of points."""
    by_count = strokes.ranks / np.maximum(strokes.counts - 1, 1)[strokes.owners]
    u = by_count if settings.random() < 0.5 else strokes.phase
    curves = np.stack(
        [
            *(u, 1 - (1 - u) ** 2, 1 - (1 - u) ** 2, 1 - (1 - u) ** 3, 1 - (1 - u) ** 5),
            *(np.sin(u * np.pi / 2), u * u * (3 - 2 * u), u**3 * (10 - 15 * u + 6 * u * u)),
        ]
    )
    one, each = settings.integers(len(curves)), rng.integers(len(curves), size=len(strokes))
    return np.asarray(
        curves[each[strokes.owners] if settings.random() < 0.2 else one, np.arange(len(u))]
    )


def _shaken(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Add a pixel or two of noise between each stroke's ends, on one axis or on both."""
    noise: np.ndarray = (box if settings.random() < 0.4 else scatter)(rng, len(strokes.t))
    noise = 1j * (noise.imag + 1) if settings.random() < 0.35 else noise
    noise *= rng.random(len(noise)) < settings.choice([0.0, 0.2, 0.5, 0.5, 1.0])
    noise[strokes.firsts] = noise[strokes.lasts] = 0
    return replace(
        strokes, xy=strokes.xy + log_uniform(settings, 0.002, 0.012) * strokes.spread * noise
    )


def _on_either_clock(strokes: Strokes, settings: Rng) -> Strokes:
    """On the person's own clock, or at a steady rate with no rests."""
    period = min(strokes.period, 50.0)
    return strokes if settings.random() < 0.65 else strokes.resampled(period)


def _only_moves(original: Strokes, redrawn: Strokes) -> Strokes:
    """Where the pointer also hovers, a tool draws the way to each click and leaves the click."""
    pressed = original.contacts["pressed"]
    clicks = pressed & (original.lengths < 0.05 * original.spread)
    drawn = replace(redrawn, starts=original.starts).take(np.flatnonzero(~clicks))
    return Strokes.merge([original.take(np.flatnonzero(clicks)), drawn])


def curved(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A Bezier curve through random knots, with easing and noise."""
    paths = _on_either_clock(strokes, settings)
    u, degree = _eased(paths, settings, rng), int(settings.choice([2, 3, 3, 3, 4, 5]))
    start, end = paths.origins, paths.xy[paths.lasts]
    in_box, stray = settings.random() < 0.5, log_uniform(settings, 0.05, 0.5)
    xy = (1 - u) ** degree * start[paths.owners] + u**degree * end[paths.owners]
    for k in range(1, degree):
        chord, shares = end - start, (box(rng, len(paths)) + 1 + 1j) / 2
        if in_box:
            knot: np.ndarray = shares.real * chord.real + 1j * shares.imag * chord.imag
            knot += stray * paths.spread * box(rng, len(paths))
        else:
            knot = chord * (k / degree + stray * scatter(rng, len(paths)))
        xy += comb(degree, k) * u**k * (1 - u) ** (degree - k) * (start + knot)[paths.owners]
    return _only_moves(strokes, _shaken(replace(paths, xy=xy), settings, rng))


def windblown(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A point with momentum that the target pulls and a random wind pushes, at a capped speed."""
    paths = _on_either_clock(strokes, settings)
    pull, gust = settings.uniform(0.3, 1), settings.uniform(0.1, 0.7)
    place, velocity, wind = np.zeros((3, len(paths)), complex)
    stride, shape = 1.3 / np.maximum(paths.counts - 1, 1), np.zeros(len(paths.t), complex)
    for rank in range(1, min(paths.counts.max(), 400)):
        left = 1 - place
        far = abs(left) > stride
        wind = 0.6 * wind + far * gust * stride * box(rng, len(paths))
        velocity = velocity + wind + pull * stride * left / (abs(left) + 1e-9)
        cap = np.minimum(stride, 0.6 * abs(left))
        slowed = cap * rng.uniform(0.5, 1, len(paths)) / (abs(velocity) + 1e-9)
        velocity = np.where(abs(velocity) > cap, velocity * slowed, velocity)
        place, going = place + velocity, np.flatnonzero(paths.counts > rank)
        shape[paths.firsts[going] + rank] = place[going]
    shape[paths.ranks >= 400] = shape[paths.lasts] = 1
    return _only_moves(strokes, in_chord(paths, shape))


def overshooting(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A bowed line that wanders a little, passes its target and comes back."""
    paths = _on_either_clock(strokes, settings)
    u, count = _eased(paths, settings, rng), len(paths)
    past = settings.choice([0, 0.05, 0.15]) * (1 + 0.5 * scatter(rng, count))[paths.owners]
    bow = log_uniform(settings, 0.02, 0.3) * scatter(rng, count)[paths.owners] * np.sin(np.pi * u)
    walk = paths.accumulate(scatter(rng, len(u))) / np.sqrt(paths.counts)[paths.owners]
    wander = settings.choice([0, 0.01, 0.05, 0.2]) * (walk - u * walk[paths.lasts][paths.owners])
    shape = np.minimum(u / 0.85, 1) + past * np.minimum(u / 0.85, (1 - u) / 0.15) + bow + wander
    shape = np.where(past == 0, u + bow + wander, shape)
    return _only_moves(strokes, _shaken(in_chord(paths, shape), settings, rng))
