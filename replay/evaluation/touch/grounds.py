"""The labelled sessions that episodes are drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from detector.points import HUMAN, Action, Points, Recording
from replay.data.generated.families import Family, draw_family, has_paths
from replay.data.strokes import Indices, Rng, Strokes
from replay.training.tasks import Host, excerpt, hosts_of

Origin = Literal["recorded", "generated", "simulated"]
"""Where the cheats come from. Figures of different origins are never averaged."""

MEMBERS = 36
"""Sessions of a generated family."""
_LEAST_HUMANS, _LEAST_PLAYERS = 120, 3
_STROKES = (50, 130)


@dataclass(frozen=True)
class Ground:
    name: str
    origin: Origin
    recordings: Sequence[Recording]
    seen: Callable[[str], bool]
    """Whether a player helped to make the model, and so may not be scored."""
    reserved: frozenset[str] = frozenset()
    """Generated families with a trick that training never uses."""

    @cached_property
    def labels(self) -> NDArray[np.str_]:
        return np.array([recording.label for recording in self.recordings])

    @cached_property
    def players(self) -> Indices:
        return np.unique([each.player for each in self.recordings], return_inverse=True)[1]

    @cached_property
    def unseen(self) -> NDArray[np.bool_]:
        return np.array([not self.seen(recording.player) for recording in self.recordings])

    @property
    def sessions(self) -> list[Points]:
        return [recording.points for recording in self.recordings]

    @property
    def families(self) -> list[str]:
        return sorted(set(self.labels[self.unseen].tolist()) - {HUMAN})

    def names(self, sessions: Indices) -> list[str]:
        return [self.recordings[i].player for i in sessions]

    def strangers(self, label: str) -> Indices:
        """The label's sessions that may be scored."""
        return np.flatnonzero((self.labels == label) & self.unseen)


@dataclass(frozen=True)
class Stage:
    """A data set's humans as hosts for generated cheats.

    Both classes are cut to excerpts and pass through strokes, so that only the cheat differs.
    """

    ground: Ground

    @cached_property
    def hosts(self) -> list[Host]:
        return hosts_of([each for each in self.ground.recordings if each.label == HUMAN])

    @cached_property
    def strangers(self) -> list[Host]:
        return [host for host in self.hosts if not self.ground.seen(host.recording.player)]

    @property
    def usable(self) -> bool:
        return len({host.recording.player for host in self.strangers}) >= _LEAST_PLAYERS

    def draw_families(self, count: int, rng: Rng, *, reserved: bool = True) -> list[Family]:
        paths = has_paths([host.strokes for host in self.hosts])
        return [draw_family(rng, paths=paths, reserved=reserved) for _ in range(count)]

    def generate(self, families: Sequence[Family], rng: Rng) -> Ground:
        rounds = -(-_LEAST_HUMANS // len(self.hosts))
        made = [self.record(h, HUMAN, self.cut(h, rng)) for h in self.hosts * rounds]
        names = [f"{number}:{family.name}" for number, family in enumerate(families, 1)]
        for name, family in zip(names, families, strict=True):
            for host in self.draw_hosts(MEMBERS, rng):
                made.append(self.record(host, name, family.apply(self.cut(host, rng), rng)))
        reserved = frozenset(n for n, f in zip(names, families, strict=True) if f.reserved)
        return replace(self.ground, origin="generated", recordings=made, reserved=reserved)

    def draw_hosts(self, count: int, rng: Rng) -> list[Host]:
        """Unseen hosts, none twice until all have had a turn."""
        return [self.strangers[i] for i in np.resize(rng.permutation(len(self.strangers)), count)]

    def cut(self, host: Host, rng: Rng) -> Strokes:
        return excerpt(host.strokes, rng, int(rng.integers(*_STROKES)))

    def record(self, host: Host, label: str, strokes: Strokes) -> Recording:
        """Emit strokes as the host's device would: with its kind of points, on its pixels."""
        original = host.recording.points
        points = strokes.points(
            typed=bool(original["type"].any()),
            hover=bool((original["action"] == Action.MOVE).all()),
        )
        whole = np.nanmax(np.abs(original["x"] % 1)) == 0
        for axis in "xy":
            points[axis] = points[axis].round(0 if whole else 6)
        return replace(host.recording, label=label, points=points)
