"""Cheats and honest variety, generated inside the sessions of the players who may be scored."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np

from detector.generation.cheats import families, series, tools
from detector.generation.cheats.families import TRAITS, Family, has_paths
from detector.generation.honest import variety
from detector.generation.honest.clients import Client
from detector.generation.honest.habits import idle_tapping
from detector.generation.honest.variety import Variety
from detector.generation.hosts import Change, Host, hosts_of
from detector.generation.strokes import Rng, Transform
from detector.interface import ANOMALY
from detector.points import HUMAN, Recording
from replay.evaluation.touch.datasets import DataSet, Groups, Kind, Origin

RESERVED = families.RESERVED | variety.RESERVED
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
_TESTED_QUANTITIES = (series.pauses, series.places)
"""The others make a cheat only beside another transform: no tool does nothing but choose holds."""
_STROKES = (60, 150)


def seeded(*keys: object) -> Rng:
    """Each draw has a stream of its own, so that it does not depend on what else is evaluated."""
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def through(client: Client | Variety, sessions: Sequence[Recording], rng: Rng) -> list[Recording]:
    return [replace(each, points=client.record(each.points, rng)) for each in sessions]


@dataclass(frozen=True)
class Generator:
    data: DataSet
    seed: int

    @cached_property
    def hosts(self) -> list[Host]:
        return [] if self.data.simulated else hosts_of(self.data.humans)

    def families(self, count: int, *, reserved: bool) -> Groups:
        """Each has one transform. Half are reserved, and the first two of the rest are clickers."""
        if not self.hosts:
            return {}
        rng, groups = seeded(self.seed, self.data.name), {}
        paths = has_paths([host.strokes for host in self.hosts])
        for transform in _deal(rng, paths=paths, reserved=reserved)[:count]:
            family = Family((transform,), int(rng.integers(2**32)))
            origin = Origin.RESERVED if family.reserved else Origin.GENERATED
            kind = Kind(self.data.name, origin, family.name, family.pattern(paths) or ANOMALY)
            groups[kind] = self._play(kind, family.name, family.apply)
        return groups

    def honest(self, *, reserved: bool) -> Groups:
        """The same people through each client and with each quirk, and idling on any client."""
        if not self.hosts:
            return {}

        def kind(name: str, origin: Origin = Origin.GENERATED) -> Kind:
            return Kind(self.data.name, origin, name)

        plain, rng = self._play(kind(HUMAN), HUMAN, None), seeded(self.seed, self.data.name)
        groups = {kind(name): through(client, plain, rng) for name, client in CLIENTS.items()}
        for quirk in variety.QUIRKS:
            if reserved or quirk not in RESERVED:
                origin = Origin.RESERVED if quirk in RESERVED else Origin.GENERATED
                name = quirk.__name__.replace("_", " ")
                groups[kind(name, origin)] = through(Variety((quirk,)), plain, rng)
        for name, quirks in (
            ("random client", ()),
            ("idle tapping, random client", (idle_tapping,)),
        ):
            drawn = (Variety(quirks, Client.draw(rng)) for _ in plain)
            groups[kind(name)] = [
                through(v, [e], rng)[0] for v, e in zip(drawn, plain, strict=True)
            ]
        return {
            each: [replace(one, session=f"{each.name}: {one.session}") for one in sessions]
            for each, sessions in groups.items()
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
    """The transforms in turns: a whole tool, a reserved one, a single trait, a reserved one."""
    shuffled = [list(TRAITS)[i] for i in rng.permutation(len(TRAITS))]
    usable = [
        each
        for each in shuffled
        if (paths or not Family((each,), 0).needs_paths)
        and getattr(each, "quantity", series.pauses) in _TESTED_QUANTITIES
    ]
    unseen = [each for each in usable if each in RESERVED and reserved]
    usable = [each for each in usable if each not in RESERVED and each not in _CLICKERS]
    whole = [*_CLICKERS, *(each for each in usable if each in families.TOOLS)]
    parts = [each for each in usable if each not in families.TOOLS]
    return [each for each in chain(*zip_longest(whole, unseen[::2], parts, unseen[1::2])) if each]
