"""An alert with its standing: live, in shadow, or retracted."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from cramjam import zstd

from detector.avatar.examples import as_example
from detector.core.trajectory import from_trajectory
from detector.errors import FormatError
from detector.points import POINT, Points, are_positions
from streams.messages import Alert
from streams.patterns import records


class Retraction(NamedTuple):
    time: int
    cleared: bool
    author: str = ""
    reason: str = ""


@dataclass(eq=False)
class Finding:
    """`reasons`, the trajectory and a retraction's author are empty unless evidence was loaded."""

    alert: Alert
    number: int
    """Its row in the database."""
    retraction: Retraction | None = None
    reasons: list[str] = field(default_factory=list)
    packed: bytes = b""
    """The trajectory as compressed JSON. As lists it would take forty times the memory."""

    @property
    def standing(self) -> Literal["live", "shadow", "retracted"]:
        return "retracted" if self.retraction else "shadow" if self.alert.shadow else "live"

    @property
    def stands(self) -> bool:
        """Whether it accuses its player."""
        return self.standing == "live"

    @property
    def held_back(self) -> bool:
        """Whether drift sent it to shadow, and it has not been retracted."""
        return self.alert.shadow == "drift" and not self.retraction

    @property
    def cleared(self) -> bool:
        """Whether a reviewer found the session honest. A rollback's retraction does not say so."""
        return bool(self.retraction and self.retraction.cleared)

    @property
    def changed(self) -> int:
        """When it was last raised, retracted or reinstated."""
        retracted = self.retraction.time if self.retraction else 0
        return max(self.alert.time, self.alert.reinstated, retracted)

    @cached_property
    def digest(self) -> str:
        """The name that its blob has, if it becomes an example."""
        return records.digest(records.pack_example(self.example()))

    def points(self) -> Points:
        """Empty where the evidence holds no trajectory."""
        columns = msgspec.json.decode(bytes(zstd.decompress(self.packed))) if self.packed else {}
        try:
            return from_trajectory(columns)
        except FormatError:
            return np.zeros(0, POINT)

    def example(self) -> Points:
        """For fitting a head, never for showing as evidence."""
        return as_example(points) if are_positions(points := self.points()) else points
