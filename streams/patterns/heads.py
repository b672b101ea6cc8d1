"""The heads in force, with all else from the pattern topic that decides an alert."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from detector.interface import Scorer
from streams.messages import split_label
from streams.patterns import records

AnyScorer = Scorer[Any, Any, Any]
SHIPPED = 0
"""The version of a pattern or a reference that came with the model."""
SILENT = {
    "no_reference": "the game has no reference; publish its humans with `tapwatch reference`",
    "no_patterns": "no pattern is in force; publish one with `tapwatch patterns add`",
}


@dataclass(frozen=True)
class Heads:
    """Everything that judges a batch. `refused` says why a pointer's version is not in force.

    A head in shadow is named `trial/NAME`. `deciles` is empty until the game has a reference.
    """

    heads: Mapping[str, Any]
    versions: dict[str, int]
    reference: int
    refused: Mapping[str, str]
    deciles: Mapping[str, float] = field(default_factory=dict)
    exemptions: Mapping[str, records.Exemption] = field(default_factory=dict)
    erasures: Sequence[records.Erasure] = ()
    waivers: Mapping[str, records.Waiver] = field(default_factory=dict)
    withdrawals: Mapping[str, records.Withdrawal] = field(default_factory=dict)

    @property
    def live(self) -> dict[str, Any]:
        return {name: head for name, head in self.heads.items() if not split_label(name)[0]}

    @cached_property
    def stamp(self) -> int:
        """Differs between sets of heads, and is the same on every worker."""
        return 1 + zlib.crc32(repr((self.reference, sorted(self.versions.items()))).encode())

    @property
    def silent(self) -> str | None:
        """Why no alert can be raised, as a key of `SILENT`; None if one can."""
        if self.heads:
            return None
        return "no_reference" if self.reference == SHIPPED else "no_patterns"
