"""Tapwatch under harder conditions: no reference, no examples, or wrong labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from detector.core.embeddings import Embedded
from detector.errors import RefusedError
from detector.interface import ANOMALY, DEFAULT_BUDGET
from detector.points import HUMAN
from detector.touch.fitting import fit_head
from detector.touch.heads import Head
from detector.touch.reference import Reference
from replay.data.strokes import Indices
from replay.evaluation.method import Verdicts
from replay.evaluation.touch.episodes import Draw, Result, draw, play, split_humans
from replay.evaluation.touch.grounds import Ground
from replay.evaluation.touch.ours import Ours, decide
from replay.evaluation.touch.summary import Rate

SHOTS = 5
CONTAMINATION = 0.03


@dataclass(frozen=True)
class Stress:
    ours: Ours
    ground: Ground
    embedded: Embedded
    seeds: int

    @cached_property
    def references(self) -> list[Reference]:
        return [self._reference(split_humans(self.ground, s)[0]) for s in range(self.seeds)]

    @cached_property
    def shipped(self) -> list[dict[str, Head]]:
        return [self.ours.scorer.shipped_heads(reference) for reference in self.references]

    def draws(self, shots: int = SHOTS) -> Iterator[Draw]:
        for seed in range(self.seeds):
            drawn = (draw(self.ground, family, shots, seed) for family in self.ground.families)
            yield from filter(None, drawn)

    def head(self, drawn: Draw) -> Head | None:
        try:
            return fit_head(self.embedded.select(drawn.examples), self.references[drawn.seed])
        except RefusedError:
            return None

    def without_reference(self) -> Rate:
        """The shipped patterns alone, on every unseen human."""
        heads = list(self.ours.scorer.shipped_heads(None).values())
        return _rate([self._decide(heads, self.ground.strangers(HUMAN), DEFAULT_BUDGET)])

    def all_heads(self) -> Rate:
        """The game's reference, with the shipped heads and every family's head live at once."""
        heads = [list(shipped.values()) for shipped in self.shipped]
        for drawn in self.draws():
            heads[drawn.seed] += filter(None, [self.head(drawn)])
        tests = [split_humans(self.ground, seed)[1] for seed in range(self.seeds)]
        verdicts = [self._decide(*each, DEFAULT_BUDGET) for each in zip(heads, tests, strict=True)]
        judged = np.concatenate([t[v.judged] for t, v in zip(tests, verdicts, strict=True)])
        return replace(_rate(verdicts), sessions=len(np.unique(judged)))

    def anomaly(self) -> Iterator[Result]:
        """Every unseen cheat against the `anomaly` head, which is given no example."""
        for seed, shipped in enumerate(self.shipped):
            humans, episode = split_humans(self.ground, seed)[1], partial(self._notice, shipped)
            for family in self.ground.families:
                drawn = Draw(family, seed, humans[:0], self.ground.strangers(family), humans)
                yield play(self.ground, episode, drawn)

    def mislabelled(self) -> Iterator[Result]:
        """One of the five examples is a human, who is in neither the reference nor the tests."""
        for drawn in self.draws():
            human = np.random.default_rng(drawn.seed).choice(drawn.humans)
            examples = np.append(drawn.examples[:-1], human)
            wrong = replace(drawn, examples=examples, humans=drawn.humans[drawn.humans != human])
            yield self._play(self.references[drawn.seed], wrong)

    def contaminated(self) -> Iterator[Result]:
        """The reference holds sessions of the very cheat: 3% of it, and one at least."""
        for drawn in self.draws():
            humans = split_humans(self.ground, drawn.seed)[0]
            hidden = drawn.cheats[: max(round(CONTAMINATION * len(humans)), 1)]
            yield self._play(self._reference(np.append(humans, hidden)), drawn)

    def ordinary(self) -> Iterator[Result]:
        """Test humans are published as a cheat, and the head is tried on the others."""
        for seed, reference in enumerate(self.references):
            rng = np.random.default_rng(seed)
            for shots in (1, 1, 3, SHOTS):
                humans = rng.permutation(split_humans(self.ground, seed)[1])
                others = ~np.isin(self.ground.players[humans], self.ground.players[humans[:shots]])
                drawn = Draw(HUMAN, seed, humans[:shots], humans[:0], humans[others])
                yield self._play(reference, drawn)

    def _notice(self, shipped: dict[str, Head], _: Indices, tests: Indices) -> Verdicts:
        return self._decide([shipped[ANOMALY]], tests, DEFAULT_BUDGET / len(shipped))

    def _reference(self, sessions: Indices) -> Reference:
        return self.ours.reference(self.embedded, sessions, self.ground.names(sessions))

    def _play(self, reference: Reference, drawn: Draw) -> Result:
        return play(self.ground, partial(self.ours.episode, self.embedded, reference), drawn)

    def _decide(self, heads: list[Head], sessions: Indices, budget: float) -> Verdicts:
        return decide(heads, self.embedded.select(sessions), budget)


def _rate(verdicts: list[Verdicts]) -> Rate:
    judged = sum(int(each.judged.sum()) for each in verdicts)
    return Rate(sum(int(each.flagged.sum()) for each in verdicts) / max(judged, 1), judged)
