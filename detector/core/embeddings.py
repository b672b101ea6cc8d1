"""Whole sessions after the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from detector.core.pooling import SPANS, Floats, Integers, advance


@dataclass(frozen=True)
class Embedded:
    """Window embeddings [windows, D], session after session, and how many each session has."""

    windows: Floats
    counts: Integers

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        windows = np.concatenate([part.windows for part in parts])
        return cls(windows, np.concatenate([part.counts for part in parts]))

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def owners(self) -> Integers:
        """[windows]: each window's session."""
        return np.repeat(np.arange(len(self)), self.counts)

    @cached_property
    def numbers(self) -> Integers:
        """[windows]: each window's place in its session, from 1."""
        starts = np.cumsum(self.counts) - self.counts
        return np.arange(len(self.windows)) - starts[self.owners] + 1

    @cached_property
    def pools(self) -> Tensor:
        """[windows, SPANS, D]: the session's embedding at each look."""
        state = np.zeros((len(self), len(SPANS), self.windows.shape[1]), np.float32)
        fresh = np.ones(len(self.windows), bool)
        counts = np.zeros(len(self), np.int64)
        return torch.from_numpy(advance(state, counts, self.owners, fresh, self.windows))

    def select(self, sessions: Integers) -> Self:
        """The sessions with these indices, in this order."""
        counts = self.counts[sessions]
        shifts = np.cumsum(self.counts)[sessions] - np.cumsum(counts)
        return type(self)(self.windows[np.arange(counts.sum()) + shifts.repeat(counts)], counts)

    def within(self, windows: int) -> Self:
        """Cut the longest sessions short, so that at most this many windows remain."""
        most = int(np.searchsorted(np.bincount(self.numbers).cumsum()[1:], windows, "right"))
        return type(self)(self.windows[self.numbers <= most], np.minimum(self.counts, most))

    def peaks(self, values: Floats) -> Floats:
        """Each session's highest of values [windows, ...]; minus infinity where it has none."""
        peaks = np.full((len(self), *values.shape[1:]), -np.inf, np.float32)
        np.maximum.at(peaks, self.owners, values)
        return peaks

    def means(self, values: Floats) -> Floats:
        """Each session's mean of values [windows, ...]."""
        sums = np.zeros((len(self), *values.shape[1:]), np.float32)
        np.add.at(sums, self.owners, values)
        return np.asarray(sums.T / np.maximum(self.counts, 1), np.float32).T
