"""Tricks that alter what happens between strokes: timing, landing and repetition."""

from dataclasses import replace

import numpy as np

from detector.generation.strokes import Indices, Reals, Rng, Strokes, box, log_uniform, scatter


def _timer(usual: float, count: int, settings: Rng, rng: Rng) -> Reals:
    """A time near the usual one, with a tool's kind and amount of jitter."""
    planned = usual * log_uniform(settings, 0.4, 1.8) * rng.lognormal(0, 0.1)
    jitter = log_uniform(settings, 0.004, 0.15)
    noise = rng.uniform(-1, 1, count) if settings.random() < 0.5 else rng.normal(0, 0.6, count)
    return np.maximum(planned * (1 + jitter * noise), 1.0)


def usual_pause(strokes: Strokes) -> float:
    return float(np.clip(np.median(np.abs(strokes.pauses)), 40, 3000))


def _jittered(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    amount = (settings.random() < 0.75) * log_uniform(settings, 0.002, 0.04) * strokes.spread
    return strokes.moved(amount * (box if settings.random() < 0.5 else scatter)(rng, len(strokes)))


def landed(strokes: Strokes, places: np.ndarray) -> Strokes:
    return strokes.moved(places - strokes.origins)


def _replayed(strokes: Strokes, order: Indices, settings: Rng, rng: Rng) -> Strokes:
    """Play these strokes, with their own pauses or with fresh ones."""
    pauses = strokes.pauses[order] if settings.random() < 0.7 else strokes.pauses
    pauses = pauses * rng.lognormal(0, log_uniform(settings, 0.002, 0.2), len(order))
    return _jittered(strokes.take(order).with_pauses(pauses), settings, rng)


def _loop_length(strokes: Strokes, settings: Rng, rng: Rng) -> int:
    return int(np.clip(log_uniform(settings, 2, 16) * rng.uniform(0.7, 1.4), 2, len(strokes)))


def fixed_pause(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    return strokes.with_pauses(_timer(usual_pause(strokes), len(strokes), settings, rng))


def fixed_interval(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    longest = float(np.quantile(strokes.durations, 0.9))
    intervals = longest + _timer(usual_pause(strokes), len(strokes), settings, rng)
    return strokes.with_pauses(np.maximum(intervals - strokes.durations, 10))


def hurried(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    longest = min(log_uniform(settings, 5, 80), 0.3 * usual_pause(strokes))
    return strokes.with_pauses(rng.uniform(1, 1 + longest, len(strokes)))


def bursts(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    usual, last = usual_pause(strokes), np.arange(len(strokes)) % settings.integers(3, 8) == 0
    quick = _timer(usual / 4, len(strokes), settings, rng)
    return strokes.with_pauses(quick + last * usual * rng.uniform(2, 6, len(strokes)))


def targets(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Each stroke begins on the nearest of a few spots."""
    starts = strokes.origins
    spots = rng.choice(starts, settings.integers(3, 9))
    places = spots[abs(starts[:, None] - spots).argmin(1)]
    return landed(
        strokes, places + settings.choice([0, 0.004]) * strokes.spread * box(rng, len(places))
    )


def sweeping(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    row, column = np.divmod(np.arange(len(strokes)), settings.integers(3, 10))
    grid = 0.4 * strokes.spread * (column + 1j * (row % settings.integers(3, 10)))
    return _jittered(landed(strokes, strokes.xy[0] + grid), settings, rng)


def loop(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    order = np.arange(len(strokes)) % _loop_length(strokes, settings, rng)
    return _replayed(strokes, order, settings, rng)


def library(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A few recorded strokes, in random order."""
    order = rng.integers(_loop_length(strokes, settings, rng), size=len(strokes))
    return _replayed(strokes, order, settings, rng)


def one_shape(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """One stroke's shape, turned and scaled, wherever the person's strokes began."""
    model = np.argsort(strokes.counts)[int(0.7 * len(strokes))]
    copies = strokes.take(np.full(len(strokes), model)).with_pauses(strokes.pauses)
    turns = np.exp(log_uniform(settings, 0.02, 0.6) * scatter(rng, len(strokes)))
    return landed(replace(copies, xy=copies.xy * turns[copies.owners]), strokes.origins)


def drifting_loop(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A loop that is played somewhere else each time."""
    rounds, order = np.divmod(np.arange(len(strokes)), _loop_length(strokes, settings, rng))
    shifts = settings.uniform(0.1, 0.5) * strokes.spread * scatter(rng, len(strokes))
    return _replayed(strokes, order, settings, rng).moved(shifts[rounds])


def stuttering(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Each of the hand's strokes is sent several times, as by a turbo button."""
    times = settings.integers(2, 6)
    order = np.arange(len(strokes)) // times
    again = np.arange(len(strokes)) % times < times - 1
    quick = _timer(
        min(usual_pause(strokes), log_uniform(settings, 30, 300)), len(order), settings, rng
    )
    copies = strokes.take(order).with_pauses(np.where(again, quick, strokes.pauses[order]))
    return _jittered(copies, settings, rng)


def reordered(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Real strokes are drawn at random, so that none leads on from the one before."""
    order = rng.choice(len(strokes), len(strokes), replace=settings.random() < 0.5)
    return _replayed(strokes, order, settings, rng)


def orbiting(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Strokes land along a circle, a line or a Lissajous figure."""
    turns = settings.uniform(0.1, 2.5) * np.arange(len(strokes))
    figure = np.cos(turns) + 1j * np.sin(
        turns * settings.choice([1, 1, 0, settings.uniform(0.3, 2)])
    )
    size = log_uniform(settings, 0.03, 1) * strokes.spread
    return _jittered(landed(strokes, strokes.xy[0] + size * figure), settings, rng)
