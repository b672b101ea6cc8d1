"""The avatar detector, and the one path by which positions are scored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from detector.avatar import features, resampling
from detector.avatar.evidence import explain, retrace
from detector.avatar.fitting import fit_head
from detector.avatar.heads import Head, count_windows, score_looks
from detector.avatar.reference import Reference, open_reference
from detector.avatar.sessions import AvatarSessions
from detector.avatar.windows import MODEL, describe_whole, embed_all, even_out
from detector.core import references
from detector.core.embeddings import Embeddings
from detector.core.judging import describe_head, judge_sessions
from detector.core.pooling import SPANS, Floats
from detector.core.references import Human
from detector.core.sketches import Play, Sketch, pack_embedding, pack_excerpt, points_of
from detector.core.trajectory import to_trajectory
from detector.errors import RefusedError
from detector.interface import HeadFacts, Judgement, Looks, ReferenceFacts, Uploads

_KIND = "avatar reference"
_NEEDS = "with 20 s of movement or more (longer under 5 positions a second)"


class AvatarScorer:
    """Implements `Scorer` for positions. It has no weights: all it knows comes from the game."""

    model = MODEL

    @classmethod
    def load(cls) -> Self:
        return cls()

    def new_sessions(self) -> AvatarSessions:
        return AvatarSessions(self.model)

    def encode_reference(self, humans: Iterable[Human]) -> bytes:
        return references.pack(
            _KIND, self.model, references.embed_humans(humans, embed_all, _NEEDS)
        )

    def open_reference(self, encoded: bytes) -> Reference:
        return open_reference(references.unpack(_KIND, self.model, encoded))

    def describe_reference(self, reference: Reference) -> ReferenceFacts:
        return ReferenceFacts(
            sessions=reference.sessions,
            players=reference.players,
            set_aside=0,
            members=list(reference.members),
            suspects=[],
        )

    def fit(
        self, examples: Sequence[Play], reference: Reference | None, negatives: Sequence[Play] = ()
    ) -> Head:
        if reference is None:
            raise RefusedError(
                "games differ in units and speed, so an avatar pattern needs this game's"
                " reference; publish its human sessions first"
            )
        return fit_head(examples, reference, negatives)

    def describe_head(self, head: Head, reference: Reference | None, budget: float) -> HeadFacts:
        return describe_head(head, head.humans, budget)

    def shipped_heads(
        self, reference: Reference | None, negatives: Mapping[str, Sequence[Play]] | None = None
    ) -> dict[str, Head]:
        return {}

    def locate(self, sessions: Sequence[Play], reference: Reference | None) -> Floats:
        """The direction in which each session differs from the game's humans."""
        places = np.array([describe_whole(points_of(play)) for play in sessions], np.float32)
        places = places.reshape(len(sessions), len(features.FEATURES))
        if reference:
            low, middle, high = reference.grains[min(reference.grains)].usual
            places = (places - middle) / (high - low + np.float32(0.01))
        return np.asarray(places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-9))

    def sketch(self, sessions: AvatarSessions, slots: Sequence[int]) -> list[Sketch]:
        sketches = []
        for slot in slots:
            trail = sessions.trails[slot]
            filled, grain = int(trail["filled"]), int(trail["cadence"])
            if not filled or grain >= len(resampling.STEP_MS):
                sketches.append(Sketch(b"", b""))
                continue
            look = {"filled": filled, "grain": grain, "t": trail["t"], "origin": trail["origin"]}
            rows = np.roll(trail["rows"], -filled if filled > resampling.KEPT else 0, axis=0)
            depth = max(int(count_windows(trail)), 0)
            embedding = pack_embedding(self.model, sessions.pools["values"][slot], depth, grain)
            sketches.append(Sketch(embedding, pack_excerpt(retrace(look, rows))))
        return sketches

    def judge(self, plays: Sequence[Play], heads: Mapping[str, Head], budget: float) -> Judgement:
        views, in_force = embed_all(plays), list(heads.values())
        finest = np.argmax([view.counts > 0 for view in views], axis=0)
        embedded = Embeddings.join(views).select(finest * len(plays) + np.arange(len(plays)))
        pools, depths, grains = embedded.pools, embedded.depths, finest[embedded.owners]
        return judge_sessions(
            score_looks(heads, pools, depths, grains, budget),
            embedded,
            lambda look, column: explain(
                in_force[column].rules.get(grains[look]), pools[look], depths[look]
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
            covered = np.isin(looks["grain"], [grain for head in in_force for grain in head.rules])
            sessions.pools["judged"][looks["slot"][covered]] = 1

        def evidence(look: int, column: int) -> dict[str, Any]:
            rule = in_force[column].rules.get(int(looks["grain"][look]))
            trajectory = to_trajectory(retrace(looks[look], followed.rows[look]))
            return {"reasons": explain(rule, pools[look], depths[look]), "trajectory": trajectory}

        scores = score_looks(heads, pools, depths, looks["grain"], budget)
        return Looks(
            *scores.fields(), looks["upload"], looks["t"], looks["steps"], evidence, followed.faults
        )
