"""Training's tasks. Each is a made-up game, with its humans and several families of cheats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from detector.generation.cheats.families import Trait, draw_family, has_paths
from detector.generation.honest.clients import Client
from detector.generation.honest.variety import HABITS, Variety, draw_variety
from detector.generation.hosts import Change, Host
from detector.generation.strokes import Rng
from detector.generation.views import View
from detector.points import HUMAN, Points, Recording
from detector.touch.features.windows import Windows, session_windows
from detector.touch.network.tasks import FAMILIES, HUMANS, MEMBERS, ODD_HUMANS, RUN, Task
from replay.data.simulator import KNOWN, play

_SIMULATED_SHARE = 0.17
_RAW_POINTS = 3000
_COARSEST_MS = (50, 100, 100, 100)
"""Every task has players on such a clock, as nothing else makes a hand look so like a timer."""


@dataclass(frozen=True)
class Source:
    """One data set's hosts, and its recorded cheats by label. The simulator has neither."""

    hosts: Sequence[Host] = ()
    cheats: Mapping[str, Sequence[Recording]] = field(default_factory=dict)


@dataclass(frozen=True)
class Game:
    source: Source
    view: View
    clients: Sequence[Variety]
    """Those that most of its players use."""

    @classmethod
    def draw(cls, sources: Sequence[Source], rng: Rng) -> "Game":
        """Sets with more players are drawn more often, though not in proportion."""
        weights = np.array([len({h.recording.player for h in s.hosts}) for s in sources]) ** 0.2
        clients = [
            draw_variety(rng, people=False) if rng.random() < 0.35 else Variety() for _ in range(3)
        ]
        clients = clients[: rng.integers(1, 4)]
        if not sources or rng.random() < _SIMULATED_SHARE:
            return cls(Source(), View(typed=rng.random() < 0.6), [Variety()])
        source = sources[rng.choice(len(sources), p=weights / weights.sum())]
        sparse = np.mean(source.hosts[0].strokes.counts >= 4) < 0.2
        return cls(source, View.draw(rng, sparse=bool(sparse)), clients)

    def host(self, rng: Rng) -> Host:
        if hosts := self.source.hosts:
            return hosts[int(rng.integers(len(hosts)))]
        points = play(HUMAN, _length(rng), rng).points(typed=self.view.typed)
        return Host(Recording("", str(rng.random()), HUMAN, points))

    def client(self, rng: Rng) -> Variety:
        return self.clients[int(rng.integers(len(self.clients)))]

    def session(
        self, host: Host, client: Variety, rng: Rng, change: Change | None = None
    ) -> Points:
        """Some honest sessions come untouched, with all the faults of their recording."""
        untouched = not change and replace(self.view, pixels=0) == View() and rng.random() < 0.4
        if untouched:
            return client.record(_stretch(host.recording.points, rng), rng)
        return client.record(host.play(_length(rng), rng, change, self.view), rng)

    def has_paths(self, rng: Rng) -> bool:
        if (
            self.view.taps
            or self.view.period > 100
            or any(c.client.ends_only for c in self.clients)
        ):
            return False
        return has_paths([self.host(rng).strokes for _ in range(6)])


def _length(rng: Rng) -> int:
    return int(rng.integers(60, 150))


def _stretch(points: Points, rng: Rng) -> Points:
    start = rng.integers(max(len(points) - _RAW_POINTS, 1))
    return points[start : start + _RAW_POINTS]


def any_human(sources: Sequence[Source], rng: Rng) -> Points:
    """A human of any game, on any client."""
    game = Game.draw(sources, rng)
    client = draw_variety(rng) if rng.random() < 0.4 else game.client(rng)
    return game.session(game.host(rng), client, rng)


def known_cheat(sources: Sequence[Source], pattern: str, rng: Rng) -> Points:
    """A cheat that this shipped pattern should name: a simulated one, or one made from any game."""
    if rng.random() < 0.5:
        return _simulated_cheat(pattern, rng)
    game = Game.draw(sources, rng)
    paths = game.has_paths(rng)
    while (family := draw_family(rng, paths=paths)).pattern(paths) != pattern:
        pass
    return game.session(game.host(rng), game.client(rng), rng, family.apply)


def _simulated_cheat(pattern: str, rng: Rng) -> Points:
    """As NetEase samples it, or as a game that sends every frame."""
    period = rng.choice([400.0, 400.0, 400.0, 1000 / 30, 1000 / 60, 1000 / 120])
    strokes = play(pattern, _length(rng), rng, period=period)
    return strokes.points(typed=period > 100 and rng.random() < 0.75)


def draw_task(sources: Sequence[Source], seed: Sequence[int]) -> Task:
    rng = np.random.default_rng(seed)
    game = Game.draw(sources, rng)
    hosts, odd = (
        [game.host(rng) for _ in range(HUMANS)],
        [draw_variety(rng) for _ in range(ODD_HUMANS)],
    )
    for number in range(2):
        odd[number] = replace(odd[number], client=Client(clock_step=rng.choice(_COARSEST_MS)))
    for number in range(1, 6):
        odd[number] = replace(odd[number], quirks=(HABITS[number % len(HABITS)],))
    clients = [*(game.client(rng) for _ in range(HUMANS - ODD_HUMANS)), *odd]
    sessions = [game.session(*each, rng) for each in zip(hosts, clients, strict=True)]

    paths, patterns, by_hand = game.has_paths(rng), list[str | None](), []
    traits = np.zeros((FAMILIES, len(Trait)), bool)
    while len(patterns) < FAMILIES:
        # The users of a tool may share a client that few honest players have.
        shared = draw_variety(rng, people=False)
        share = 0.0 if shared.client.ends_only else rng.choice([0, 0, 0.2, 0.6])
        clients = [shared if rng.random() < share else game.client(rng) for _ in range(MEMBERS)]
        if game.source.cheats and rng.random() < 0.25:
            recorded = game.source.cheats[rng.choice(sorted(game.source.cheats))]
            members = rng.choice(len(recorded), MEMBERS)
            played = [_stretch(recorded[i].points, rng) for i in members]
            pattern, hand, traits[len(patterns), Trait.TOOL] = None, False, True
        elif rng.random() < (0.04 if game.source.hosts else 0.6):
            pattern, hand, traits[len(patterns), Trait.TOOL] = str(rng.choice(KNOWN)), False, True
            played = [_simulated_cheat(pattern, rng) for _ in clients]
        else:
            family = draw_family(rng, paths=paths)
            pattern, hand = family.pattern(paths), family.by_hand
            traits[len(patterns), family.traits] = True
            played = [game.session(game.host(rng), Variety(), rng, family.apply) for _ in clients]
        sessions += [client.record(each, rng) for client, each in zip(clients, played, strict=True)]
        patterns.append(pattern)
        by_hand.append(hand)

    players = np.unique([host.recording.player for host in hosts], return_inverse=True)[1]
    numbers = np.array([KNOWN.index(each) if each else -1 for each in patterns])
    return Task(*_runs(sessions, rng), players, numbers, np.array(by_hand), traits)


def _runs(sessions: Sequence[Points], rng: Rng) -> tuple[Windows, np.ndarray]:
    """`RUN` windows on end of each session, repeated if it has fewer, and which have any."""
    windows, counts = session_windows(sessions)
    starts = np.cumsum(counts) - counts + rng.integers(np.maximum(counts - RUN, 0) + 1)
    rows = starts[:, None] + np.arange(RUN) % np.maximum(counts, 1)[:, None]
    runs = windows[np.minimum(rows, len(windows) - 1).ravel()]
    small = replace(runs, paths=runs.paths.astype("f2"), features=runs.features.astype("f2"))
    return small, counts > 0
