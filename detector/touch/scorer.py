"""The touch detector: one model file, and the one path by which anything is scored."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from detector.core import serialisation
from detector.core.embeddings import Embedded
from detector.core.pooling import Floats, Integers, advance
from detector.core.trajectory import to_trajectory
from detector.errors import FormatError, TapwatchError
from detector.interface import ANOMALY, HeadFacts, Looks, ReferenceFacts, Uploads
from detector.points import Points, Recording, player_key
from detector.touch.evidence import explain
from detector.touch.features.closing import close_events
from detector.touch.features.excerpts import extend_trails, retrace
from detector.touch.features.filling import Filled, fill_windows
from detector.touch.features.windows import describe_windows
from detector.touch.fitting import defer_to, describe, fit_anomaly, fit_head, fit_known, respect
from detector.touch.heads import Head, judge
from detector.touch.network.encoder import IS_CADENCE, KINSHIP, MACHINE
from detector.touch.network.model import Network
from detector.touch.reference import Reference, fit_reference, require_enough
from detector.touch.sessions import TouchSessions

SHIPPED = Path(__file__).parents[1] / "touch.safetensors"
REFERENCE_SESSIONS, REFERENCE_WINDOWS = 3000, 10_000
"""A larger reference is sampled down to this, which keeps it under 3 MiB."""


@dataclass(frozen=True)
class TouchScorer:
    """Implements `Scorer` for touches.

    `humans` (played by `players`) and `known` are the embeddings behind the shipped reference and
    patterns. `notes` says how the model was trained.
    """

    network: Network
    humans: Embedded
    players: Integers
    known: Mapping[str, Embedded]
    notes: Mapping[str, Any]

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Open a model file, by default the shipped one."""
        try:
            arrays, notes = serialisation.unpack("touch model", Path(path or SHIPPED).read_bytes())
        except OSError as error:
            raise TapwatchError(f"cannot read the model {path}: {error.strerror}") from error
        network = Network().eval().requires_grad_(False)
        network.load_state_dict({name: torch.tensor(arrays[name]) for name in network.state_dict()})
        known = {name: _restore(arrays, f"known.{name}") for name in notes["known"]}
        return cls(network, _restore(arrays, "humans"), arrays["players"], known, notes["training"])

    def save(self, path: Path) -> None:
        arrays = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        arrays |= _store(self.humans, "humans") | {"players": self.players}
        for name, examples in self.known.items():
            arrays |= _store(examples, f"known.{name}")
        notes = {"known": list(self.known), "training": self.notes}
        path.write_bytes(serialisation.pack("touch model", arrays, notes))

    @cached_property
    def model(self) -> str:
        return self.network.fingerprint()

    @cached_property
    def shipped_reference(self) -> Reference:
        return fit_reference(self.network.metric, self.humans, self.players, IS_CADENCE)

    @cached_property
    def _shipped_heads(self) -> dict[str, Head]:
        return {
            name: fit_known(known, self.shipped_reference) for name, known in self.known.items()
        }

    def new_sessions(self) -> TouchSessions:
        return TouchSessions(self.model)

    def encode_reference(self, humans: Iterable[Recording]) -> bytes:
        names: list[str] = []

        def sessions() -> Iterator[Points]:
            for recording in humans:
                names.append(recording.player or recording.session)
                yield recording.points

        embedded = self.network.embed(sessions())
        judged = np.flatnonzero(embedded.counts)
        require_enough(len(judged))
        chosen = np.sort(np.random.default_rng(0).permutation(judged)[:REFERENCE_SESSIONS])
        players = self.number_players([names[i] for i in chosen]).astype(np.int32)
        arrays = _store(embedded.select(chosen).within(REFERENCE_WINDOWS), "humans")
        return serialisation.pack("reference", arrays | {"players": players}, {"model": self.model})

    def number_players(self, names: Sequence[str]) -> Integers:
        """Number a reference's players, below zero where this model was trained on them."""
        trained = set(self.notes.get("trained", ()))
        numbers = np.unique(names, return_inverse=True)[1]
        return np.where([player_key(name) in trained for name in names], ~numbers, numbers)

    def open_reference(self, encoded: bytes) -> Reference:
        arrays, notes = serialisation.unpack("reference", encoded)
        if notes["model"] != self.model:
            raise FormatError(
                f"the reference was encoded by model {notes['model']}, not by {self.model};"
                " publish it again with this model"
            )
        return fit_reference(self.network.metric, _restore(arrays, "humans"), arrays["players"])

    def describe_reference(self, reference: Reference) -> ReferenceFacts:
        return ReferenceFacts(
            sessions=len(reference.humans), players=reference.players, set_aside=reference.set_aside
        )

    def fit(
        self,
        examples: Sequence[Points],
        reference: Reference | None,
        counters: Sequence[Points] = (),
    ) -> Head:
        head = fit_head(self.network.embed(examples), reference or self.shipped_reference)
        return self._respecting(head, counters)

    def describe_head(self, head: Head, reference: Reference | None, budget: float) -> HeadFacts:
        return describe(head, reference or self.shipped_reference, budget)

    def shipped_heads(
        self, reference: Reference | None, counters: Mapping[str, Sequence[Points]] | None = None
    ) -> dict[str, Head]:
        heads = self._shipped_heads
        if reference:
            heads = {name: defer_to(head, reference) for name, head in heads.items()}
            heads[ANOMALY] = fit_anomaly(reference)
            vars(self).pop("shipped_reference", None)  # Tens of MB that this game has no use for.
        counters = counters or {}
        return {name: self._respecting(h, counters.get(name, ())) for name, h in heads.items()}

    def locate(self, sessions: Sequence[Points], reference: Reference | None) -> Floats:
        """Half a session's learned kinship, half the way in which it differs from people.

        Its windows that are most like a machine count most.
        """
        embedded = self.network.embed(sessions)
        weights = torch.from_numpy(embedded.windows[:, [MACHINE]]).sigmoid().numpy() + 0.2
        totals = np.where(embedded.counts[:, None] > 0, embedded.means(weights), np.float32(np.nan))
        means = torch.from_numpy(embedded.means(embedded.windows * weights) / totals)
        halves = means[:, KINSHIP], self.shipped_reference.whitening(means)
        return normalize(torch.cat([normalize(half) for half in halves], dim=1)).numpy()

    def _respecting(self, head: Head, counters: Sequence[Points]) -> Head:
        return respect(head, self.network.embed(counters)) if counters else head

    def step(
        self, sessions: TouchSessions, uploads: Uploads, heads: Mapping[str, Head], budget: float
    ) -> Looks:
        events = close_events(sessions.open_events, uploads, sessions.paths)
        filled = fill_windows(sessions.recent_events, uploads, events)
        trails = extend_trails(sessions.trails, sessions.recent_events, uploads, events, filled)
        rows, pools = self._pool(sessions, filled)
        looks, in_force = filled.looks[rows], list(heads.values())
        scores, thresholds = judge(in_force, pools, looks["number"], budget)

        @cache
        def trajectory(look: int) -> dict[str, list[Any]]:
            return to_trajectory(retrace(trails, looks[look], filled.traces[rows[look]]))

        def evidence(look: int, column: int) -> dict[str, Any]:
            reasons = explain(in_force[column], pools[look], self.network.encoder.statistics)
            return {"reasons": reasons, "trajectory": trajectory(look)}

        return Looks(
            patterns=tuple(heads),
            uploads=looks["upload"],
            t=looks["t"],
            events=looks["events"],
            scores=scores,
            thresholds=thresholds,
            evidence=evidence,
            faults=filled.faults,
        )

    def _pool(self, sessions: TouchSessions, filled: Filled) -> tuple[Integers, Tensor]:
        """Encode the new windows. Return the looks that can be judged, and their pools."""
        values, counts, looks = sessions.pools["values"], sessions.pools["count"], filled.looks
        if not len(looks):
            return np.arange(0), torch.empty(0, *values.shape[1:])
        windows = self.network.encode(describe_windows(filled))
        # A session taken over from another model has nothing pooled until its next window.
        slots, fresh = looks["slot"], looks["fresh"]
        rows = np.flatnonzero((counts[slots] > 0) | np.isin(slots, slots[fresh]))
        return rows, torch.from_numpy(advance(values, counts, slots[rows], fresh[rows], windows))


def _store(embedded: Embedded, name: str) -> serialisation.Arrays:
    return {
        f"{name}.windows": embedded.windows.astype(np.float16),
        f"{name}.counts": embedded.counts.astype(np.int32),
    }


def _restore(arrays: serialisation.Arrays, name: str) -> Embedded:
    windows, counts = arrays[f"{name}.windows"], arrays[f"{name}.counts"]
    return Embedded(windows.astype(np.float32), counts.astype(np.int64))
