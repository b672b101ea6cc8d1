"""What every part of the benchmark is given."""

import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from replay.bench.figures import add_runs

FEWEST = 24
Run = Mapping[str, Any]


@dataclass(frozen=True)
class Measuring:
    broker: str
    folder: Path
    figures: dict[str, Any]
    runs: int = 3
    size: float = 1
    data: Path | None = field(
        default_factory=lambda: Path(path) if (path := os.environ.get("TAPWATCH_DATA")) else None
    )

    @property
    def _each_run(self) -> range:
        return range(self.runs)

    def _add(self, runs: Iterable[Run]) -> None:
        add_runs(self.figures, list(runs))

    def _scaled(self, count: int) -> int:
        return max(FEWEST, round(count * self.size))

    def _has_data(self, what: str) -> bool:
        if not self.data:
            print(f"skipped {what}: TAPWATCH_DATA is not set", file=sys.stderr)
        return self.data is not None
