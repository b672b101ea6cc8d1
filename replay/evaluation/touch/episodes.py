"""An episode tests half of the players. The others give the examples and the reference."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from detector.core.relatives import find_relatives
from detector.errors import RefusedError
from detector.interface import DEFAULT_BUDGET
from detector.points import HUMAN, Recording
from detector.touch.heads import Head
from detector.touch.reference import Reference
from replay.evaluation.touch.datasets import DataSet, Groups, Kind
from replay.evaluation.touch.generator import seeded
from replay.evaluation.touch.serving import CachingScorer


@dataclass(frozen=True)
class Game:
    """A game's reference, or none, and the heads that come with it."""

    scorer: CachingScorer
    humans: Sequence[Recording] | None = None

    @cached_property
    def reference(self) -> Reference | None:
        """Raises RefusedError where the humans are too few."""
        if self.humans is None:
            return None
        return self.scorer.open_reference(self.scorer.encode_reference(self.humans))

    @cached_property
    def shipped(self) -> dict[str, Head]:
        return self.scorer.shipped_heads(self.reference)

    @property
    def accepted(self) -> bool:
        with suppress(RefusedError):
            return bool(self.shipped)
        return False

    def fit(self, name: str, examples: Sequence[Recording]) -> dict[str, Head]:
        """The pattern's head by its name, or nothing if the examples are refused."""
        with suppress(RefusedError):
            return {name: self.scorer.fit([each.points for each in examples], self.reference)}
        return {}

    def relatives(
        self, examples: Sequence[Recording], history: Sequence[Recording]
    ) -> list[Recording]:
        """Those of the `history` that `patterns add` would take in."""
        given, past = ([each.points for each in some] for some in (examples, history))
        people = {each.player for each in history if each.label == HUMAN}  # A bot has many users.
        players = [each.player if each.player in people else each.session for each in history]
        found = find_relatives(self.scorer, self.reference, given, past, players, DEFAULT_BUDGET)
        return [history[number] for number in found]


@dataclass(frozen=True)
class Episode:
    data: DataSet
    scorer: CachingScorer
    key: tuple[int, int]
    """The seed, and the episode's number."""
    sides: Mapping[str | tuple[str, str], bool]
    """Whether a player is tested; or, by player and session, one session of a bot."""

    @cached_property
    def game(self) -> Game:
        return Game(self.scorer, self.humans)

    @cached_property
    def humans(self) -> list[Recording]:
        """The sessions of the reference."""
        return [*self.data.others, *self.untested(self.data.humans)]

    def tested(self, sessions: Sequence[Recording]) -> list[Recording]:
        return [each for each in sessions if self._is_tested(each)]

    def untested(self, sessions: Sequence[Recording]) -> list[Recording]:
        """In a random order, which is the same whenever it is asked for."""
        order = seeded(*self.key, self.data.name).permutation(len(sessions))
        return [sessions[i] for i in order if not self._is_tested(sessions[i])]

    def tasks(
        self, families: Groups, shots: int
    ) -> Iterator[tuple[Kind, list[Recording], list[Recording]]]:
        """Each family that has this many examples and something to test, with both."""
        for kind, sessions in families.items():
            examples, cheats = self.untested(sessions)[:shots], self.tested(sessions)
            if len(examples) == shots and cheats:
                yield kind, examples, cheats

    def _is_tested(self, each: Recording) -> bool:
        by_session = (each.player, each.session)
        return self.sides[by_session if by_session in self.sides else each.player]


def draw_episodes(data: DataSet, scorer: CachingScorer, count: int, seed: int) -> list[Episode]:
    """Episodes come in pairs that swap the halves, so that every player is tested equally often.

    A family that is all one player, who never plays honestly, is a bot and is split by session.
    """
    episodes, honest = [], {each.player for each in data.humans}
    for number in range(count if len(honest) > 1 else 0):
        rng, sides = seeded(seed, number // 2, data.name), dict[str | tuple[str, str], bool]()
        for sessions in (data.humans, *data.families.values()):
            players = sorted({each.player for each in sessions})
            is_bot = len(players) == 1 and players[0] not in honest
            units = sorted((e.player, e.session) for e in sessions) if is_bot else players
            for turn, i in enumerate(rng.permutation(len(units)), number):
                sides.setdefault(units[i], turn % 2 == 0)
        episodes.append(Episode(data, scorer, (seed, number), sides))
    return [episode for episode in episodes if episode.game.accepted]
