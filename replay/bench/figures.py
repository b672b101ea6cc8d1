"""The figures of `bench.json`: medians over several runs, with their ranges under `ranges`."""

from collections.abc import Callable, Mapping, Sequence
from statistics import median
from typing import Any, Self

RANGES = "ranges"


class Ranged(float):
    """A median, which is formatted with its range."""

    bounds: Sequence[float]

    def __new__(cls, value: float, bounds: Sequence[float]) -> Self:
        number = super().__new__(cls, value)
        number.bounds = bounds
        return number

    def __format__(self, form: str) -> str:
        middle, low, high = (format(float(each), form) for each in (self, *self.bounds))
        return middle if low == high else f"{middle} ({low} to {high})"


def add_runs(figures: dict[str, Any], runs: Sequence[Mapping[str, Any]]) -> None:
    """Every run has the same shape: numbers, in mappings and lists of any depth."""
    _merge(figures, _reduce(runs, median))
    _merge(figures.setdefault(RANGES, {}), _reduce(runs, lambda all_: [min(all_), max(all_)]))


def with_ranges(values: Any, ranges: Any) -> Any:
    """The same figures, but each number that has a range is `Ranged`."""
    if ranges is None or values is None:
        return values
    if isinstance(values, Mapping):
        return {key: with_ranges(value, ranges.get(key)) for key, value in values.items()}
    if isinstance(values, list):
        return list(map(with_ranges, values, ranges))
    return Ranged(values, ranges)


def _reduce(runs: Sequence[Any], reduce: Callable[[Sequence[float]], Any]) -> Any:
    if isinstance(runs[0], Mapping):
        return {key: _reduce([run[key] for run in runs], reduce) for key in runs[0]}
    if isinstance(runs[0], list):
        return [_reduce(each, reduce) for each in zip(*runs, strict=True)]
    return None if runs[0] is None else reduce(runs)


def _merge(old: dict[str, Any], new: Mapping[str, Any]) -> None:
    for key, value in new.items():
        if isinstance(value, Mapping):
            _merge(old.setdefault(key, {}), value)
        else:
            old[key] = value
