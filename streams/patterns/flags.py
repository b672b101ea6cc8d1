"""Judging past sessions again, each by all that is kept of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detector.core.sketches import Play
from detector.interface import RECORDING
from streams.messages import Alert
from streams.patterns.heads import AnyScorer

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Flags:
    """All are [sessions]."""

    by_head: dict[str, Mask]
    judged: Mask
    plain: Mask

    def by(self, name: str) -> Mask:
        return self.by_head.get(name, np.zeros_like(self.judged))

    def by_any(self, start: str = "") -> Mask:
        """Whether a head flags it, among those whose names start so."""
        chosen = [mask for name, mask in self.by_head.items() if name.startswith(start)]
        return np.asarray(np.any([np.zeros_like(self.judged), *chosen], axis=0))


def rejudge(
    scorer: AnyScorer, sessions: Sequence[Sequence[Play]], heads: Mapping[str, Any], share: float
) -> Flags:
    """A head flags a session if it flags any of its plays. `share` is each head's budget."""
    found = np.zeros((len(sessions), len(heads) + 2), np.bool_)
    if plays := [play for each in sessions for play in each]:
        judgement = scorer.judge(plays, heads, share * max(len(heads), 1))
        columns = np.column_stack([judgement.judged, judgement.plain, judgement.passed])
        owners = np.repeat(np.arange(len(sessions)), [len(each) for each in sessions])
        np.logical_or.at(found, owners, columns & judgement.judged[:, None])
    judged, plain, *flagged = found.T
    return Flags(dict(zip(heads, flagged, strict=True)), judged, plain)


def is_replayed(alert: Alert, heads: Mapping[str, Any]) -> bool:
    """Whether this is an alert of `recording`, and these heads would raise it again.

    `rejudge` cannot show that, as a recording is found in a whole session or across two.
    """
    return alert.pattern == RECORDING and RECORDING in heads
