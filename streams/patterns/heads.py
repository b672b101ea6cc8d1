"""From the catalog to the heads in force, the same on every worker."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import attrgetter
from typing import Any, TypeVar

from detector.errors import RefusedError, TapwatchError
from detector.interface import DEFAULT_BUDGET, Scorer
from streams.lanes import Lane
from streams.messages import join_label
from streams.patterns import records
from streams.patterns.catalog import Catalog

AnyScorer = Scorer[Any, Any, Any]
T = TypeVar("T")
SHIPPED = 0
"""The version of a pattern or a reference that came with the model."""
SILENT = {
    "no_reference": "the game has no reference; publish its humans with `tapwatch reference`",
    "no_patterns": "no pattern is in force; publish one with `tapwatch patterns add`",
}


class NoReferenceError(TapwatchError):
    """The game has a reference, but none that this model can use."""


@dataclass(frozen=True)
class Heads:
    """Everything that judges a batch. `refused` says why a pointer's version is not in force.

    A head in shadow is named `trial/NAME`. `deciles` is empty until the game has a reference, and
    `exempt` says until when, by the player's hash.
    """

    heads: Mapping[str, Any]
    versions: dict[str, int]
    reference: int
    refused: Mapping[str, str]
    deciles: Mapping[str, float] = field(default_factory=dict)
    exempt: Mapping[str, float] = field(default_factory=dict)
    erasures: Sequence[records.Erasure] = ()

    def exempts(self, player: str | int | None, now_ms: int) -> bool:
        if player is None or not self.exempt:
            return False
        return now_ms < 1000 * self.exempt.get(records.player_hash(str(player)), 0)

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


class Fitter:
    """Fits only what has changed since its last call."""

    def __init__(self, scorer: AnyScorer, catalog: Catalog, lane: Lane) -> None:
        self._scorer, self._catalog, self._lane = scorer, catalog, lane
        self._made: dict[tuple[Any, ...], Any] = {}
        self._wanted: set[tuple[Any, ...]] = set()
        self._refused: dict[str, str] = {}

    def reference(self) -> tuple[int, Any]:
        """The game's reference and its version, or None. Raises NoReferenceError."""
        pointers, model = self._catalog.named(records.references(self._lane)), self._scorer.model
        if not pointers:
            return SHIPPED, None
        path = records.references(self._lane) + model

        def load(version: int) -> Any:
            blobs, _ = self._catalog.contents(path, version)
            return self._once((path, version), lambda: self._scorer.open_reference(b"".join(blobs)))

        candidates = pointers[model].candidates if model in pointers else ()
        if found := self._first(path, candidates, load):
            return found
        cause = self._refused.get(path, f"there is one only for {', '.join(pointers)}")
        raise NoReferenceError(
            f"the game has no usable reference for model {model} ({cause});"
            " publish one with `tapwatch reference`"
        )

    def fit(self, name: str, examples: list[bytes], negatives: list[bytes], reference: Any) -> Any:
        """With no examples, the shipped head of this name. Raises TapwatchError."""
        honest = [records.unpack_example(blob) for blob in negatives]
        if examples:
            return self._scorer.fit(list(map(records.unpack_example, examples)), reference, honest)
        if (head := self._scorer.shipped_heads(reference, {name: honest}).get(name)) is None:
            raise RefusedError("it has no examples")
        return head

    def version(self, name: str, version: int) -> Any:
        """The head of one version of a pattern, in force or not. Raises TapwatchError."""
        basis, reference = self.reference()
        if version == SHIPPED:
            if name not in (shipped := self.shipped()):
                raise RefusedError("this model ships no such pattern")
            return shipped[name]
        path = records.patterns(self._lane) + name
        contents = self._catalog.contents(path, version)
        key = (path, version, basis, *map(len, contents))  # Forgetting shortens a version.
        return self._once(key, lambda: self.fit(name, *contents, reference))

    def heads(self) -> Heads:
        """Raises NoReferenceError."""
        self._wanted, self._refused = set(), {}
        basis, reference = self.reference()
        chosen = {name: (SHIPPED, head) for name, head in self.shipped().items()}
        for name, pointer in self._catalog.named(records.patterns(self._lane)).items():
            path, make = records.patterns(self._lane) + name, partial(self.version, name)
            if pointer.state == "removed":
                chosen.pop(name, None)
            elif found := self._first(path, pointer.candidates, make):
                chosen[name] = found
            if pointer.trial is not None and (found := self._first(path, [pointer.trial], make)):
                chosen[join_label("trial", name)] = found
        heads = {name: head for name, (_, head) in chosen.items()}
        deciles = {name: self._decile(head, reference) for name, head in heads.items() if basis}
        self._made = {key: made for key, made in self._made.items() if key in self._wanted}
        return Heads(
            heads,
            {name: version for name, (version, _) in chosen.items()},
            basis,
            self._refused,
            deciles,
            {records.player_hash(e.player): e.until for e in self._catalog.exemptions.values()},
            sorted(self._catalog.erasures.values(), key=attrgetter("number")),
        )

    def shipped(self) -> dict[str, Any]:
        basis, reference = self.reference()
        return self._once(("shipped", basis), lambda: self._scorer.shipped_heads(reference))

    def _decile(self, head: Any, reference: Any) -> float:
        def describe() -> tuple[Any, float]:  # Holding the head keeps its id from being reused.
            return head, self._scorer.describe_head(head, reference, DEFAULT_BUDGET)["upper_decile"]

        return self._once(("decile", id(head), id(reference)), describe)[1]

    def _first(
        self, path: str, versions: Iterable[int], make: Callable[[int], T]
    ) -> tuple[int, T] | None:
        """Make the first of these versions that is whole and is not refused."""
        for version in versions:
            try:
                return version, make(version)
            except Exception as error:  # Whatever it is, one update must not stop every worker.
                self._refused.setdefault(path, f"version {version}: {error}")
        return None

    def _once(self, key: tuple[Any, ...], make: Callable[[], T]) -> T:
        self._wanted.add(key)
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made
