"""The touch detector: one model file, and the one path by which anything is scored."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from detector.core import references
from detector.core.embeddings import Embeddings
from detector.core.judging import describe_head, judge_sessions, upper_decile
from detector.core.packing import pack_excerpt
from detector.core.pooling import Floats, Integers, advance
from detector.core.references import Human
from detector.core.scores import Rank
from detector.core.sketches import (
    Play,
    Sketch,
    embed_plays,
    pack_embedding,
    points_of,
)
from detector.core.trajectory import to_trajectory
from detector.interface import HeadFacts, Judgement, Looks, ReferenceFacts, Uploads
from detector.points import POINT
from detector.recording.batches import session_log, track_strokes
from detector.touch.batch import Batch
from detector.touch.evidence import explain
from detector.touch.features.closing import close_events
from detector.touch.features.excerpts import extend_trails, retrace
from detector.touch.features.filling import Filled, fill_windows, latest_traces
from detector.touch.features.windows import describe_windows
from detector.touch.fitting import add_negatives, fit_head
from detector.touch.heads import Head, score_looks
from detector.touch.network.architecture import CLUSTER_EMBEDDING, MACHINE
from detector.touch.network.metric import unit
from detector.touch.network.model import Model
from detector.touch.network.runtime import Network
from detector.touch.packaged import SHIPPED
from detector.touch.reference import Reference
from detector.touch.sessions import TouchSessions
from detector.touch.shipped import shipped_heads, trusted, without_machines

_KIND, _NEEDS = "reference", "of 20 events or more"
_ROUNDING = 0.01


@dataclass(frozen=True)
class TouchScorer:
    """Implements `Scorer` for touches."""

    file: Model
    without: Collection[Any] = ()
    """Operators that its banks lack, so that an evaluation can test on them."""
    largest_bank: float = np.inf
    """A limit on its banks' sessions, which makes a fit quicker and less accurate."""

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """Open a model file, by default the shipped one."""
        return cls(Model.load(path or SHIPPED))

    @property
    def model(self) -> str:
        return self.file.name

    @property
    def network(self) -> Network:
        return self.file.network

    @cached_property
    def _generic(self) -> Reference:
        return Reference(self.file, self.file.humans, np.arange(self.file.people), generic=True)

    def new_sessions(self) -> TouchSessions:
        return TouchSessions(self.model, len(self.network.dimensions))

    def embed(self, plays: Sequence[Play]) -> Embeddings:
        return embed_plays(plays, self.model, len(self.network.dimensions), self.network.embed)

    def encode_reference(
        self, humans: Iterable[Human], cleared: Collection[str] = (), *, fitted: bool = True
    ) -> bytes:
        stored = references.embed_humans(humans, self._embed_humans, _NEEDS, cleared)
        if fitted:
            from detector.touch.game import fit_game  # This loads torch, which workers never do.

            chosen = trusted(Reference.open(self.file, stored))
            fit = fit_game(self.file, stored, chosen, self.without, self.largest_bank)
            stored = replace(stored, fit=fit)
        return references.pack(_KIND, self.model, stored)

    def _embed_humans(self, plays: Sequence[Play]) -> list[Embeddings]:
        """A sketch's excerpt stands in for its first window, which is unlike all later ones."""
        embedded = self.embed(plays)
        skipped = embedded.peaks((embedded.depths - embedded.numbers).astype(np.float32)) > 1
        pairs = zip(plays, skipped, strict=True)
        excerpts = self.network.embed(
            points_of(p) if late else np.zeros(0, POINT) for p, late in pairs
        )
        first = excerpts.windows[excerpts.numbers == 1]
        return [Embeddings.of(first, np.minimum(excerpts.counts, 1)).then(embedded)]

    def open_reference(self, encoded: bytes) -> Reference:
        stored = references.unpack(_KIND, self.model, encoded)
        return without_machines(Reference.open(self.file, stored))

    def describe_reference(self, reference: Reference) -> ReferenceFacts:
        return ReferenceFacts(
            sessions=len(reference.humans),
            players=len(np.unique(reference.players)),
            fitted=reference.classifier is not None,
            set_aside=reference.set_aside,
            members=list(reference.members),
            suspects=list(reference.suspects),
        )

    def fit(
        self,
        examples: Sequence[Play],
        reference: Reference | None,
        negatives: Sequence[Play] = (),
        *,
        weak: bool = False,
    ) -> Head:
        head = fit_head(self.embed(examples), reference or self._generic, weak)
        return self._with(head, negatives)

    def describe_head(self, head: Head, reference: Reference | None, budget: float) -> HeadFacts:
        return describe_head(head, head.reference.humans, budget)

    def upper_decile(self, head: Head) -> float:
        return upper_decile(head, head.reference.humans)

    def shipped_heads(
        self, reference: Reference | None, negatives: Mapping[str, Sequence[Play]] | None = None
    ) -> dict[str, Head]:
        heads = shipped_heads(reference or self._generic)
        return {
            name: self._with(head, (negatives or {}).get(name, ())) for name, head in heads.items()
        }

    def _with(self, head: Head, negatives: Sequence[Play]) -> Head:
        return (
            add_negatives(head, self.embed(negatives))
            if negatives and head.example_scores
            else head
        )

    def locate(self, sessions: Sequence[Play], reference: Reference | None) -> Floats:
        """Half a session's cluster embedding, and half the way in which it differs from people."""
        embedded = self.embed(sessions)
        pools = embedded.pools[:, 1:]
        odds = pools[..., MACHINE, None]  # Machines count most: this is 0.2 more than its sigmoid.
        weights = np.asarray(0.7 + np.tanh(odds / 2) / 2, np.float32)
        totals = np.where(
            embedded.counts[:, None] > 0, embedded.means(weights.sum(1)), np.float32(np.nan)
        )
        means = embedded.means((weights.mT @ pools)[:, 0]) / totals
        whitened = self._generic.whitening.of_pool(1)(means[:, None]).values[:, 0]
        return np.asarray(unit(np.hstack([unit(means[:, CLUSTER_EMBEDDING]), unit(whitened)])))

    def sketch(self, sessions: TouchSessions, slots: Sequence[int]) -> list[Sketch]:
        sketches, rows = [], np.array(slots, np.int64)
        latest = (*latest_traces(sessions.recent_events, rows), sessions.pools.read(rows))
        for slot, look, trace, pools in zip(rows.tolist(), *latest, strict=True):
            trails = {slot: (sessions.trails[slot], int(look["steps"]))}
            excerpt = pack_excerpt(retrace(trails, look, trace)) if look["events"] else b""
            embedding = pack_embedding(self.model, pools, sessions.pools.counters[slot])
            strokes = session_log(sessions.recent_strokes[slot], sessions.logs[slot]).to_bytes()
            sketches.append(Sketch(embedding, excerpt, strokes=strokes))
        return sketches

    def shortlist(self, plays: Sequence[Play], head: Head, budget: float) -> Integers:
        if head.rank is Rank.ANOMALY:  # Its ceiling is its score, which `judge` would repeat.
            return np.arange(len(plays))
        embedded = self.embed(plays)
        highest = embedded.peaks(head.ceiling(Batch.of(embedded)).max(1))
        return np.flatnonzero(highest > head.threshold(budget) - _ROUNDING)

    def judge(self, plays: Sequence[Play], heads: Mapping[str, Head], budget: float) -> Judgement:
        embedded, in_force = self.embed(plays), list(heads.values())
        batch = Batch.of(embedded)
        return judge_sessions(
            score_looks(heads, batch, budget),
            embedded,
            lambda look, column: explain(batch, look, in_force[column].reference),
        )

    def step(
        self, sessions: TouchSessions, uploads: Uploads, heads: Mapping[str, Head], budget: float
    ) -> Looks:
        events = close_events(sessions.open_events, uploads, sessions.paths)
        filled = fill_windows(sessions.recent_events, uploads, events, sessions.measures)
        trails = extend_trails(sessions.trails, sessions.recent_events, uploads, events, filled)
        loops = track_strokes(sessions.recent_strokes, sessions.logs, uploads, events, filled)
        rows, pools, depths = self._pool(sessions, filled)
        looks, in_force = filled.looks[rows], list(heads.values())
        batch = Batch(pools, depths, loops.scores[rows])

        @cache
        def trajectory(look: int) -> dict[str, list[Any]]:
            return to_trajectory(retrace(trails, looks[look], filled.traces[rows[look]]))

        def evidence(look: int, column: int) -> dict[str, Any]:
            if in_force[column].rank is Rank.RECORDING:
                return {"trajectory": trajectory(look)} | loops.evidence(rows[look])
            reasons = explain(batch, look, in_force[column].reference)
            return {"reasons": reasons, "trajectory": trajectory(look)}

        scores = score_looks(heads, batch, budget)
        return Looks(
            *scores.fields(), looks["upload"], looks["t"], looks["events"], evidence, filled.faults
        )

    def _pool(self, sessions: TouchSessions, filled: Filled) -> tuple[Integers, Floats, Integers]:
        """Encode the new windows. Return the looks that can be judged, their pools and depths."""
        if not len(looks := filled.looks):
            return np.arange(0), sessions.pools.read(np.arange(0)), np.arange(0)
        windows = self.network.encode(describe_windows(filled))
        slots, owners = np.unique(looks["slot"], return_inverse=True)
        values, depths = sessions.pools.read(slots), sessions.pools.counters[slots]
        # A session taken over from another model has nothing pooled until its next window.
        rows = np.flatnonzero((depths + np.bincount(owners, looks["fresh"]))[owners])
        pools, reached = advance(values, depths, owners[rows], looks["fresh"][rows], windows)
        sessions.pools.write(slots, values)
        sessions.pools.counters[slots] = depths
        return rows, pools, reached
