"""The avatar detector, and the one path by which positions are scored."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from detector.avatar import features, resampling
from detector.avatar.evidence import explain
from detector.avatar.fitting import fit_head
from detector.avatar.heads import Head, judge
from detector.avatar.reference import Reference, encode_reference, open_reference
from detector.avatar.sessions import AvatarSessions
from detector.avatar.windows import describe_whole, even_out
from detector.core.pooling import SPANS, Floats
from detector.errors import RefusedError
from detector.interface import HeadFacts, Looks, ReferenceFacts, Uploads
from detector.points import Points, Recording

REVISION = 1
"""Raise it when a feature's meaning changes, so that references are published again."""


class AvatarScorer:
    """Implements `Scorer` for positions. It has no weights: all it knows comes from the game."""

    @classmethod
    def load(cls) -> Self:
        return cls()

    @cached_property
    def model(self) -> str:
        sizes = (
            features.WINDOW,
            resampling.STEP_MS,
            resampling.KEPT,
            resampling.FIRST_LOOK,
            resampling.STRIDE,
        )
        recipe = repr((REVISION, list(features.FEATURES), sizes, SPANS))
        return hashlib.sha256(recipe.encode()).hexdigest()[:16]

    def new_sessions(self) -> AvatarSessions:
        return AvatarSessions(self.model)

    def encode_reference(self, humans: Iterable[Recording]) -> bytes:
        return encode_reference(humans, self.model)

    def open_reference(self, encoded: bytes) -> Reference:
        return open_reference(encoded, self.model)

    def describe_reference(self, reference: Reference) -> ReferenceFacts:
        return {"sessions": reference.sessions, "players": reference.players, "set_aside": 0}

    def fit(
        self,
        examples: Sequence[Points],
        reference: Reference | None,
        counters: Sequence[Points] = (),
    ) -> Head:
        if reference is None:
            raise RefusedError(
                "games differ in units and speed, so an avatar pattern needs this game's"
                " reference; publish its human sessions first"
            )
        return fit_head(examples, reference, counters)

    def describe_head(self, head: Head, reference: Reference | None, budget: float) -> HeadFacts:
        rule = head[min(head)]
        humans, scores = rule.humans, rule.human_scores
        excess = humans.peaks(scores - rule.threshold.at(humans.numbers, budget))
        return {
            "threshold": float(rule.threshold.at(np.ones(1, np.int64), budget)[0]),
            "example_scores": rule.example_scores.tolist(),
            "examples_set_aside": rule.set_aside,
            "reference_flagged": int((excess > 0).sum()),
            "highest_human": float(scores.max()),
            "upper_decile": float(np.quantile(scores, 0.9)),
        }

    def shipped_heads(
        self, reference: Reference | None, counters: Mapping[str, Sequence[Points]] | None = None
    ) -> dict[str, Head]:
        return {}

    def locate(self, sessions: Sequence[Points], reference: Reference | None) -> Floats:
        """The direction in which each session differs from the game's humans."""
        places = np.array([describe_whole(points) for points in sessions], np.float32)
        places = places.reshape(len(sessions), len(features.FEATURES))
        if reference:
            low, middle, high = reference.grains[min(reference.grains)].usual
            places = (places - middle) / (high - low + np.float32(0.01))
        return np.asarray(places / (np.linalg.norm(places, axis=1, keepdims=True) + 1e-9))

    def step(
        self, sessions: AvatarSessions, uploads: Uploads, heads: Mapping[str, Head], budget: float
    ) -> Looks:
        followed = resampling.follow(sessions.trails, uploads)
        looks, in_force = followed.looks, list(heads.values())
        if len(looks):
            pools = sessions.pool(looks, even_out(followed.describe()))
            scores, thresholds = judge(in_force, pools, looks, budget)
            covered = np.isin(looks["grain"], [grain for head in in_force for grain in head])
            sessions.pools["judged"][looks["slot"][covered]] = 1
        else:
            pools = np.empty((0, len(SPANS), len(features.FEATURES)), np.float32)
            scores = thresholds = np.empty((0, len(heads)), np.float32)
        return Looks(
            patterns=tuple(heads),
            uploads=looks["upload"],
            t=looks["t"],
            events=looks["steps"],
            scores=scores,
            thresholds=thresholds,
            evidence=lambda look, column: explain(
                in_force[column].get(int(looks["grain"][look])), followed, pools, look
            ),
            faults=followed.faults,
        )
