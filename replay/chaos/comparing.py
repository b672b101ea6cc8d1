"""Counting the records that are lost, duplicated or wrong."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

ROUNDING = 1e-3
"""Relative. Batches differ between the workers and the audit, and so the last digits of scores."""


@dataclass
class Tally:
    checked: Counter[str] = field(default_factory=Counter)
    """How many there were of each kind of record."""
    faults: dict[str, list[str]] = field(
        default_factory=lambda: {"lost": [], "duplicated": [], "wrong": []}
    )

    @property
    def counts(self) -> tuple[int, ...]:
        """How many were lost, duplicated and wrong."""
        return tuple(map(len, self.faults.values()))

    def compare(
        self, kind: str, expected: Mapping[Any, Any], found: Iterable[tuple[Hashable, Any]]
    ) -> None:
        """Each record has a name, by which it is expected once, and a value."""
        seen: set[Hashable] = set()
        for name, value in found:
            self.checked[kind] += 1
            if name in seen:
                self.faults["duplicated"].append(f"{kind} {name}")
            elif name not in expected:
                self.faults["wrong"].append(f"{kind} {name} is not expected")
            elif places := differences(expected[name], value):
                self.faults["wrong"].append(f"{kind} {name} differs in {', '.join(places[:5])}")
            seen.add(name)
        self.faults["lost"] += [f"{kind} {name}" for name in expected.keys() - seen]


def differences(expected: Any, found: Any, place: str = "") -> list[str]:
    """Where two JSON-like values differ by more than rounding."""
    if isinstance(expected, dict) and isinstance(found, dict) and expected.keys() == found.keys():
        return [
            p for key in expected for p in differences(expected[key], found[key], f"{place}.{key}")
        ]
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return [p for pair in zip(expected, found, strict=True) for p in differences(*pair, place)]
    if isinstance(expected, float) and isinstance(found, float) and place != ".t":
        same = math.isclose(expected, found, rel_tol=ROUNDING, abs_tol=ROUNDING)
    elif place.endswith(".reasons"):  # A figure in a sentence may be rounded either way.
        same = re.sub(r"[\d.,]+", "", str(expected)) == re.sub(r"[\d.,]+", "", str(found))
    else:
        same = expected == found
    return [] if same else [f"{place or 'value'} ({expected!r:.60} against {found!r:.60})"]
