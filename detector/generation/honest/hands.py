"""How one person's hand differs from another's, by habit, by age or by a disability."""

from dataclasses import replace

import numpy as np

from detector.generation.honest.engines import hovering
from detector.generation.strokes import Rng, Strokes, log_uniform, scatter, wander
from detector.generation.styles import joined


def _sampled_while_held(strokes: Strokes, settings: Rng) -> Strokes:
    """A tap of two points gains moves, on half of the clients, once the finger shakes."""
    dense = strokes.counts.mean() > 3 or settings.random() < 0.5
    return strokes if dense else strokes.resampled(settings.choice([8.3, 16.7]))


def tremor(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A shake of 3 to 12 Hz along an ellipse. Its size and its phase may wander."""
    strokes = _sampled_while_held(strokes, settings)
    clock, unsteady = strokes.clock, settings.choice([0, 0.2, 0.6])
    knots = np.linspace(clock.min(), clock.max(), 200)
    drift = np.interp(clock, knots, unsteady * wander(len(knots), 0.7, rng))
    turns = 2 * np.pi * settings.uniform(3, 12) * clock / 1000 + 5 * drift.real
    ellipse = (np.cos(turns) + 1j * settings.random() * np.sin(turns)) * np.exp(7j * rng.random())
    size = log_uniform(settings, 0.004, 0.12) * strokes.spread * np.exp(drift.imag)
    return replace(strokes, xy=strokes.xy + size * ellipse)


def unsteadiness(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The hand strays from its way with no rhythm, as in ataxia or on a bus."""
    strokes = _sampled_while_held(strokes, settings)
    stray = wander(len(strokes.t), settings.uniform(0.5, 0.97), rng)
    return replace(
        strokes, xy=strokes.xy + log_uniform(settings, 0.004, 0.06) * strokes.spread * stray
    )


def spasms(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Now and then the hand jerks away, and comes back."""
    strokes = _sampled_while_held(strokes, settings)
    jerks = (rng.random(len(strokes.t)) < log_uniform(settings, 0.005, 0.05)) * scatter(
        rng, len(strokes.t)
    )
    away = np.convolve(jerks, np.hanning(settings.integers(5, 14)))[: len(jerks)]
    return replace(
        strokes, xy=strokes.xy + log_uniform(settings, 0.03, 0.4) * strokes.spread * away
    )


def pace(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A far slower or a quicker player, who may tire or warm up."""
    tempo = log_uniform(settings, 0.55, 3.5) * np.linspace(
        1, log_uniform(settings, 0.7, 2), len(strokes)
    )
    pauses = strokes.pauses * tempo * log_uniform(settings, 0.6, 1.6)
    return strokes.lasting(strokes.durations * tempo ** settings.random()).with_pauses(pauses)


def practice(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A practised player's times vary less, and a beginner's more."""

    def scaled(times: np.ndarray) -> np.ndarray:
        logs = np.log(abs(times) + 1)
        power = settings.uniform(0.55, 1.4)
        return np.asarray(np.sign(times) * np.exp(power * logs + (1 - power) * np.median(logs)))

    held = strokes.lasting(scaled(strokes.durations).clip(0, 6000))
    return held.with_pauses(scaled(strokes.pauses))


def distraction(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Long breaks between strokes, and a finger that lingers."""
    count, often = len(strokes), log_uniform(settings, 0.03, 0.5)
    breaks = (rng.random(count) < often) * rng.lognormal(settings.uniform(6, 8.5), 1, count)
    rests = rng.random(len(strokes.t)) < often * settings.random() / strokes.counts[strokes.owners]
    lingering = strokes.accumulate(rests * rng.lognormal(5.5, 0.7, len(rests)))
    return replace(strokes, t=strokes.t + lingering).with_pauses(strokes.pauses + breaks)


def reach(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """Another grip or screen: play is smaller or larger, stretched, turned or mirrored."""
    xy = (
        strokes.xy.real * log_uniform(settings, 0.4, 2.5) * settings.choice([-1, 1])
        + 1j * strokes.xy.imag
    )
    turned = replace(strokes, xy=xy * np.exp(1j * settings.choice([0, settings.normal(0, 0.4)])))
    return replace(turned, xy=turned.xy * log_uniform(settings, 0.25, 2))


def preference(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """A player who keeps to some of the controls: short strokes, long ones or one side."""
    traits = (strokes.lengths, strokes.durations, strokes.origins.real, np.angle(strokes.chords))
    order = np.argsort(
        settings.choice([-1, 1]) * traits[settings.integers(len(traits))], kind="stable"
    )
    kept = np.sort(order[: max(int(settings.uniform(0.4, 0.7) * len(strokes)), 24)])
    chosen = strokes.take(kept)
    return chosen if settings.random() < 0.5 else chosen.with_pauses(strokes.pauses[kept])


def unbroken(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The finger stays down for many strokes on end, as on a stick or in a drawing."""
    moving = hovering(strokes, settings, rng) if strokes.counts.mean() < 3 else strokes
    long = joined(moving.with_pauses(abs(moving.pauses)), int(log_uniform(settings, 3, 30)))
    return (
        long.lasting(long.durations * log_uniform(settings, 1, 4))
        .resampled(min(strokes.period, 16.7))
        .with_pauses(long.pauses)
    )


def retouching(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The finger comes down again by accident, where it was just lifted."""
    some = strokes.take(np.flatnonzero(rng.random(len(strokes)) < settings.uniform(0.1, 0.6)))
    count = len(some)
    starts = some.starts + some.durations + rng.lognormal(settings.uniform(3.5, 5), 0.4, count)
    taps = Strokes.sampled(starts, rng.lognormal(3.8, 0.4, count), 1e5)
    places = some.xy[some.lasts] + 0.02 * strokes.spread * scatter(rng, count)
    return Strokes.merge([strokes, taps.moved(places)])


def palm(strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
    """The heel of the hand, or a finger that holds the phone, keeps touching one edge."""
    count = int(settings.uniform(0.1, 0.6) * len(strokes))
    starts = rng.choice(strokes.starts, count) + rng.normal(0, 200, count)
    touches = Strokes.sampled(starts, rng.lognormal(5.3, 0.8, count), max(strokes.period, 16))
    creep = touches.accumulate(scatter(rng, len(touches.t))) * 0.004
    edge = strokes.xy.mean() + 2 * strokes.spread * np.exp(7j * settings.random())
    resting = replace(touches, xy=strokes.spread * creep)
    return Strokes.merge(
        [strokes, resting.moved(edge + 0.08 * strokes.spread * scatter(rng, count))]
    )
