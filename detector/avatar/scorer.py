"""The avatar detector, and the one path by which positions are scored."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from detector.avatar import features, resampling
from detector.avatar.evidence import explain, retrace
from detector.avatar.fitting import fit_anomaly, fit_head
from detector.avatar.heads import Head, score_looks
from detector.avatar.reference import Reference
from detector.avatar.resampling import count_windows
from detector.avatar.sessions import AvatarSessions
from detector.avatar.windows import MODEL, describe_whole, embed_all, even_out
from detector.core import references
from detector.core.embeddings import Embeddings
from detector.core.judging import describe_head, judge_sessions, upper_decile
from detector.core.packing import pack_excerpt
from detector.core.pooling import SPANS, Floats, Integers
from detector.core.references import Human
from detector.core.sketches import Play, Sketch, pack_embedding, points_of
from detector.core.trajectory import to_trajectory
from detector.errors import RefusedError
from detector.interface import ANOMALY, HeadFacts, Judgement, Looks, ReferenceFacts, Uploads

_KIND = "avatar reference"
_NEEDS = "with 20 s of movement or more (longer under 5 positions a second)"


class AvatarScorer:
    """Implements `Scorer` for positions. It has no network: its features are plain statistics."""

    model = MODEL

    @classmethod
    def load(cls) -> Self:
        return cls()

    def new_sessions(self) -> AvatarSessions:
        return AvatarSessions(self.model)

    def encode_reference(
        self, humans: Iterable[Human], cleared: Collection[str] = (), *, fitted: bool = True
    ) -> bytes:
        return references.pack(
            _KIND, self.model, references.embed_humans(humans, embed_all, _NEEDS, cleared)
        )

    def open_reference(self, encoded: bytes) -> Reference:
        stored = references.unpack(_KIND, self.model, encoded)
        return Reference(stored.views, stored.players, stored.members)

    def describe_reference(self, reference: Reference) -> ReferenceFacts:
        return ReferenceFacts(
            sessions=len(reference.players),
            players=len(np.unique(reference.players)),
            fitted=True,
            set_aside=0,
            members=list(reference.members),
            suspects=[],
        )

    def fit(
        self,
        examples: Sequence[Play],
        reference: Reference | None,
        negatives: Sequence[Play] = (),
        *,
        weak: bool = False,
    ) -> Head:
        if reference is None:
            raise RefusedError(
                "games differ in units and speed, so an avatar pattern needs this game's"
                " reference; publish its human sessions first"
            )
        return fit_head(examples, reference, negatives, weak)

    def describe_head(self, head: Head, reference: Reference | None, budget: float) -> HeadFacts:
        return describe_head(head, head.humans, budget)

    def upper_decile(self, head: Head) -> float:
        return upper_decile(head, head.humans)

    def shipped_heads(
        self, reference: Reference | None, negatives: Mapping[str, Sequence[Play]] | None = None
    ) -> dict[str, Head]:
        if reference is None or not reference.resolutions:
            return {}
        return {ANOMALY: fit_anomaly(reference, (negatives or {}).get(ANOMALY, ()))}

    def locate(self, sessions: Sequence[Play], reference: Reference | None) -> Floats:
        """The direction in which each session differs from the game's humans."""
        places = np.array([describe_whole(points_of(play)) for play in sessions], np.float32)
        places = places.reshape(len(sessions), len(features.FEATURES))
        if reference and reference.resolutions:
            low, middle, high = reference.resolutions[min(reference.resolutions)].usual
            places = (places - middle) / (high - low + np.float32(0.01))
        return np.asarray(places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-9))

    def sketch(self, sessions: AvatarSessions, slots: Sequence[int]) -> list[Sketch]:
        sketches = []
        for slot, pools in zip(slots, sessions.pools.read(np.array(slots, np.int64)), strict=True):
            trail = sessions.trails[slot]
            filled, resolution = int(trail["filled"]), int(trail["cadence"])
            if not filled or resolution >= len(resampling.STEP_MS):
                sketches.append(Sketch(b"", b""))
                continue
            look = {
                "filled": filled,
                "resolution": resolution,
                "t": trail["t"],
                "origin": trail["origin"],
            }
            rows = np.roll(trail["rows"], -filled if filled > resampling.KEPT else 0, axis=0)
            depth = max(int(count_windows(trail)), 0)
            embedding = pack_embedding(self.model, pools, depth, resolution)
            sketches.append(Sketch(embedding, pack_excerpt(retrace(look, rows))))
        return sketches

    def shortlist(self, plays: Sequence[Play], head: Head, budget: float) -> Integers:
        return np.arange(len(plays))

    def judge(self, plays: Sequence[Play], heads: Mapping[str, Head], budget: float) -> Judgement:
        views, in_force = embed_all(plays), list(heads.values())
        finest = np.argmax([view.counts > 0 for view in views], axis=0)
        embedded = Embeddings.join(views).select(finest * len(plays) + np.arange(len(plays)))
        pools, depths, resolutions = embedded.pools, embedded.depths, finest[embedded.owners]
        return judge_sessions(
            score_looks(heads, pools, depths, resolutions, budget),
            embedded,
            lambda look, column: explain(
                in_force[column].rules.get(resolutions[look]), pools[look], depths[look]
            ),
        )

    def step(
        self, sessions: AvatarSessions, uploads: Uploads, heads: Mapping[str, Head], budget: float
    ) -> Looks:
        followed = resampling.follow(sessions.trails, uploads)
        looks, in_force = followed.looks, list(heads.values())
        pools, depths = (
            np.empty((0, len(SPANS), len(features.FEATURES)), np.float32),
            count_windows(looks),
        )
        if len(looks):
            pools = sessions.pool(looks, even_out(followed.describe()))
            covered = np.isin(
                looks["resolution"], [resolution for head in in_force for resolution in head.rules]
            )
            sessions.pools.counters[looks["slot"][covered]] = 1

        def evidence(look: int, column: int) -> dict[str, Any]:
            rule = in_force[column].rules.get(int(looks["resolution"][look]))
            trajectory = to_trajectory(retrace(looks[look], followed.rows[look]))
            return {"reasons": explain(rule, pools[look], depths[look]), "trajectory": trajectory}

        scores = score_looks(heads, pools, depths, looks["resolution"], budget)
        return Looks(
            *scores.fields(), looks["upload"], looks["t"], looks["steps"], evidence, followed.faults
        )
