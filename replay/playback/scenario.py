"""What a replay sends and publishes, and when."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from detector.errors import TapwatchError
from detector.points import HUMAN, Recording
from replay.data.farm import farm
from replay.data.playbacks import count_strokes
from replay.playback import builds
from replay.playback.games import SIMULATED
from replay.playback.holdout import by_label, draw_shots, held_out
from replay.playback.regulars import as_regulars, cut_short
from replay.playback.spool import Entry
from streams.lanes import Lane

Spool = Callable[[Iterable[Recording]], list[Entry]]

STORY_SHOTS = 5
_QUIET_SHARE, _UPDATE_SHARE = 0.15, 0.5
"""How far into the story the new cheats appear, and their examples are published."""
_RELEASE_SHARE = 0.7
"""How far on the way to the review a new build reaches players."""
FARM_ACCOUNTS, _FARM_STROKES, _FARM_EVERY = 7, 100, 10
_EPOCH_MS = (1e12, 4e12)
_SEEDS_PER_REPLAY = 2 + max(len(game.novel) for game in SIMULATED.values())
"""The traffic, the reference and each cheat's examples get separate seeds, and so new players."""


@dataclass(frozen=True)
class Scenario:
    """`support` holds the sessions to publish: `human` is the reference, other labels patterns.

    They are in force before the first point, unless `update_at` holds the patterns back until
    that many sessions have started. From `review_at` on, traffic goes at a reviewer's pace.
    """

    name: str
    simulated: bool
    traffic: Sequence[Entry]
    support: dict[str, list[Entry]] = field(default_factory=dict)
    update_at: int | None = None
    review_at: int | None = None
    unscored: frozenset[str] = frozenset()
    """Sent but not scored: their players are in the support set, or they only serve a reviewer."""
    exempt: dict[str, str] = field(default_factory=dict)
    """The players who are exempt from the start, each with the reason."""
    notes: tuple[str, ...] = ()
    authors: frozenset[str] = frozenset()
    """The simulated sessions that others play back."""

    @property
    def title(self) -> str:
        return f"{self.name} (simulated)" if self.simulated else self.name

    @property
    def lane(self) -> Lane:
        return self.traffic[0].lane if self.traffic else Lane.TOUCHES

    def at_once(self, paced: bool) -> frozenset[str]:
        """The sessions that must arrive before any later one. In a file, any may be an author's."""
        if self.simulated or paced:
            return self.authors
        return frozenset(entry.session for entry in self.traffic)

    @property
    def points(self) -> int:
        return sum(entry.size for entry in self.traffic)


def recorded(name: str, traffic: Sequence[Entry]) -> Scenario:
    """A file's sessions in the order of their dates, if all have one, and else in the file's.

    The order says who played a shared recording first. Clocks within a minute say nothing.
    """
    starts = np.array([entry.points()["t"][0] if entry.size else np.nan for entry in traffic])
    if ((_EPOCH_MS[0] < starts) & (starts < _EPOCH_MS[1])).all():
        traffic = [traffic[index] for index in np.argsort(starts // 60_000, kind="stable")]
    return Scenario(name, False, traffic)


def simulated(game: str, sessions: int, seed: int, spool: Spool) -> Scenario:
    traffic = SIMULATED[game].simulate(sessions, seed * _SEEDS_PER_REPLAY, None)
    return Scenario(game, True, spool(traffic))


def as_story(scenario: Scenario, seed: int, spool: Spool) -> Scenario:
    """Let a simulated game's new cheats appear in mid-stream, and publish them later still."""
    game, count = SIMULATED[scenario.name], len(scenario.traffic)
    sizes = {HUMAN: game.reference_sessions} | dict.fromkeys(game.novel, STORY_SHOTS)
    support = {
        label: spool(game.simulate(size, seed * _SEEDS_PER_REPLAY + number, [label]))
        for number, (label, size) in enumerate(sizes.items(), 1)
    }
    traffic = _delay_novel(scenario.traffic, game.novel, int(count * _QUIET_SHARE))
    return replace(scenario, traffic=traffic, support=support, update_at=int(count * _UPDATE_SHARE))


def with_farm(scenario: Scenario, seed: int, spool: Spool) -> Scenario:
    """Let some early accounts play back a session that an honest player has just played."""
    traffic = list(scenario.traffic)
    early = [n for n, each in enumerate(traffic[: len(traffic) // 3]) if each.label == HUMAN]
    authors = (n for n in early if count_strokes(traffic[n].points()) >= _FARM_STROKES)
    if scenario.lane is Lane.POSITIONS or (author := next(authors, None)) is None:
        return scenario
    places = early[early.index(author) + 1 :: _FARM_EVERY][:FARM_ACCOUNTS]
    accounts, rng = [traffic[n].recording() for n in places], np.random.default_rng(seed)
    copies = spool(farm(traffic[author].recording(), accounts, rng))
    for place, copy in zip(places, copies, strict=True):
        traffic[place] = copy
    return replace(scenario, traffic=traffic, authors=frozenset([traffic[author].session]))


def for_review(scenario: Scenario, seed: int, spool: Spool) -> Scenario:
    """Leave the story's new cheats for a reviewer to find, among players who come back.

    A new build goes to its testers at the start, and to players in time for the review.
    """
    if scenario.update_at is None or scenario.lane is Lane.POSITIONS:  # Avatars have no `anomaly`.
        return scenario
    brief, regulars = cut_short(scenario.traffic), list(as_regulars(scenario.traffic))
    build = [replace(each, segment=builds.SEGMENT) for each in spool(builds.on_new_build(seed))]
    testers, players = build[: builds.TESTERS], build[builds.TESTERS :]
    release = int(scenario.update_at * _RELEASE_SHARE)
    note = (
        f"Sent but not scored: {len(players)} honest players and {len(testers)} exempt testers"
        f" of {builds.SEGMENT}, which straightens swipes."
    )
    return replace(
        scenario,
        traffic=[*testers, *brief, *regulars[:release], *players, *regulars[release:]],
        support={HUMAN: scenario.support[HUMAN]},
        update_at=None,
        review_at=len(brief) + len(build) + scenario.update_at,
        unscored=frozenset(each.session for each in (*brief, *build)),
        exempt={each.player: "tests new builds" for each in testers},
        notes=(*scenario.notes, note),
    )


def with_examples(scenario: Scenario, examples: Sequence[Entry], source: str) -> Scenario:
    support = by_label(examples)
    if not support:
        raise TapwatchError(f"{source}: examples need labels, and no session here has one")
    if (lane := examples[0].lane) is not scenario.lane:
        raise TapwatchError(
            f"{source} holds {lane}, but {scenario.name} holds {scenario.lane};"
            " a z column means positions"
        )
    used = [entry for entries in support.values() for entry in entries]
    scored = {entry.session for entry in held_out(scenario.traffic, used)}
    unscored = frozenset(entry.session for entry in scenario.traffic) - scored
    notes = []
    if unlabelled := len(examples) - len(used):
        notes.append(f"Examples without a label, and so not used: {unlabelled:,}.")
    if unscored:
        notes.append(f"Sent but not scored, as their players gave examples: {len(unscored):,}.")
    return replace(scenario, support=support, unscored=unscored, notes=tuple(notes))


def with_shots(scenario: Scenario, shots: int, seed: int) -> Scenario:
    labels = by_label(scenario.traffic)
    if not labels:
        raise TapwatchError(f"{scenario.name}: --shots needs labels, and no session here has one")
    used = draw_shots(scenario.traffic, shots, seed)
    support, traffic = by_label(used), held_out(scenario.traffic, used)
    if not traffic:
        raise TapwatchError(f"{scenario.name}: too few players; --shots leaves none to score")
    left_out = len(scenario.traffic) - len(traffic)
    notes = [f"Sessions left out, as their players gave the reference or examples: {left_out:,}."]
    notes += [
        f"{label} gave {drawn} of {shots} examples, so that a player is left to score."
        for label in labels
        if label != HUMAN and (drawn := len(support.get(label, ()))) < shots
    ]
    return replace(scenario, traffic=traffic, support=support, notes=tuple(notes))


def _delay_novel(traffic: Sequence[Entry], novel: Sequence[str], quiet: int) -> list[Entry]:
    """Spread the novel sessions among the first `quiet` over the `2 * quiet` that follow."""

    def place(index: int) -> float:
        early = index < quiet and traffic[index].label in novel
        return quiet + 2 * index if early else index

    return [traffic[index] for index in sorted(range(len(traffic)), key=place)]
