"""Cheats and honest variety, generated inside the sessions of the players who may be scored."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np

from detector.generation.cheats import tools
from detector.generation.cheats.families import (
    RESERVED,
    TOOLS,
    TRANSFORMS,
    Family,
    Transform,
    draw_family,
    has_paths,
)
from detector.generation.honest.clients import Client
from detector.generation.honest.idlers import idle_tapping
from detector.generation.hosts import Change, Host, hosts_of
from detector.generation.strokes import Rng
from detector.interface import ANOMALY
from detector.points import HUMAN, Recording
from replay.evaluation.touch.datasets import DataSet, Groups, Kind, Origin

MEMBERS = 24
"""Sessions of each generated kind."""
CLIENTS = {
    "plain client": Client(),
    "17 ms clock": Client(clock_step=1000 / 60),
    "33 ms clock": Client(clock_step=1000 / 30),
    "100 ms clock": Client(clock_step=100),
    "30 frames a second": Client(frame_rate=30, frame_jitter=0.05),
    "15 frames a second": Client(frame_rate=15, frame_jitter=0.3),
    "dropped frames": Client(dropped=0.3),
    "smoothing": Client(smoothing=0.6),
    "coarse grid": Client(grid=25),
    "down and up only": Client(ends_only=True),
}
"""The plain one is the control: it is cut and sent as generated cheats are, and nothing else."""
_CLICKERS = (tools.clicker, tools.tap_bot)
_STROKES = (60, 150)


def seeded(*keys: object) -> Rng:
    """Each draw has a stream of its own, so that it does not depend on what else is evaluated."""
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def through(client: Client, sessions: Sequence[Recording], rng: Rng) -> list[Recording]:
    return [replace(each, points=client.record(each.points, rng)) for each in sessions]


@dataclass(frozen=True)
class Generator:
    data: DataSet
    seed: int

    @cached_property
    def hosts(self) -> list[Host]:
        return [] if self.data.simulated else hosts_of(self.data.humans)

    def families(self, count: int, *, reserved: bool) -> Groups:
        """Each has one transform. Half are whole tools, and the first two are clickers."""
        if not self.hosts:
            return {}
        rng, groups = seeded(self.seed, self.data.name), {}
        paths = has_paths([host.strokes for host in self.hosts])
        for transform in _deal(rng, paths=paths, reserved=reserved)[:count]:
            family = draw_family(rng, paths=paths, without=set(TRANSFORMS) - {transform})
            origin = Origin.RESERVED if family.reserved else Origin.GENERATED
            kind = Kind(self.data.name, origin, family.name, family.pattern(paths) or ANOMALY)
            groups[kind] = self._play(kind, family.name, family.apply)
        return groups

    def honest(self) -> Groups:
        """The same people through ordinary clients, and tapping idly on one button."""
        if not self.hosts:
            return {}

        def kind(name: str) -> Kind:
            return Kind(self.data.name, Origin.GENERATED, name)

        plain, rng = self._play(kind(HUMAN), HUMAN, None), seeded(self.seed, self.data.name)
        idle = self._play(kind("idle tapping"), HUMAN, idle_tapping)
        groups = {name: through(client, plain, rng) for name, client in CLIENTS.items()}
        groups["idle tapping"] = idle
        for name, some in (("random client", plain), ("idle tapping, random client", idle)):
            groups[name] = [through(Client.draw(rng), [each], rng)[0] for each in some]
        return {
            kind(name): [replace(each, session=f"{name}: {each.session}") for each in sessions]
            for name, sessions in groups.items()
        }

    def _play(self, kind: Kind, label: str, change: Change | None) -> list[Recording]:
        """No host plays twice until all have had a turn."""
        rng = seeded(self.seed, kind.data_set, kind.name)
        hosts = [self.hosts[i] for i in np.resize(rng.permutation(len(self.hosts)), MEMBERS)]
        return [
            Recording(
                f"{kind.name} {number}",
                host.recording.player,
                label,
                host.play(int(rng.integers(*_STROKES)), rng, change),
            )
            for number, host in enumerate(hosts)
        ]


def _deal(rng: Rng, *, paths: bool, reserved: bool) -> list[Transform]:
    """The transforms in turns of two tools, one transform of a single trait, and a reserved one."""
    shuffled = [TRANSFORMS[i] for i in rng.permutation(len(TRANSFORMS))]
    usable = [each for each in shuffled if paths or not Family((each,), 0, False).needs_paths]
    unseen = [each for each in usable if each in RESERVED and reserved]
    usable = [each for each in usable if each not in RESERVED]
    whole = [*_CLICKERS, *(each for each in usable if each in TOOLS and each not in _CLICKERS)]
    parts = [each for each in usable if each not in TOOLS]
    return [each for each in chain(*zip_longest(whole[::2], whole[1::2], parts, unseen)) if each]
