"""Sessions after the encoder: what heads see of them at each look."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.core.pooling import SPANS, Floats, Integers, advance, distinct


@dataclass(frozen=True)
class Embeddings:
    """Looks, session after session. A whole session has one for each window, and a sketch one."""

    pools: Floats
    """[looks, SPANS, D]"""
    depths: Integers
    """[looks]: how many windows each look has pooled."""
    counts: Integers
    """[sessions]: how many looks each has. One that is too short has none."""

    @classmethod
    def of(cls, windows: Floats, counts: Integers) -> Self:
        """Pool windows [windows, D], of which each session has the next `counts`."""
        state = np.zeros((len(counts), len(SPANS), windows.shape[1]), np.float32)
        owners, fresh = np.arange(len(counts)).repeat(counts), np.ones(len(windows), bool)
        return cls(*advance(state, np.zeros(len(counts), np.int64), owners, fresh, windows), counts)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*((part.pools, part.depths, part.counts) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def windows(self) -> Floats:
        """[looks, D]: each look's own window."""
        return self.pools[:, 0]

    @cached_property
    def owners(self) -> Integers:
        """[looks]: each look's session."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def numbers(self) -> Integers:
        """[looks]: each look's place among those kept of its session, from 1."""
        starts = np.cumsum(self.counts) - self.counts
        return np.arange(len(self.depths)) - starts[self.owners] + 1

    @cached_property
    def telling(self) -> NDArray[np.bool_]:
        """[looks, SPANS]: the distinct pools, and all of a session's last look."""
        return np.asarray(
            distinct(self.depths) | (self.numbers == self.counts[self.owners])[:, None]
        )

    def select(self, sessions: Integers) -> Self:
        """The sessions with these indices, in this order."""
        counts = self.counts[sessions]
        rows = np.arange(counts.sum()) + (
            np.cumsum(self.counts)[sessions] - np.cumsum(counts)
        ).repeat(counts)
        return type(self)(self.pools[rows], self.depths[rows], counts)

    def halved(self) -> Self:
        """The same in half the memory, and as precise as a reference is stored."""
        return type(self)(self.pools.astype(np.float16), self.depths, self.counts)

    def then(self, later: Self) -> Self:
        """The same sessions, each with its looks of `later` after its own."""
        both, counts = self.join([self, later]), self.counts + later.counts
        rows = np.argsort(np.concatenate([self.owners, later.owners]), kind="stable")
        return type(self)(both.pools[rows], both.depths[rows], counts)

    def peaks(self, values: Floats) -> Floats:
        """Each session's highest of values [looks, ...]; minus infinity where it has none."""
        if (self.counts == 1).all():  # As in a search. `reduceat` is slow on many short runs.
            return np.array(values, np.float32)
        peaks = np.full((len(self), *values.shape[1:]), -np.inf, np.float32)
        peaks[self.counts > 0] = np.maximum.reduceat(values, np.flatnonzero(self.numbers == 1))
        return peaks

    def means(self, values: Floats) -> Floats:
        """Each session's mean of values [looks, ...]; zero where it has none."""
        if (self.counts == 1).all():
            return np.array(values, np.float32)
        sums = np.zeros((len(self), *values.shape[1:]), np.float32)
        sums[self.counts > 0] = np.add.reduceat(values, np.flatnonzero(self.numbers == 1))
        return np.asarray(sums.T / np.maximum(self.counts, 1), np.float32).T
