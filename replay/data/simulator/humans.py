"""Simulated people: each has a style, a skill and a tempo."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from detector.generation.strokes import Indices, Reals, Rng, Strokes, log_uniform, scatter
from replay.data.simulator.device import Device


@dataclass(frozen=True)
class Person:
    rng: Rng
    device: Device
    aim: float
    """How far a tap lands from its button, in screen heights."""
    tempo: float

    @classmethod
    def draw(cls, rng: Rng, device: Device) -> Self:
        return cls(rng, device, log_uniform(rng, 0.011, 0.035), log_uniform(rng, 0.55, 1.8))

    def play(self, events: int) -> Strokes:
        """Some only tap. The rest steer with one thumb, and look and tap with the other."""
        if self.rng.random() < 0.25:
            return self.tap(events)
        steering, looking, tapping = 1 + self.rng.multinomial(
            max(events - 3, 0), self.rng.dirichlet([2.2, 2.0, 1.3])
        )
        return self.both_thumbs(self.steer(steering), self.look(looking), self.tap(tapping))

    def both_thumbs(self, left: Strokes, *right: Strokes) -> Strokes:
        """Spread the right thumb's strokes over the time that the left one takes."""
        span = left.starts[-1] + left.durations[-1]
        spaced = []
        for strokes in right:
            rests = (strokes.pauses > 500) * self.rng.exponential(size=len(strokes))
            slack = max(span - strokes.starts[-1], 0) * rests / max(rests.sum(), 1)
            spaced.append(strokes.with_pauses(strokes.pauses + slack))
            spaced[-1] = replace(spaced[-1], starts=spaced[-1].starts + self.rng.uniform(50, 2000))
        thumb = Strokes.merge(spaced)
        return Strokes.merge([left, thumb.with_pauses(np.maximum(thumb.pauses, 60))])

    def waits(self, count: int, usual: float, variation: float) -> Reals:
        """Skewed times that drift, with now and then a long break."""
        rng = self.rng
        drift = np.exp(0.25 * np.sin(rng.uniform(0, 7) + np.cumsum(rng.uniform(0, 0.3, count))))
        breaks = (rng.random(count) < 0.03) * rng.lognormal(8.5, 1.2, count)
        return self.tempo * usual * drift * rng.lognormal(0, variation, count) + breaks

    def steer(self, count: int) -> Strokes:
        rng = self.rng
        durations = np.minimum(self.tempo * rng.lognormal(7.0, 0.95, count) + 120, 18_000)
        strokes = Strokes.sampled(np.zeros(count), durations, self.device.period)
        size, owners = len(strokes.t), strokes.owners
        turns = rng.standard_t(2, size) * rng.uniform(0.15, 0.6)
        heading = rng.vonmises(np.pi / 2, rng.uniform(0.2, 2), count)[owners]
        reach = rng.uniform(0.08, 0.25) * rng.lognormal(0, 0.3, count)[owners]
        reach *= (1 - np.exp(-strokes.t / rng.uniform(120, 500))) * rng.lognormal(0, 0.15, size)
        xy = reach * np.exp(1j * (heading + strokes.accumulate(turns)))
        rested = strokes.lasts[(strokes.counts > 2) & (rng.random(count) < rng.uniform(0.3, 0.8))]
        xy[rested] = xy[rested - 1]
        landing = self.device.stick + 2.5 * self.aim * scatter(rng, count)
        return replace(strokes, xy=xy).moved(landing).with_pauses(self.waits(count, 700, 1.0))

    def look(self, count: int) -> Strokes:
        rng = self.rng
        durations = self.tempo * rng.lognormal(5.2, rng.uniform(0.3, 0.7), count) + 30
        strokes = Strokes.sampled(np.zeros(count), durations, self.device.period)
        # A turn takes several flicks the same way.
        side = np.pi * np.cumsum(rng.random(count) < rng.uniform(0.2, 0.6))
        reach = rng.uniform(0.05, 0.25) * rng.lognormal(0, 0.55, count)
        flicks = (reach * np.exp(1j * (side + rng.normal(0, 0.45, count))))[strokes.owners]
        bend = 1 + 0.2 * scatter(rng, len(flicks))
        landing = self.device.camera + 2.5 * self.aim * scatter(rng, count)
        moved = replace(strokes, xy=flicks * bend * strokes.phase).moved(landing)
        return moved.with_pauses(self.waits(count, 450, 1.0))

    def tap(self, count: int) -> Strokes:
        rng = self.rng
        habits = [self._browse, self._browse, self._mash, self._grind]
        buttons, intervals = habits[rng.choice(len(habits))](count)
        hurry = np.clip(300 / np.roll(intervals, 1), 0.7, 1.8) ** 0.5  # Haste costs accuracy.
        miss = scatter(rng, count) * hurry
        miss = miss.real * rng.uniform(0.7, 1.3) + 1j * miss.imag
        # A finger that stays on one button lands near its own last tap.
        stays = np.diff(buttons, prepend=-1) == 0
        anchor = np.maximum.accumulate(np.where(stays, 0, np.arange(count)))
        miss = np.where(stays, miss[anchor] + rng.uniform(0.25, 0.7) * miss, miss)
        holds = rng.uniform(50, 110) * rng.lognormal(0, rng.uniform(0.15, 0.35), count)
        taps = Strokes.sampled(np.cumsum(intervals) - intervals, holds, 1e4)
        return taps.moved(self.device.buttons[buttons] + self.aim * miss)

    def _browse(self, count: int) -> tuple[Indices, Reals]:
        rng = self.rng
        liking = rng.dirichlet(np.full(len(self.device.buttons), log_uniform(rng, 0.1, 2)))
        waits = self.waits(count, log_uniform(rng, 250, 2500), rng.uniform(0.4, 1.2))
        return rng.choice(len(liking), count, p=liking), 110 + waits

    def _mash(self, count: int) -> tuple[Indices, Reals]:
        """Runs of fast, even taps on one button, or on two with both thumbs."""
        rng = self.rng
        changes = rng.random(count) < log_uniform(rng, 0.01, 0.3)
        buttons = rng.integers(rng.integers(1, 8), size=count + 1)[np.cumsum(changes)]
        beat = rng.uniform(135, 420)
        if rng.random() < 0.25:
            buttons, beat = buttons + np.arange(count) % 2, beat * 0.65
        wander = np.exp(np.cumsum(rng.normal(0, 0.015, count)).clip(-0.3, 0.4))
        intervals = beat * wander * rng.lognormal(0, rng.uniform(0.08, 0.3), count)
        return buttons, intervals + np.roll(changes, -1) * self.waits(count, 400, 0.9)

    def _grind(self, count: int) -> tuple[Indices, Reals]:
        """The same round of buttons by hand, with slips."""
        rng = self.rng
        length = rng.integers(2, 10)
        steps = np.cumsum(rng.choice(3, count, p=[0.07, 0.9, 0.03])) % length
        usual = 200 + rng.lognormal(6.0, 0.8, length)
        route = rng.integers(len(self.device.buttons), size=length)
        waits = self.waits(count, 1, rng.uniform(0.15, 0.5))
        return route[steps], 90 + np.where(waits < 50, usual[steps] * waits, waits)
