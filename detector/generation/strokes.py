"""Play as strokes: the form in which it is simulated and altered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from detector.points import POINT, Action, EventType, Points

Reals = NDArray[np.float64]
Indices = NDArray[np.int64]
Rng = np.random.Generator

LONGEST_STROKE_MS = 4000
CONTACT = np.dtype([("finger", "i8"), ("pressed", "?"), ("lifted", "?")])
"""A stroke's pointer, or -1 for one of its own, and whether it has a `down` and an `up`."""


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class Strokes:
    """Stroke `i` begins at `starts[i]` and owns the next `counts[i]` rows of `t` and `xy`.

    `t` [points] runs from its stroke's start. `xy` [points] is complex: x + iy.
    """

    starts: Reals
    counts: Indices
    t: Reals
    xy: NDArray[np.complex128]
    contacts: NDArray[np.void] = field(default_factory=lambda: np.empty(0, CONTACT))
    """[strokes]. By default each is a whole touch."""

    def __post_init__(self) -> None:
        if len(self.contacts) != len(self):
            whole = np.array([(-1, True, True)], CONTACT)
            object.__setattr__(self, "contacts", whole.repeat(len(self)))

    @classmethod
    def sampled(cls, starts: Reals, durations: Reals, period: float) -> Self:
        """Strokes at the origin, with a point each period and one at the end."""
        counts = np.ceil(durations / period).astype(np.int64) + 1
        blank = cls(starts, counts, np.empty(0), np.zeros(counts.sum(), complex))
        return replace(blank, t=np.minimum(blank.ranks * period, durations[blank.owners]))

    @classmethod
    def from_points(cls, points: Points) -> Self:
        """Split a recording at lifts, pauses and every few seconds of a long hold."""
        points = points[np.isfinite(points["t"] + points["x"] + points["y"])]
        points = points[np.argsort(points["pointer"], kind="stable")]
        t, action = points["t"], points["action"]
        step = np.diff(t, prepend=np.inf)
        typed = points["type"] != EventType.NONE
        pause = 1000 if typed.any() or (action == Action.DOWN).any() else 300
        begins = (action == Action.DOWN) | np.roll(action == Action.UP, 1) | (step < 0)
        begins |= (step > pause) & (action != Action.UP)
        begins |= (np.diff(points["pointer"], prepend=0) != 0) | (points["type"] == EventType.CLICK)
        age = t - t[begins][np.cumsum(begins) - 1]
        begins |= np.diff(age // LONGEST_STROKE_MS, prepend=0) > 0
        counts = np.diff(np.flatnonzero(begins), append=len(t))
        xy = points["x"] + 1j * points["y"]
        contacts = np.empty(len(counts), CONTACT)
        contacts["finger"] = np.where(typed[begins], -1, np.abs(points["pointer"][begins]))
        contacts["pressed"] = (typed | (action == Action.DOWN))[begins]
        contacts["lifted"] = (typed | (action == Action.UP))[np.cumsum(counts) - 1]
        return cls(t[begins], counts, t - t[begins].repeat(counts), xy, contacts).in_order()

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """Several fingers' strokes on one clock."""
        fields = zip(*((p.starts, p.counts, p.t, p.xy, p.contacts) for p in parts), strict=True)
        return cls(*map(np.concatenate, fields)).in_order()

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def owners(self) -> Indices:
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def firsts(self) -> Indices:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def lasts(self) -> Indices:
        return self.firsts + self.counts - 1

    @cached_property
    def ranks(self) -> Indices:
        """[points]: each point's place in its stroke."""
        return np.arange(len(self.owners)) - self.firsts[self.owners]

    @cached_property
    def durations(self) -> Reals:
        return self.t[self.lasts]

    @property
    def pauses(self) -> Reals:
        """[strokes]: the time from each stroke's end to the next one's start."""
        return np.append(np.diff(self.starts) - self.durations[:-1], 300.0)

    @cached_property
    def phase(self) -> Reals:
        """[points]: the share of its stroke's time that has passed."""
        return self.t / np.maximum(self.durations, 1e-9)[self.owners]

    @cached_property
    def arc(self) -> Reals:
        """[points]: the distance travelled within the stroke."""
        return self.accumulate(np.abs(np.diff(self.xy, prepend=0)))

    @cached_property
    def progress(self) -> Reals:
        """[points]: the share of its stroke's length that is behind."""
        return self.arc / np.maximum(self.lengths, 1e-9)[self.owners]

    @property
    def lengths(self) -> Reals:
        return self.arc[self.lasts]

    @property
    def origins(self) -> NDArray[np.complex128]:
        return self.xy[self.firsts]

    @property
    def chords(self) -> NDArray[np.complex128]:
        """[strokes]: the way from each one's first point to its last."""
        return self.xy[self.lasts] - self.origins

    @property
    def offsets(self) -> NDArray[np.complex128]:
        """[points]: the way from its stroke's first point."""
        return self.xy - self.origins[self.owners]

    @property
    def steps(self) -> NDArray[np.complex128]:
        """[points]: the way from the point before, within a stroke."""
        return np.asarray(np.diff(self.xy, prepend=0) * (self.ranks > 0))

    @property
    def clock(self) -> Reals:
        """[points]: the time on the session's clock."""
        return self.starts[self.owners] + self.t

    @cached_property
    def period(self) -> float:
        """The usual time between two points of a stroke."""
        steps = np.diff(self.t)
        return max(float(np.median(steps[steps > 0])), 2.0) if (steps > 0).any() else 16.0

    @property
    def presses(self) -> Self:
        """The strokes that begin with a `down`, or all where few do."""
        pressed = np.flatnonzero(self.contacts["pressed"])
        return self.take(pressed) if len(pressed) >= len(self) / 4 else self

    @cached_property
    def spread(self) -> float:
        """The size of the play area."""
        return float(np.std(self.xy)) or 100.0

    def accumulate(self, steps: np.ndarray) -> np.ndarray:
        """Sum steps [points] along each stroke, from zero at its first point."""
        total = np.cumsum(steps)
        return np.asarray(total - total[self.firsts][self.owners])

    def at(self, progress: Reals, owners: Indices, wanted: Reals) -> NDArray[np.complex128]:
        """Places where `progress` [points], rising from 0 to 1 in each stroke, is as wanted."""
        goal = 2 * owners + np.clip(wanted, 0, progress[self.lasts][owners])
        return np.asarray(np.interp(goal, 2 * self.owners + progress, self.xy))

    def take(self, strokes: Indices) -> Self:
        counts = self.counts[strokes]
        shifts = self.firsts[strokes] - (np.cumsum(counts) - counts)
        rows = np.arange(counts.sum()) + shifts.repeat(counts)
        starts, contacts = self.starts[strokes], self.contacts[strokes]
        return type(self)(starts, counts, self.t[rows], self.xy[rows], contacts)

    def repeated(self, times: np.ndarray) -> Self:
        """Each point `times` [points] over. Every stroke must keep at least one."""
        counts = np.add.reduceat(times.astype(np.int64), self.firsts)
        new = replace(self, counts=counts, t=self.t.repeat(times), xy=self.xy.repeat(times))
        return new.stamped(new.clock)

    def thinned(self, kept: np.ndarray) -> Self:
        """Only the `kept` [points], and the ends of every stroke."""
        return self.repeated(
            kept | (self.ranks == 0) | (self.ranks == self.counts[self.owners] - 1)
        )

    def split(self, begins: np.ndarray) -> Self:
        """A further stroke begins at each of these [points], as if the finger had been lifted."""
        firsts = np.flatnonzero(begins | (self.ranks == 0))
        counts, contacts = np.diff(firsts, append=len(self.t)), self.contacts[self.owners[firsts]]
        return type(self)(
            self.starts[self.owners[firsts]], counts, self.t, self.xy, contacts
        ).stamped(self.clock)

    def stamped(self, clock: Reals) -> Self:
        """The same points at these times [points] of the session's clock."""
        starts = clock[self.firsts]
        return replace(self, starts=starts, t=np.maximum(clock - starts[self.owners], 0))

    def shaped(self, offsets: np.ndarray) -> Self:
        """The same strokes with other `offsets` [points] from where they begin."""
        return replace(self, xy=self.origins[self.owners] + offsets)

    def lasting(self, durations: Reals) -> Self:
        """The same paths and pauses in other times. A tap gains no points by that."""
        if self.counts.mean() > 3:
            return self.resampled(self.period, durations)
        return replace(self, t=self.phase * durations[self.owners]).with_pauses(self.pauses)

    def in_order(self) -> Self:
        return self.take(np.argsort(self.starts, kind="stable"))

    def with_pauses(self, pauses: Reals) -> Self:
        intervals = np.maximum(self.durations + pauses, 1.0)
        return replace(self, starts=np.cumsum(intervals) - intervals)

    def resampled(self, period: float, durations: Reals | None = None) -> Self:
        """The same paths and pauses, at another sampling period and perhaps other durations."""
        durations = self.durations if durations is None else durations
        new = self.sampled(self.starts, durations, period)
        xy = self.at(self.phase, new.owners, new.phase)
        return replace(new, xy=xy, contacts=self.contacts).with_pauses(self.pauses)

    def moved(self, offsets: NDArray[np.complex128]) -> Self:
        """Shift each stroke by its own offset."""
        return replace(self, xy=self.xy + offsets[self.owners])

    def as_taps(self, holds: Reals) -> Self:
        """Only where and when each stroke began."""
        taps = self.sampled(self.starts, holds, holds.max() + 1)
        return taps.moved(self.origins)

    def then(self, later: Self, pause: float) -> Self:
        shift = (self.starts + self.durations).max() + pause - later.starts[0]
        return self.merge([self, replace(later, starts=later.starts + shift)])

    def points(self, *, typed: bool = False, hover: bool = False) -> Points:
        """Emit with `down` and `up`; or as NetEase's typed events; or as a mouse's bare moves."""
        points = np.zeros(len(self.t), POINT)
        points["t"] = np.rint(self.clock)
        points["x"], points["y"] = self.xy.real, self.xy.imag
        points["action"] = Action.MOVE
        if hover:
            return points
        pressed, lifted = self.contacts["pressed"] | typed, self.contacts["lifted"] | typed
        points["pointer"] = (np.arange(len(self)) if typed else self._pointers())[self.owners]
        points["action"][self.lasts[lifted]] = Action.UP
        points["action"][self.firsts[pressed]] = Action.DOWN
        points["type"][self.firsts[(self.counts == 1) & pressed & lifted]] = EventType.CLICK
        if typed:
            points["type"] = self._types()[self.owners]
            points = points[(points["type"] != EventType.CLICK) | (self.ranks == 0)]
        points["action"][points["type"] == EventType.CLICK] = Action.NONE
        return points[np.argsort(points["t"], kind="stable")]

    def _pointers(self) -> Indices:
        """A stroke keeps its recorded finger, unless that is still busy with another stroke."""
        fingers = self.contacts["finger"]
        order = np.lexsort((self.starts, fingers))
        busy = np.zeros(len(self), bool)
        overlaps = self.starts[order][1:] < (self.starts + self.durations)[order][:-1] - 0.5
        busy[order[1:]] = overlaps & (np.diff(fingers[order]) == 0)
        return np.where(
            (fingers < 0) | busy, fingers.max(initial=-1) + 1 + np.arange(len(self)), fingers
        )

    def _types(self) -> Indices:
        repeats = self.xy[self.lasts] == self.xy[self.lasts - 1]
        rules = {
            EventType.CLICK: self.lengths == 0,
            EventType.DOWN_UP: self.counts == 2,
            EventType.DOWN_CLICK_UP: repeats & (self.counts == 3),
            EventType.DRAG_CLICK: repeats,
        }
        return np.select(list(rules.values()), list(rules), EventType.DRAG)


Transform = Callable[[Strokes, Rng, Rng], Strokes]
"""An operator of either grammar. Its first generator draws the settings, which are the same in each
session of a family. The second differs between sessions."""


def on_whole_pixels(points: Points) -> bool:
    return not (points["x"] % 1 > 0).any()


def wander(count: int, memory: float, rng: Rng) -> NDArray[np.complex128]:
    """Noise like `scatter`, of which each value keeps this share of the one before."""
    noise, gain = scatter(rng, count), np.sqrt(1 - memory**2)
    noise[:1] /= gain
    return np.asarray(lfilter([gain], [1, -memory], noise))


def scatter(rng: Rng, count: int) -> NDArray[np.complex128]:
    """Round Gaussian noise with a deviation of 1 on each axis."""
    return rng.normal(size=count) + 1j * rng.normal(size=count)


def box(rng: Rng, count: int) -> NDArray[np.complex128]:
    """Uniform noise from -1 to 1 on each axis."""
    return rng.uniform(-1, 1, count) + 1j * rng.uniform(-1, 1, count)
