"""From the catalog to the heads in force, the same on every worker."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

from detector.errors import RefusedError, TapwatchError
from streams.lanes import Lane
from streams.messages import join_label
from streams.patterns import records
from streams.patterns.catalog import Catalog
from streams.patterns.heads import SHIPPED, AnyScorer, Heads

T = TypeVar("T")


class NoReferenceError(TapwatchError):
    """The game has a reference, but none that this model can use."""


class Fitter:
    """Fits only what has changed since its last call."""

    def __init__(self, scorer: AnyScorer, catalog: Catalog, lane: Lane) -> None:
        self.scorer, self.catalog, self.lane = scorer, catalog, lane
        self._made: dict[tuple[Any, ...], Any] = {}
        self._wanted: set[tuple[Any, ...]] = set()
        self._refused: dict[str, str] = {}

    def after(self, changes: Mapping[str, bytes | None]) -> "Fitter":
        """The fitter of a topic that has these records too. It starts with this one's heads."""
        other = Fitter(self.scorer, self.catalog.after(changes), self.lane)
        other._made = dict(self._made)
        return other

    def pointer(self, name: str) -> records.Pointer:
        """A pattern's pointer, or what stands for one where it has never been changed."""
        if pointer := self.catalog.pointers.get(records.patterns(self.lane) + name):
            return pointer
        return records.Pointer(version=SHIPPED) if name in self.shipped() else records.UNUSED

    def names(self) -> set[str]:
        """Every pattern that the lane has or has had."""
        return {*self.catalog.named(records.patterns(self.lane)), *self.shipped()}

    def reference(self) -> tuple[int, Any]:
        """The game's reference and its version, or None. Raises NoReferenceError."""
        pointers, model = self.catalog.named(records.references(self.lane)), self.scorer.model
        if not pointers:
            return SHIPPED, None
        path = records.references(self.lane) + model

        def load(version: int) -> Any:
            blobs, _ = self.catalog.contents(path, version)
            key = path, version, self.catalog.manifest(path, version).blobs  # Forgetting edits it.
            return self._once(key, lambda: self.scorer.open_reference(b"".join(blobs)))

        candidates = pointers[model].candidates if model in pointers else ()
        if found := self._first(path, candidates, load):
            return found
        cause = self._refused.get(path, f"there is one only for {', '.join(pointers)}")
        raise NoReferenceError(
            f"the game has no usable reference for model {model} ({cause});"
            " publish one with `tapwatch reference`"
        )

    def fit(
        self,
        name: str,
        examples: list[bytes],
        negatives: list[bytes],
        reference: Any,
        weak: bool = False,
    ) -> Any:
        """With no examples, the shipped head of this name. Raises TapwatchError."""
        honest = [records.unpack_example(blob) for blob in negatives]
        if examples:
            plays = list(map(records.unpack_example, examples))
            return self.scorer.fit(plays, reference, honest, weak=weak)
        if (head := self.scorer.shipped_heads(reference, {name: honest}).get(name)) is None:
            raise RefusedError("it has no examples")
        return head

    def version(self, name: str, version: int, weak: bool = False) -> Any:
        """The head of one version of a pattern, in force or not. Raises TapwatchError.

        With `weak`, as in shadow, examples that look like ordinary play are not refused.
        """
        reference = self.reference()[1]
        if version == SHIPPED:
            if name not in (shipped := self.shipped()):
                raise RefusedError("this model ships no such pattern")
            return shipped[name]
        path = records.patterns(self.lane) + name
        contents = self.catalog.contents(path, version)
        key = (path, version, weak, *map(len, contents))  # Forgetting shortens a version.
        return self._against(reference, key, lambda: self.fit(name, *contents, reference, weak))

    def heads(self) -> Heads:
        """Raises NoReferenceError."""
        self._wanted, self._refused = set(), {}
        basis = self.reference()[0]
        chosen = {name: (SHIPPED, head) for name, head in self.shipped().items()}
        for name, pointer in self.catalog.named(records.patterns(self.lane)).items():
            path, make = records.patterns(self.lane) + name, partial(self.version, name)
            if pointer.state == "removed":
                chosen.pop(name, None)
            elif found := self._first(path, pointer.candidates, make):
                chosen[name] = found
            trials = [] if pointer.trial is None else [pointer.trial]
            if found := self._first(path, trials, partial(make, weak=True)):
                chosen[join_label("trial", name)] = found
        heads = {name: head for name, (_, head) in chosen.items()}
        deciles = {name: self.scorer.upper_decile(head) for name, head in heads.items() if basis}
        self._made = {key: made for key, made in self._made.items() if key in self._wanted}
        return Heads(
            heads,
            {name: version for name, (version, _) in chosen.items()},
            basis,
            self._refused,
            deciles,
            dict(self.catalog.exemptions),
            sorted(self.catalog.erasures.values(), key=attrgetter("number")),
            dict(self.catalog.waivers),
            dict(self.catalog.withdrawals),
        )

    def shipped(self) -> dict[str, Any]:
        reference = self.reference()[1]
        return self._against(reference, ("shipped",), lambda: self.scorer.shipped_heads(reference))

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

    def _against(self, reference: Any, key: tuple[Any, ...], make: Callable[[], T]) -> T:
        """Make it once for each reference. Holding the reference keeps its id from being reused."""
        return self._once((*key, id(reference)), lambda: (reference, make()))[1]

    def _once(self, key: tuple[Any, ...], make: Callable[[], T]) -> T:
        self._wanted.add(key)
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made
