"""Tools that choose one quantity of each stroke by a rule: its pause, its hold, its place or more.

Any rule goes with any quantity, so a few lines here stand for many tools.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from detector.generation.cheats.routine import landed
from detector.generation.strokes import Reals, Rng, Strokes, log_uniform, wander

Rule = Callable[[Reals, Rng, Rng], Reals]
"""It takes the hand's own values [strokes], and its generators are those of a `Transform`."""


def _noise(count: int, settings: Rng, rng: Rng) -> Reals:
    """Independent draws from one of the usual curves, with a median near 0 and a spread near 1."""
    curves: tuple[Callable[[], Reals], ...] = (
        lambda: rng.uniform(-1.7, 1.7, count),
        lambda: rng.uniform(-1.7, 1.7, count),
        lambda: rng.normal(size=count),
        lambda: rng.normal(size=count).clip(-1.5, 1.5),
        lambda: rng.triangular(-2.4, skew - 1, 2.4, count),
        lambda: rng.exponential(1.2, count) - 0.8,
        lambda: (rng.lognormal(0, skew / 2, count) - 1) * 2 / skew,
        lambda: rng.gamma(2 + 3 * skew, size=count) / np.sqrt(2 + 3 * skew) - 1.5,
        lambda: rng.uniform(-1, 0.5, count) + 4 * (rng.random(count) < 0.15) * rng.random(count),
    )
    skew = settings.uniform(0.3, 1.6)
    return curves[settings.integers(len(curves))]()


def _like(values: Reals, shape: Reals, settings: Rng) -> Reals:
    """Give `shape` the middle of the hand's own values, and about their spread or less."""
    low, middle, high = np.sort(values)[[len(values) // 4, len(values) // 2, -1 - len(values) // 4]]
    spread = (high - low) / 1.35 * log_uniform(settings, 0.25, 1.5)
    if low > 0:  # Times and sizes stay positive.
        spread = min(spread, 0.9 * middle / max(-shape.min(), 1e-9))
    return np.asarray(middle + spread * shape)


def shuffled(values: Reals, settings: Rng, rng: Rng) -> Reals:
    return rng.choice(values, len(values), replace=settings.random() < 0.5)


def redrawn(values: Reals, settings: Rng, rng: Rng) -> Reals:
    return _like(values, _noise(len(values), settings, rng), settings)


def shrunk(values: Reals, settings: Rng, rng: Rng) -> Reals:
    middle = np.median(values)
    return np.asarray(middle + (values - middle) * log_uniform(settings, 0.02, 0.25))


def clipped(values: Reals, settings: Rng, rng: Rng) -> Reals:
    """Whatever lies beyond a limit is set to it, or drawn again."""
    low, high = np.quantile(values, [settings.choice([0, 0.2]), settings.uniform(0.45, 0.8)])
    inside = values.clip(low, high)
    again = low + (high - low) * rng.random(len(values))
    return np.where((inside == values) | (settings.random() < 0.4), inside, again)


def stepped(values: Reals, settings: Rng, rng: Rng) -> Reals:
    """Each value becomes the nearest of a few levels, or any one of them."""
    count = settings.integers(2, 7)
    levels = np.quantile(values, (np.arange(count) + 0.5) / count)
    nearest = abs(values[:, None] - levels).argmin(1)
    chosen = nearest if settings.random() < 0.5 else rng.integers(count, size=len(values))
    jitter = settings.choice([0, 0.01, 0.04]) * np.ptp(levels)
    return np.asarray(levels[chosen] + jitter * rng.uniform(-1, 1, len(values)))


def smoothed(values: Reals, settings: Rng, rng: Rng) -> Reals:
    width = settings.integers(3, 12)
    return np.convolve(np.resize(values, len(values) + width - 1), np.ones(width) / width, "valid")


def _with_noise(values: Reals, course: Reals, settings: Rng, rng: Rng) -> Reals:
    share = settings.choice([0, settings.uniform(0.1, 0.8), settings.uniform(0.1, 0.8)])
    noise = _noise(len(values), settings, rng)
    return _like(values, np.sqrt(1 - share**2) * course + share * noise, settings)


def wandering(values: Reals, settings: Rng, rng: Rng) -> Reals:
    course = wander(len(values), 1 - log_uniform(settings, 0.02, 0.5), rng).real
    return _with_noise(values, course, settings, rng)


def switching(values: Reals, settings: Rng, rng: Rng) -> Reals:
    """The tool keeps to one setting for a while, and then draws another."""
    runs = np.cumsum(rng.random(len(values)) < log_uniform(settings, 0.04, 0.3))
    return _with_noise(values, rng.uniform(-1.7, 1.7, len(values) + 1)[runs], settings, rng)


def periodic(values: Reals, settings: Rng, rng: Rng) -> Reals:
    turns = 2 * np.pi * (np.arange(len(values)) / log_uniform(settings, 2, 30) + rng.random())
    return _with_noise(values, 1.4 * np.sin(turns), settings, rng)


def ramped(values: Reals, settings: Rng, rng: Rng) -> Reals:
    phase = (np.arange(len(values)) / log_uniform(settings, 5, 60) + rng.random()) % 1
    return _with_noise(values, settings.choice([-3.4, 3.4]) * (phase - 0.5), settings, rng)


RULES = (
    shuffled,
    redrawn,
    shrunk,
    clipped,
    stepped,
    smoothed,
    wandering,
    switching,
    periodic,
    ramped,
)


def pauses(strokes: Strokes, rule: Rule, settings: Rng, rng: Rng) -> Strokes:
    return strokes.with_pauses(rule(abs(strokes.pauses) + 1, settings, rng).clip(1))


def intervals(strokes: Strokes, rule: Rule, settings: Rng, rng: Rng) -> Strokes:
    wanted = rule(abs(strokes.durations + strokes.pauses) + 1, settings, rng)
    return strokes.with_pauses(np.maximum(wanted - strokes.durations, rng.uniform(5, 30)))


def holds(strokes: Strokes, rule: Rule, settings: Rng, rng: Rng) -> Strokes:
    return strokes.lasting(rule(strokes.durations + 1, settings, rng).clip(1, 5000))


def places(strokes: Strokes, rule: Rule, settings: Rng, rng: Rng) -> Strokes:
    seed, own = settings.integers(2**32), strokes.origins - strokes.origins.mean()
    x, y = (rule(axis, np.random.default_rng(seed), rng) for axis in (own.real, own.imag))
    return landed(strokes, strokes.origins.mean() + x + 1j * y)


def sizes(strokes: Strokes, rule: Rule, settings: Rng, rng: Rng) -> Strokes:
    own = strokes.lengths + 0.01 * strokes.spread
    return strokes.shaped(strokes.offsets * (abs(rule(own, settings, rng)) / own)[strokes.owners])


def headings(strokes: Strokes, rule: Rule, settings: Rng, rng: Rng) -> Strokes:
    own = np.angle(strokes.chords * np.conj(strokes.chords.sum()))
    turns = np.exp(1j * (rule(own, settings, rng) - own))
    return strokes.shaped(strokes.offsets * turns[strokes.owners])


@dataclass(frozen=True)
class Rewrite:
    """The `Transform` that applies one rule to one quantity."""

    quantity: Callable[[Strokes, Rule, Rng, Rng], Strokes]
    rule: Rule

    @property
    def __name__(self) -> str:
        return f"{self.rule.__name__}_{self.quantity.__name__}"

    def __call__(self, strokes: Strokes, settings: Rng, rng: Rng) -> Strokes:
        return self.quantity(strokes, self.rule, settings, rng)


def rewrites(*quantities: Callable[[Strokes, Rule, Rng, Rng], Strokes]) -> tuple[Rewrite, ...]:
    return tuple(Rewrite(quantity, rule) for quantity in quantities for rule in RULES)
