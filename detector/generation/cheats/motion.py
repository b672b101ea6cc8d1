"""Tricks that alter what happens within a stroke: its path, or the speed along it."""

from dataclasses import replace

import numpy as np

from detector.generation.strokes import Reals, Rng, Strokes, box, log_uniform, scatter


def in_chord(strokes: Strokes, shape: np.ndarray) -> Strokes:
    """Redraw each stroke as `shape` [points], in which its start is 0 and its end is 1."""
    return strokes.shaped(shape * strokes.chords[strokes.owners])


def _disturbed(strokes: Strokes, noise: np.ndarray) -> Strokes:
    """Add noise [points], in units of each stroke's mean step."""
    step = strokes.lengths / strokes.counts
    return replace(strokes, xy=strokes.xy + noise * step[strokes.owners])


def paced(strokes: Strokes, wanted: Reals) -> Strokes:
    return replace(strokes, xy=strokes.at(strokes.progress, strokes.owners, wanted))


def _at_speeds(strokes: Strokes, speeds: Reals) -> Strokes:
    covered = strokes.accumulate(speeds * np.diff(strokes.t, prepend=0))
    return paced(strokes, covered / np.maximum(covered[strokes.lasts], 1e-9)[strokes.owners])


def straight(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    return in_chord(strokes, strokes.progress)


def bezier(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    u, bow = strokes.progress, log_uniform(settings, 0.03, 0.6)
    first, second = (k / 3 + bow * scatter(rng, len(strokes))[strokes.owners] for k in (1, 2))
    return in_chord(strokes, 3 * u * (1 - u) * ((1 - u) * first + u * second) + u**3)


def arc(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    sweep = settings.uniform(0.8, 7) * rng.uniform(0.8, 1.2, len(strokes))[strokes.owners]
    heading = np.exp(2j * np.pi * rng.random(len(strokes))) * strokes.lengths
    curve = (np.exp(1j * sweep * strokes.progress) - 1) / sweep
    return replace(strokes, xy=curve * heading[strokes.owners]).moved(strokes.origins)


def corners(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Straight lines between a few waypoints of the path."""
    legs, u = settings.integers(2, 5), strokes.progress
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
    return paced(strokes, (1 - share) * strokes.progress + share * jumped)


def even(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    by_count = strokes.ranks / np.maximum(strokes.counts - 1, 1)[strokes.owners]
    return paced(strokes, by_count if settings.random() < 0.5 else strokes.phase)


def eased(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    u = strokes.phase
    curves = (u**2, 1 - (1 - u) ** 3, u * u * (3 - 2 * u), u**3 * (10 - 15 * u + 6 * u * u))
    return paced(strokes, curves[settings.integers(len(curves))])


def one_speed(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Every stroke at the same speed, so that its time follows from its length."""
    lengths = strokes.lengths
    total = strokes.durations.sum() * log_uniform(settings, 0.4, 2.5)
    durations = np.minimum(lengths * total / max(lengths.sum(), 1e-9) + 1, 10_000)
    return paced(strokes, strokes.phase).resampled(strokes.period, durations)


def erratic(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    speeds = rng.lognormal(0, settings.uniform(0.4, 1.2), len(strokes.t))
    return _at_speeds(strokes, speeds[np.arange(len(speeds)) // settings.integers(1, 5)])


def pulsing(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Stop and go, to a beat."""
    cycle = settings.uniform(4, 12) * strokes.period
    return _at_speeds(strokes, 1.05 + np.sin(2 * np.pi * strokes.t / cycle))


def _speeds(strokes: Strokes) -> Reals:
    """[points]: the speed on the way to each, over its stroke's mean speed."""
    speeds = abs(strokes.steps) / np.maximum(np.diff(strokes.t, prepend=0), 2)
    means = np.add.reduceat(speeds, strokes.firsts) / strokes.counts
    return np.asarray(speeds / (means[strokes.owners] + 1e-12))


def profiled(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A formula gives the speed: a hump that peaks early or late, or a ramp at either end."""
    stray, u = settings.choice([0, 0.1, 0.3]), strokes.phase.clip(0.02, 0.98)
    rise, fall = (
        (settings.uniform(0, 3) * rng.lognormal(0, stray, len(strokes)))[strokes.owners]
        for _ in range(2)
    )
    ramps = np.minimum(np.minimum(6 * u / (rise + 0.01), 6 * (1 - u) / (fall + 0.01)), 1)
    speeds = u**rise * (1 - u) ** fall if settings.random() < 0.7 else ramps
    noise = rng.lognormal(0, settings.choice([0, 0, 0.1, 0.3]), len(u))
    return _at_speeds(strokes, speeds * noise)


def scrambled(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The hand's own speeds, backwards or in any order."""
    order = -strokes.phase if settings.random() < 0.4 else rng.random(len(strokes.t))
    return _at_speeds(strokes, _speeds(strokes)[np.lexsort((order, strokes.owners))])


def governed(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The hand's own speeds, flattened, capped or rounded to a few gears."""
    speeds, amount = _speeds(strokes), settings.uniform(0.1, 0.5)
    ways = (speeds**amount, np.minimum(speeds, 2 * amount), np.ceil(speeds / (2.5 * amount)))
    return _at_speeds(strokes, ways[settings.integers(len(ways))])


def unbent(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The path's bends are nearly taken out, or made far larger."""
    headings = np.exp(1j * np.angle(strokes.chords))[strokes.owners]
    own, low = strokes.offsets / headings, settings.random() < 0.75
    factor = settings.uniform(0, 0.2) if low else settings.uniform(3, 6)
    return strokes.shaped(headings * (own.real + 1j * factor * own.imag))


def swaying(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A line with a few random sine modes, or a random walk that is pinned to its ends."""
    u, size = strokes.progress, log_uniform(settings, 0.02, 0.3)
    if settings.random() < 0.35:
        walk = strokes.accumulate(scatter(rng, len(u))) / np.sqrt(strokes.counts)[strokes.owners]
        return in_chord(strokes, u + size * (walk - u * walk[strokes.lasts][strokes.owners]))
    decay, modes = settings.uniform(0, 2), range(1, settings.integers(2, 7))
    sizes = (rng.normal(0, size / k**decay, len(strokes))[strokes.owners] for k in modes)
    return in_chord(
        strokes, u + 1j * sum(a * np.sin((k + 1) * np.pi * u) for k, a in enumerate(sizes))
    )


def splined(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A Catmull-Rom spline through a few points of the path, which may be moved a little."""
    legs = int(settings.integers(2, 6))
    u = strokes.phase if settings.random() < 0.5 else strokes.progress
    owners, shares = np.arange(len(strokes))[:, None], np.arange(-1, legs + 2) / legs
    knots = strokes.at(u, owners, shares).astype(complex)
    stray = settings.choice([0, 0, 0.03, 0.1]) * strokes.lengths[:, None]
    knots[:, 2:-2] += stray * scatter(rng, len(strokes) * (legs - 1)).reshape(len(strokes), -1)
    leg = np.minimum((u * legs).astype(np.int64), legs - 1)
    s, (a, b, c, d) = u * legs - leg, (knots[strokes.owners, leg + k] for k in range(4))
    cubic = (c - a) + s * (2 * a - 5 * b + 4 * c - d + s * (3 * (b - c) + d - a))
    return replace(strokes, xy=b + s * cubic / 2)


def steered(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Every step goes one of a few ways."""
    steps, angle = strokes.steps, 2 * np.pi / settings.choice([4, 6, 8, 8, 12, 16])
    held = np.exp(1j * angle * np.round(np.angle(steps) / angle)) * abs(steps)
    return strokes.shaped(strokes.accumulate(held))


def _borrowed(strokes: Strokes, models: np.ndarray, u: Reals) -> np.ndarray:
    """[points]: the course of each stroke's model, turned and stretched to begin at 0, end at 1."""
    places = strokes.at(u, models[strokes.owners], u)
    chords = strokes.chords[models] + 1e-9
    return np.asarray((places - strokes.origins[models][strokes.owners]) / chords[strokes.owners])


def _models(strokes: Strokes) -> np.ndarray:
    """The strokes that get somewhere, and have the points to lend another their shape."""
    fit = (strokes.counts >= 5) & (abs(strokes.chords) > 0.3 * strokes.lengths)
    return np.flatnonzero(fit) if fit.any() else np.argsort(-abs(strokes.chords))[:1]


def bent(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A library of real strokes, each turned and stretched to go where the next must go."""
    library = rng.choice(_models(strokes), int(log_uniform(settings, 2, 30)))
    models = rng.choice(library, len(strokes))
    if settings.random() < 0.8:  # A copy is laid over the stroke by time, by length or by points.
        ranks = strokes.ranks / np.maximum(strokes.counts - 1, 1)[strokes.owners]
        u = (strokes.phase, strokes.progress, ranks)[settings.integers(3)]
        return in_chord(strokes, _borrowed(strokes, models, u))
    copies = strokes.take(models).with_pauses(strokes.pauses)
    turns = strokes.chords / (copies.chords + 1e-9)
    return replace(copies, xy=copies.offsets * turns[copies.owners]).moved(strokes.origins)


def blended(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Each stroke is the mean of several real ones, as a model that was fitted to them draws it."""
    pool, count = _models(strokes), settings.integers(2, 6)
    shapes = [
        _borrowed(strokes, rng.choice(pool, len(strokes)), strokes.phase) for _ in range(count)
    ]
    return in_chord(strokes, np.mean(shapes, axis=0))


def synthesised(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A model of the arm: each stroke is the sum of a few overlapping, log-normal pushes."""
    u, width, shape = strokes.phase, settings.uniform(0.15, 0.5), np.zeros(len(strokes.t), complex)
    pushes, stray = settings.integers(1, 5), settings.uniform(0.1, 0.6)
    for k in range(pushes):
        peak = ((k + rng.uniform(0.6, 1.2, len(strokes))) / (pushes + 1))[strokes.owners]
        done = 1 / (1 + (peak / (u + 1e-6)) ** (1.7 / width))
        way = np.exp(stray * scatter(rng, len(strokes)))[strokes.owners] * 0.6**k
        shape += (
            way * done * np.exp(1j * stray * rng.normal(size=len(strokes))[strokes.owners] * done)
        )
    return in_chord(strokes, shape / (shape[strokes.lasts] + 1e-9)[strokes.owners])


def homing(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Aim assistance: a controller takes over part of the way, and closes on the target."""
    begins, rate = settings.uniform(0, 0.5), settings.uniform(3, 10)
    taken = strokes.at(strokes.phase, strokes.owners, np.full(len(strokes.t), begins))
    ends, u = strokes.xy[strokes.lasts][strokes.owners], (strokes.phase - begins) / (1 - begins)
    left = (np.exp(-rate * u.clip(0)) - np.exp(-rate)) / (1 - np.exp(-rate))
    return replace(strokes, xy=np.where(u > 0, ends + (taken - ends) * left, strokes.xy))
