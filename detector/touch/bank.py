"""A game's bank: honest variety and cheats, generated from the points of its reference."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import islice

import numpy as np

from detector.core.embeddings import Embeddings
from detector.core.pooling import Integers
from detector.generation.cheats.families import Trait, draw_family, has_paths
from detector.generation.honest.hands import reach
from detector.generation.honest.variety import Variety, draw_variety
from detector.generation.hosts import Host
from detector.generation.strokes import Rng, Strokes, Transform
from detector.points import Points, Recording
from detector.touch.network.runtime import Network

MOST_SESSIONS, _FULL_STROKES = 16_000, 30_000
"""A reference of this many strokes gets the largest bank. One of a quarter of them gets half."""
_MOST_POINTS = 50_000_000
"""Where strokes have many points, a bank has fewer sessions, so that it takes no longer."""
_STROKES = (45, 135)
_HONEST, _ODD_HUMANS, _ODD_CHEATS = 0.42, 0.75, 0.22
"""The share of sessions that are honest, and the shares of each class that have some variety."""
_CLEARED = 0.1
"""The share of honest sessions that come from cleared play, where there is enough of it."""
_SESSIONS_AT_ONCE = 500
MIXED = -1


@dataclass(frozen=True)
class Source:
    """A session of the reference whose points are at hand."""

    member: int
    player: int
    fold: int
    points: Points
    cleared: bool


@dataclass(frozen=True)
class Bank:
    sessions: Embeddings
    traits: np.ndarray
    """[sessions, Trait]: those that a cheat alters. An honest session has none."""
    members: Integers
    """[sessions]: the session of the reference that each was made of, or `MIXED` for several."""
    folds: Integers


def build_bank(
    network: Network,
    sources: Sequence[Source],
    without: Collection[Transform],
    report: Callable[[float], None],
    most: float = np.inf,
) -> Bank:
    """`without` leaves operators out of both grammars. `report` is given the share that is done."""
    rng, drawn = np.random.default_rng(0), list[tuple[Source, list[Trait]]]()
    origins, hosts = zip(*_hosts(sources), strict=True)
    strokes = [host.strokes for host in hosts]
    lengths, paths = np.array([len(each) for each in strokes]), has_paths(strokes)
    wanted = min(MOST_SESSIONS * min(np.sqrt(lengths.sum() / _FULL_STROKES), 1), most)
    players = np.array([each.player for each in origins])
    # Players with many sessions count for more, but not in proportion.
    weights = lengths.clip(max=_STROKES[1]) / np.sqrt(np.bincount(players)[players])
    cleared = np.array([each.cleared for each in origins])
    usual = weights * (~cleared | cleared.all())
    usual /= usual.sum()
    honest = usual + cleared * min(_CLEARED / max(cleared.sum(), 1), _CLEARED / 5)

    def sessions() -> Iterator[Points]:
        points = 0
        while (done := max(len(drawn) / wanted, points / _MOST_POINTS)) < 1:
            report(done)
            cheats = rng.random() > _HONEST
            number = rng.choice(len(hosts), p=usual if cheats else honest / honest.sum())
            played, traits = _play(hosts[number], cheats, paths, without, rng)
            drawn.append((origins[number], traits))
            points += len(played)
            yield played

    pending, parts = sessions(), []
    while len(part := network.embed(islice(pending, _SESSIONS_AT_ONCE))):
        parts.append(part.halved())
    traits = np.zeros((len(drawn), len(Trait)), bool)
    for row, (_, altered) in zip(traits, drawn, strict=True):
        row[altered] = True
    members, folds = np.array([(source.member, source.fold) for source, _ in drawn]).T
    return Bank(Embeddings.join(parts), traits, members, folds)


def _play(
    host: Host, cheats: bool, paths: bool, without: Collection[Transform], rng: Rng
) -> tuple[Points, list[Trait]]:
    family = draw_family(rng, paths=paths, without=without) if cheats else None
    odd = rng.random() < (_ODD_CHEATS if cheats else _ODD_HUMANS)
    variety = draw_variety(rng, without, people=not cheats) if odd else Variety()

    def change(strokes: Strokes, rng: Rng) -> Strokes:
        strokes = _another_person(strokes, rng)
        return variety.apply(family.apply(strokes, rng) if family else strokes, rng)

    points = host.play(int(rng.integers(*_STROKES)), rng, change)
    return variety.client.record(points, rng), family.traits if family else []


def _another_person(strokes: Strokes, rng: Rng) -> Strokes:
    """Slightly another pace and grip, so that a few players stand for more."""
    if rng.random() < 0.15:
        strokes = strokes.lasting(strokes.durations * rng.lognormal(0, 0.2))
    if rng.random() < 0.5:
        strokes = strokes.with_pauses(strokes.pauses * rng.lognormal(0, 0.3))
    return reach(strokes, rng, rng) if rng.random() < 0.3 else strokes


def _hosts(sources: Sequence[Source]) -> Iterator[tuple[Source, Host]]:
    """A short session plays on with the next ones of its fold, and its own player's come first."""
    ordered = sorted(sources, key=lambda each: (each.fold, each.player))
    hosts = [Host(Recording("", "", None, each.points)) for each in ordered]
    for number, (source, host) in enumerate(zip(ordered, hosts, strict=True)):
        parts, players = [host.strokes], {source.player}
        for later in range(number + 1, len(hosts) if len(host.strokes) < _STROKES[0] else 0):
            if ordered[later].fold != source.fold or sum(map(len, parts)) >= _STROKES[1]:
                break
            parts.append(hosts[later].strokes)
            players.add(ordered[later].player)
        if len(parts) > 1:
            joined = reduce(lambda first, then: first.then(then, first.pauses[0] % 5000), parts)
            typed = bool(source.points["type"].any())
            origin = source if len(players) == 1 else replace(source, member=MIXED, cleared=False)
            yield origin, Host(Recording("", "", None, joined.points(typed=typed)))
        if len(host.strokes) > 1:
            yield source, host
