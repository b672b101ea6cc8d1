"""Meta-training's tasks: each is a made-up game, with its humans and several cheat families."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from detector.points import HUMAN, Points, Recording
from detector.touch.features.windows import Windows, session_windows
from detector.touch.network.training import FAMILIES, HUMANS, MEMBERS, RUN, Task
from replay.data.generated.families import Family, draw_family, has_paths
from replay.data.generated.views import View
from replay.data.simulator import KNOWN, play
from replay.data.strokes import Rng, Strokes

LEAST_STROKES = 24
_MOST_POINTS = 9000
_SIMULATED_SHARE, _MIXED_SHARE = 0.2, 0.2


@dataclass(frozen=True)
class Host:
    """A real human session that cheats are built from."""

    recording: Recording

    @cached_property
    def strokes(self) -> Strokes:
        return Strokes.from_points(self.recording.points)


Source = Sequence[Host]
"""One data set's hosts. The simulator is the empty source."""


def hosts_of(humans: Sequence[Recording]) -> list[Host]:
    hosts = (Host(human) for human in humans if len(human.points) >= LEAST_STROKES)
    return [host for host in hosts if len(host.strokes) >= LEAST_STROKES]


def excerpt(strokes: Strokes, rng: Rng, count: int) -> Strokes:
    """A random run of strokes, shorter where they are very long."""
    count = min(count, max(int(_MOST_POINTS / strokes.counts.mean()), 40), len(strokes))
    return strokes.take(np.arange(count) + rng.integers(len(strokes) - count + 1))


@dataclass(frozen=True)
class Game:
    source: Source
    view: View

    def strokes(self, host: Host | None, rng: Rng) -> Strokes:
        count = int(rng.integers(50, 130))
        strokes = excerpt(host.strokes, rng, count) if host else play(HUMAN, count, rng)
        return self.view.sample(strokes, rng)

    def host(self, rng: Rng) -> Host | None:
        return self.source[int(rng.integers(len(self.source)))] if self.source else None

    def human(self, host: Host | None, rng: Rng) -> Points:
        """Where the view changes little, half come untouched, with their recording's faults."""
        plain = self.view == View(pixels=self.view.pixels, distorts=True)
        if host and plain and rng.random() < 0.5:
            points = host.recording.points
            start = rng.integers(max(len(points) - _MOST_POINTS // 2, 1))
            return points[start : start + _MOST_POINTS // 2]
        return self.view.emit(self.strokes(host, rng), rng)

    def family(self, rng: Rng) -> Family:
        sample = [self.strokes(self.host(rng), rng) for _ in range(4)]
        return draw_family(rng, paths=has_paths(sample))

    def cheat(self, family: Family, rng: Rng) -> Points:
        return self.view.emit(family.apply(self.strokes(self.host(rng), rng), rng), rng)


def draw_game(sources: Sequence[Source], rng: Rng) -> Game:
    """Sets with more players are drawn more often, though not in proportion."""
    weights = np.array([len({host.recording.player for host in s}) for s in sources]) ** 0.4
    source: Source = ()
    if sources and rng.random() > _SIMULATED_SHARE:
        source = sources[rng.choice(len(sources), p=weights / weights.sum())]
    sparse = not source or np.median(source[0].strokes.counts) < 4
    return Game(source, View.draw(rng, sparse=bool(sparse)))


def known_cheat(pattern: str, rng: Rng) -> Points:
    """A simulated known pattern, as NetEase samples it or as a game that sends every frame."""
    period = rng.choice([400.0, 400.0, 400.0, 1000 / 30, 1000 / 60, 1000 / 120])
    return play(pattern, int(rng.integers(50, 130)), rng, period=period).points(typed=period > 100)


def stranger(sources: Sequence[Source], rng: Rng) -> Points:
    """A human of any game."""
    game = draw_game(sources, rng)
    return game.human(game.host(rng), rng)


def draw_task(sources: Sequence[Source], seed: Sequence[int]) -> Task:
    rng = np.random.default_rng(seed)
    generic = rng.random() < _MIXED_SHARE
    game = draw_game(sources, rng)
    hosts = [game.host(rng) for _ in range(HUMANS)]
    players = np.unique(
        [h.recording.player if h else rng.random() for h in hosts], return_inverse=True
    )[1]
    if generic:
        sessions, players = [stranger(sources, rng) for _ in hosts], np.arange(HUMANS)
    else:
        sessions = [game.human(host, rng) for host in hosts]
    known = KNOWN if generic else () if game.source else rng.choice(KNOWN, 2, replace=False)
    sessions += [known_cheat(pattern, rng) for pattern in known for _ in range(MEMBERS)]
    mechanical, macro = [True] * len(known), [1.0] * len(known)
    while len(mechanical) < FAMILIES:
        game = draw_game(sources, rng) if generic else game
        family = game.family(rng)
        if family.mechanical or not generic:
            sessions += [game.cheat(family, rng) for _ in range(MEMBERS)]
            mechanical.append(family.mechanical)
            macro.append(family.macro)
    runs, judged = _runs(sessions, rng)
    labels = np.array(mechanical), np.array(macro, np.float32)
    return Task(runs.astype(np.float16), judged, players, *labels, generic)


def _runs(sessions: Sequence[Points], rng: Rng) -> tuple[Windows, np.ndarray]:
    """`RUN` consecutive windows of each session, repeated if it has fewer, and which have any."""
    cut = session_windows(sessions)
    counts = np.bincount(cut.looks["slot"], minlength=len(sessions))
    starts = np.cumsum(counts) - counts + rng.integers(np.maximum(counts - RUN, 0) + 1)
    rows = starts[:, None] + np.arange(RUN) % np.maximum(counts, 1)[:, None]
    return cut.windows[np.minimum(rows, len(cut.windows) - 1)], counts > 0
