"""Tools that tap, and try to look human by drawing their times and places at random.

Each takes over a real session: it plays at about that person's pace, on that person's buttons.
"""

from dataclasses import replace

import numpy as np

from detector.generation.strokes import Reals, Rng, Strokes, box, log_uniform, scatter, wander


def _noise(count: int, settings: Rng, rng: Rng) -> Reals:
    """Draws from a flat, a bell or a triangular curve, nearly all between -1 and 1."""
    curve = settings.choice(4, p=[0.5, 0.25, 0.15, 0.1])
    if curve == 0:
        return rng.uniform(-1, 1, count)
    if curve == 3:
        return rng.triangular(-1, 0, 1, count)
    return rng.normal(0, 0.5, count).clip(*((-1, 1) if curve == 2 else (-3, 3)))


def _reach(settings: Rng) -> float:
    """How far a tool's times stray, as a share of the usual one."""
    kind = settings.choice(3, p=[0.15, 0.25, 0.6])
    return (0.0, log_uniform(settings, 0.01, 0.2), settings.uniform(0.2, 0.9))[kind]


def _times(planned: float | Reals, count: int, settings: Rng, rng: Rng) -> Reals:
    """Randomised times, and the little that a sleeping thread oversleeps."""
    times = planned * (1 + _reach(settings) * _noise(count, settings, rng))
    late = rng.exponential(settings.choice([0.0, 0.5, 2.0]), count)
    return np.asarray(np.maximum(times, 0.05 * planned) + late)


def _pace(strokes: Strokes, settings: Rng, rng: Rng) -> float:
    """The person's own time between presses, or one that the tool's user typed in."""
    own = float(np.clip(np.median(np.diff(strokes.presses.starts)), 80, 3000))
    own *= log_uniform(settings, 0.5, 1.5)
    typed_in = log_uniform(settings, 40, 2500) * rng.lognormal(0, settings.choice([0, 0.1, 0.4]))
    return own if settings.random() < 0.5 else float(typed_in)


def _with_breaks(delays: Reals, settings: Rng, rng: Rng) -> Reals:
    breaks = rng.random(len(delays)) < settings.choice([0, 0, 0, 0.01, 0.03, 0.08])
    lengths = rng.uniform(0.3, 1, len(delays)) * log_uniform(settings, 1e3, 2e4)
    return np.asarray(delays + breaks * lengths)


def _holds(count: int, settings: Rng, rng: Rng) -> Reals:
    plain = settings.choice([1.0, 5.0, 10.0, 50.0, 100.0])
    return _times(
        plain if settings.random() < 0.3 else log_uniform(settings, 25, 160), count, settings, rng
    )


def _misses(strokes: Strokes, count: int, settings: Rng, rng: Rng) -> np.ndarray:
    """Where taps land around their target: on it, in a box, in a disc, on a bell or adrift."""
    turn = np.exp(2j * np.pi * rng.random(count))
    stretch = settings.choice([1, 1, log_uniform(settings, 0.3, 3)])
    boxed = box(rng, count)
    shapes = (
        *(np.zeros(count), boxed.real * stretch + 1j * boxed.imag, boxed),
        *(np.sqrt(rng.random(count)) * turn, rng.random(count) * turn),
        *(0.5 * scatter(rng, count), 0.5 * scatter(rng, count)),
        0.3 * wander(count, 1 - log_uniform(settings, 0.01, 0.3), rng),
    )
    shape = shapes[settings.integers(len(shapes))]
    return np.asarray(log_uniform(settings, 0.01, 0.25) * strokes.spread * shape)


def _taps(strokes: Strokes, places: np.ndarray, delays: Reals, settings: Rng, rng: Rng) -> Strokes:
    """Taps that wait `delays` after each release or press. Some tools slide by a pixel or two."""
    count = len(places)
    holds = _holds(count, settings, rng)
    intervals = holds + delays if settings.random() < 0.6 else np.maximum(delays, holds + 5)
    slides = settings.choice(3, p=[0.65, 0.2, 0.15])
    period = (1e5, 0.6 * float(np.median(holds)) + 1, max(strokes.period % 40, 8))[slides]
    taps = Strokes.sampled(np.cumsum(intervals) - intervals, holds, period)
    if slides:
        pixel = strokes.spread / 200 * settings.choice([1, 1, 2, 3])
        steps = (
            np.round(1.4 * box(rng, len(taps.t))) if settings.random() < 0.7 else taps.ranks == 1
        )
        steps[taps.lasts[taps.counts > 2]] = 0
        taps = replace(taps, xy=pixel * taps.accumulate(steps.astype(complex)))
    return taps.moved(places + _misses(strokes, count, settings, rng))


def _buttons(strokes: Strokes, count: int, rng: Rng) -> np.ndarray:
    presses = strokes.presses
    return np.asarray(rng.choice(presses.origins, count))


def _delays(strokes: Strokes, count: int, settings: Rng, rng: Rng) -> Reals:
    """Some tools let their rate drift, so that it does not look like a timer's."""
    drift = settings.choice([0, 0, settings.uniform(0.05, 0.4)])
    course = np.exp(drift * wander(count, 1 - log_uniform(settings, 0.01, 0.2), rng).real)
    delays = _times(_pace(strokes, settings, rng) * course, count, settings, rng)
    return _with_breaks(delays, settings, rng)


def metronome(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Taps one pixel, exact to the millisecond, at any rate and with any hold."""
    interval = np.rint(log_uniform(settings, 2, 30_000))
    rounded = float(f"{interval:.1g}") if settings.random() < 0.6 else interval
    hold = np.rint(min(settings.choice([0, 1, 10, 30, 50, 100, 300]), 0.8 * rounded))
    starts = np.arange(len(strokes), dtype=np.float64) * rounded
    taps = Strokes.sampled(starts, np.full(len(strokes), hold + 0.01), 1e5)
    return taps.moved(_buttons(strokes, 1, rng).repeat(len(strokes)))


def clicker(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Taps on one button."""
    places = _buttons(strokes, 1, rng).repeat(len(strokes))
    return _taps(strokes, places, _delays(strokes, len(places), settings, rng), settings, rng)


def tap_bot(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Taps what the person tapped, or some buttons in any order, at its own times."""
    presses, count = strokes.presses, len(strokes)
    own = np.resize(presses.origins, count) if len(presses) == count else None
    chosen = rng.choice(_buttons(strokes, int(log_uniform(settings, 2, 60)), rng), count)
    places = own if settings.random() < 0.6 and own is not None else chosen
    return _taps(strokes, places, _delays(strokes, count, settings, rng), settings, rng)


def polling_bot(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Reads the screen again and again, and taps inside what it finds there."""
    count, poll = len(strokes), log_uniform(settings, 150, 2000)
    waits = np.resize(np.diff(strokes.presses.starts), count).clip(0, 20_000)
    polls = (
        np.ceil(waits / poll + 0.01)
        if settings.random() < 0.5
        else rng.geometric(settings.uniform(0.3, 0.9), count)
    )
    reading = poll * log_uniform(settings, 0.003, 0.12) * np.sqrt(polls) * rng.normal(size=count)
    delays = polls * poll + reading + _times(log_uniform(settings, 5, 400), count, settings, rng)
    buttons = _buttons(strokes, int(log_uniform(settings, 2, 40)), rng)
    wanted = np.resize(strokes.presses.origins, count)
    places = buttons[abs(wanted[:, None] - buttons).argmin(1)]
    return _taps(strokes, places, np.maximum(delays, 20), settings, rng)


def tap_round(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Goes round a few buttons, with one delay or with one for each button."""
    length = int(log_uniform(settings, 2, 15) + rng.random())
    steps = np.arange(len(strokes)) % length
    planned = _pace(strokes, settings, rng) * rng.lognormal(0, settings.choice([0, 0.7]), length)
    delays = _with_breaks(_times(planned[steps], len(steps), settings, rng), settings, rng)
    return _taps(strokes, _buttons(strokes, length, rng)[steps], delays, settings, rng)


def tap_script(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A long written script: runs of taps on exact spots, with a few round delays between."""
    count = len(strokes)
    runs = np.cumsum(rng.random(count) < settings.uniform(0.2, 1))
    places = rng.choice(_buttons(strokes, int(settings.integers(3, 25)), rng), count + 1)[runs]
    delays = rng.choice(
        [50, 100, 200, 250, 300, 500, 1000, 1500, 2000, 3000, 5000], settings.integers(2, 7)
    )
    holds = np.full(count, settings.choice([1.0, 5.0, 20.0, 50.0, 100.0]))
    intervals = holds + rng.choice(delays, count, p=rng.dirichlet(np.ones(len(delays))))
    return Strokes.sampled(np.cumsum(intervals) - intervals, holds, 1e5).moved(places)


def swipe_bot(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Swipes like a few of the person's, straight or bowed, with random ends and times."""
    count, presses = len(strokes), strokes.presses
    chords = presses.chords
    longest = np.argsort(-abs(chords))[: max(len(chords) // 2, 1)]
    models = np.resize(rng.choice(longest, settings.integers(1, 7)), count)
    durations = _times(log_uniform(settings, 100, 900), count, settings, rng)
    swipes = Strokes.sampled(np.zeros(count), durations, strokes.period)
    u = (
        swipes.phase
        if settings.random() < 0.6
        else np.sin(swipes.phase * np.pi / 2) ** settings.choice([1, 2])
    )
    bows = settings.choice([0, 0, 0.2, 0.6]) * rng.uniform(-1, 1, count)[swipes.owners]
    made_up = strokes.spread * 1j ** settings.integers(4, size=len(chords))
    chords = np.where(abs(chords) < 0.1 * strokes.spread, made_up, chords)
    ends = chords[models] + _misses(strokes, count, settings, rng)
    swipes = replace(swipes, xy=ends[swipes.owners] * (u + 1j * bows * u * (1 - u)))
    places = presses.origins[models] + _misses(strokes, count, settings, rng)
    return swipes.moved(places).with_pauses(_delays(strokes, count, settings, rng))


def key_mapper(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A person presses keys. Each is a tap on its own spot, or tilts a stick one of eight ways."""
    keys, starts = _buttons(strokes, int(settings.integers(3, 12)), rng), strokes.origins
    places = keys[abs(starts[:, None] - keys).argmin(1)]
    away = strokes.xy - starts[strokes.owners]
    steers = np.maximum.reduceat(abs(away), strokes.firsts) > 0.15 * strokes.spread
    tilt: np.ndarray = (
        0.4 * strokes.spread * np.exp(1j * np.round(np.angle(away) * 4 / np.pi) * np.pi / 4)
    )
    tilt *= steers[strokes.owners] * np.minimum(strokes.ranks / settings.integers(1, 6), 1)
    mapped = replace(strokes, xy=tilt, contacts=strokes.contacts[:0])
    jitter = settings.choice([0, 0, 0.01]) * strokes.spread * box(rng, len(strokes))
    return mapped.moved(np.where(steers, keys[0], places) + jitter)
