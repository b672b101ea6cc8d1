"""The sessions of each data set, and which of them may be scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from detector.points import HUMAN, Recording, player_key
from replay.data.simulator import KNOWN


class Origin(StrEnum):
    """Where sessions come from. Figures of different origins are never averaged."""

    RECORDED = "recorded"
    GENERATED = "generated"
    RESERVED = "generated, reserved"
    SIMULATED = "simulated"
    SIMULATED_KNOWN = "simulated, trained on"


@dataclass(frozen=True)
class Kind:
    """A family of cheats, or a kind of honest play, in one data set."""

    data_set: str
    origin: Origin
    name: str
    pattern: str | None = None
    """The head that should name it while the game has no pattern of its own, if that is known."""


Groups = Mapping[Kind, Sequence[Recording]]


@dataclass(frozen=True)
class Players:
    """The keys of the players that models were made with."""

    trained: frozenset[str]
    tuned: frozenset[str]

    @classmethod
    def of(cls, *notes: Mapping[str, Any]) -> Self:
        trained, tuned = (
            frozenset(key for each in notes for key in each.get(role, ()))
            for role in ("trained", "tuned")
        )
        return cls(trained, tuned - trained)

    def divide(self, name: str, sessions: Sequence[Recording], *, tuning: bool) -> "DataSet":
        """While `tuning`, the test players are dropped: not even a reference holds them."""
        scored, others = [], []
        for each in sessions:
            key = player_key(each.player)
            if key in self.trained or (key in self.tuned and not tuning):
                others += [each] * (each.label == HUMAN)
            elif key in self.tuned or not tuning:
                scored.append(each)
        return DataSet(name, scored, others)


@dataclass(frozen=True)
class DataSet:
    name: str
    scored: Sequence[Recording]
    """The sessions that may be tested, or be examples."""
    others: Sequence[Recording] = ()
    """Honest sessions that may only be in a reference."""
    simulated: bool = False

    @property
    def honest(self) -> Kind:
        return Kind(self.name, Origin.SIMULATED if self.simulated else Origin.RECORDED, HUMAN)

    @property
    def humans(self) -> list[Recording]:
        return [each for each in self.scored if each.label == HUMAN]

    @property
    def families(self) -> Groups:
        labels = sorted({each.label for each in self.scored if each.label and each.label != HUMAN})
        return {
            self._kind(label): [each for each in self.scored if each.label == label]
            for label in labels
        }

    def _kind(self, label: str) -> Kind:
        if self.simulated and label in KNOWN:
            return Kind(self.name, Origin.SIMULATED_KNOWN, label, label)
        return Kind(self.name, self.honest.origin, label)
