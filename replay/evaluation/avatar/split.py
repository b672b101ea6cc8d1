"""Keep the players and the maps that are tested on apart from those that are trained on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from detector.points import HUMAN, Recording, player_key

Traces = Sequence[Recording]


@dataclass(frozen=True)
class Split:
    train: Traces
    test: Traces
    """Held-out players on held-out maps."""
    known_maps: Traces
    """Held-out players on the other maps."""


def map_of(trace: Recording) -> int:
    """The code of the session's first map; 0 where the data name none."""
    return int(trace.points["pointer"][0])


def split(traces: Traces) -> Split:
    """Hold out every second player of each label, and the maps where they are the largest share.

    No seed moves this split, so that players who guided the design are never tested on. A label
    that is all one player is split by session, and one that has a single map by player alone.
    """
    train, test, known_maps = [], [], []
    held = _hold_players(traces)
    maps = _hold_maps(traces, held)
    spread = {trace.label for trace in traces if map_of(trace) in maps}
    for trace in traces:
        if trace.session not in held:
            if map_of(trace) not in maps:
                train.append(trace)
        elif map_of(trace) in maps or trace.label not in spread:
            test.append(trace)
        else:
            known_maps.append(trace)
    return Split(train, test, known_maps)


def deal_maps(traces: Traces, hands: int) -> list[Traces]:
    """Deal the humans' maps and the bots' out into groups. One that lacks either is left out."""
    groups: list[list[Recording]] = [[] for _ in range(hands)]
    for human in (True, False):
        side = [trace for trace in traces if (trace.label == HUMAN) == human]
        maps = sorted(set(map(map_of, side)))
        for trace in side:
            groups[maps.index(map_of(trace)) % hands].append(trace)
    return [group for group in groups if len({trace.label == HUMAN for trace in group}) == 2]


def _hold_players(traces: Traces) -> set[str]:
    """The sessions of the held-out players."""
    players: set[str] = set()
    sessions: set[str] = set()
    for label in {trace.label for trace in traces}:
        own = [trace for trace in traces if trace.label == label]
        names = sorted({trace.player for trace in own}, key=player_key)
        players.update(names[1::2])
        if len(names) == 1 and label != HUMAN:
            sessions.update(sorted((trace.session for trace in own), key=player_key)[1::2])
    return sessions | {trace.session for trace in traces if trace.player in players}


def _hold_maps(traces: Traces, held: set[str]) -> set[int]:
    """Half of the maps of each kind: those of humans alone, of bots alone, and of both."""
    visits = defaultdict(set)
    for trace in traces:
        visits[map_of(trace)].add((trace.player, trace.session in held, trace.label == HUMAN))
    kinds = defaultdict(list)
    for code, visitors in visits.items():
        share = sum(is_held for _, is_held, _ in visitors) / len(visitors)
        kinds[frozenset(human for _, _, human in visitors)].append((-share, code))
    return {
        code for maps in kinds.values() for share, code in sorted(maps)[: len(maps) // 2] if share
    }
