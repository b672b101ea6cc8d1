"""A trial is one session under one set-up. Every figure of the served path counts trials."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from detector.points import HUMAN, Recording
from detector.touch.heads import Head
from replay.evaluation.touch.datasets import Groups, Kind
from replay.evaluation.touch.episodes import Episode, Game
from replay.evaluation.touch.generator import CLIENTS, seeded, through
from replay.evaluation.touch.serving import Outcome

SHOTS = (1, 5, 10)
USUAL_SHOTS = 5
GROWN = "1, grown from the history"
NO_SETUP, REFERENCE, PATTERNS = "No set-up", "With a reference", "With all patterns"
NO_HUMANS = ("plain client", "100 ms clock")
"""The set-ups of cheats whose data set has no people, and so no reference."""
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


class Trial(NamedTuple):
    kind: Kind
    """What the session is or, beside a single pattern under test, that pattern's family."""
    session: str
    cheat: bool
    outcome: Outcome
    refused: bool = False
    """The pattern under test was refused, and is not in force."""

    @property
    def named(self) -> bool:
        return self.kind.name in self.outcome.alerts


def group(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True)
class Trials:
    by_setup: defaultdict[Hashable, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    """A number stands for one pattern from that many examples, beside the shipped heads."""
    gathered: defaultdict[bool, list[tuple[Kind, list[Recording]]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    """Whom each single example took in, by whether it was a cheat."""

    def __getitem__(self, setup: Hashable) -> list[Trial]:
        return self.by_setup[setup]

    def run(
        self, setup: Hashable, game: Game, groups: Groups, own: Mapping[str, Head] | None = None
    ) -> None:
        """Serve the groups' sessions with the game's shipped heads, and its `own`."""
        pairs = [(kind, each) for kind, sessions in groups.items() for each in sessions]
        outcomes = game.scorer.serve([each for _, each in pairs], {**game.shipped, **(own or {})})
        self[setup].extend(
            Trial(kind, each.session, each.label != HUMAN, outcome, own == {})
            for (kind, each), outcome in zip(pairs, outcomes, strict=True)
        )

    def few_shot(
        self,
        setup: Hashable,
        game: Game,
        kind: Kind,
        examples: Sequence[Recording],
        tests: Sequence[Recording],
    ) -> None:
        self.run(setup, game, {kind: tests}, game.fit(kind.name, examples))

    def without_humans(self, game: Game, families: Groups, seed: int) -> None:
        for name in NO_HUMANS:
            sent = {k: through(CLIENTS[name], some, seeded(seed)) for k, some in families.items()}
            self.run(name, game, sent)

    def episode(self, episode: Episode, honest: Groups, families: Groups) -> None:
        """The reference alone, then with a pattern for every family, then with each on its own."""
        game, humans = episode.game, episode.tested(episode.data.humans)
        tested = {kind: episode.tested(some) for kind, some in {**honest, **families}.items()}
        self.run(REFERENCE, game, tested)
        patterns: dict[str, Head] = {}
        for shots in SHOTS:
            for kind, examples, cheats in episode.tasks(families, shots):
                own = game.fit(kind.name, examples)
                self.run(shots, game, {kind: [*cheats, *humans]}, own)
                patterns |= own if shots == USUAL_SHOTS else {}
        self._grow(episode, honest, families)
        published = {k: some for k, some in tested.items() if k in honest or k.name in patterns}
        self.run(PATTERNS, game, published, patterns)

    def _grow(self, episode: Episode, honest: Groups, families: Groups) -> None:
        """The history holds every untested session: honest, odd, and of all the families."""
        game, humans = episode.game, episode.tested(episode.data.humans)
        history = [
            each for some in {**honest, **families}.values() for each in episode.untested(some)
        ]
        for kind, examples, cheats in episode.tasks(families, 1):
            others = [each for each in history if each is not examples[0]]
            self.gathered[True].append((kind, taken := game.relatives(examples, others)))
            self.few_shot(GROWN, game, kind, [*examples, *taken], [*cheats, *humans])
        for kind, examples, _ in episode.tasks(honest, 1):
            others = [each for each in history if each.player != examples[0].player]
            self.gathered[False].append((kind, game.relatives(examples, others)))
