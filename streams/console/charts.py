"""The overview's charts, as coordinates for inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from streams.cases.activity import DAY

LEFT, TOP, WIDTH, HEIGHT = 44, 8, 464, 132


@dataclass(frozen=True)
class Mark:
    """A bar, or a point at `y` with its interval between `top` and `top + height`."""

    x: float
    width: float
    top: float
    height: float
    series: int
    title: str
    y: float | None = None


@dataclass(frozen=True)
class Chart:
    marks: list[Mark]
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]
    legend: list[str]


@dataclass(frozen=True)
class Steps:
    start: int
    size: int
    count: int

    def label(self, step: int) -> str:
        form = (
            "%d %b" if self.size >= DAY else "%a %H:%M" if self.size * self.count > DAY else "%H:%M"
        )
        return datetime.fromtimestamp((self.start + step * self.size) / 1000, UTC).strftime(form)

    def place(self, step: int) -> tuple[float, float]:
        width = WIDTH / self.count
        return round(LEFT + (step + 0.12) * width, 1), round(0.76 * width, 1)

    def ticks(self) -> list[tuple[float, str]]:
        steps = range(self.count - 1, -1, -max(self.count // 5, 1))
        return [(LEFT + (step + 0.5) * WIDTH / self.count, self.label(step)) for step in steps]


def bars(steps: Steps, series: Mapping[str, Sequence[float]]) -> Chart:
    """The series are stacked, in their order."""
    top = _round_up(max(map(sum, zip(*series.values(), strict=True)), default=0))
    marks, below = [], [0.0] * steps.count
    for number, (name, values) in enumerate(series.items()):
        for step, value in enumerate(values):
            if value > 0:
                below[step] += value
                title = f"{steps.label(step)} UTC, {name}: {round(value, 1):,g}"
                box = _height(below[step] / top), round(HEIGHT * value / top, 1)
                marks.append(Mark(*steps.place(step), *box, number, title))
    levels = [(_height(share), f"{top * share:,g}") for share in (0, 0.5, 1)]
    return Chart(marks, levels, steps.ticks(), list(series) if len(series) > 1 else [])


def shares(steps: Steps, values: Mapping[int, tuple[float, float, float, str]]) -> Chart:
    """By step: a share, the ends of its interval, and its description."""
    marks = []
    for step, (share, low, high, title) in values.items():
        box = _height(high), round(HEIGHT * (high - low), 1)
        marks.append(
            Mark(*steps.place(step), *box, 0, f"{steps.label(step)} UTC: {title}", _height(share))
        )
    return Chart(marks, [(_height(s), f"{s:.0%}") for s in (0, 0.5, 1)], steps.ticks(), [])


def _height(share: float) -> float:
    return round(TOP + HEIGHT * (1 - share), 1)


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value or 1))
    return next(each * power for each in (2, 4, 6, 8, 10) if each * power >= value)
