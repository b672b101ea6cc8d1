"""Harder conditions: small or tainted references, wrong examples, odd clients and late starts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.points import Recording
from replay.data.playbacks import in_turn
from replay.evaluation.touch.datasets import Groups
from replay.evaluation.touch.episodes import Episode, Game
from replay.evaluation.touch.generator import CLIENTS, seeded, through
from replay.evaluation.touch.trials import USUAL_SHOTS, Trials, group

CLEAN, TEN_PLAYERS = "5, clean", "5, with a reference of 10 players"
TAINTED, _TAINT, _TAINTED_FAMILIES = "5, and 10% of the reference cheats", 0.1, 4
"""Each tainted reference needs a fit of its own, so only so many families are tried."""
WRONG_EXAMPLE, ODD_CLIENT = "4, and an honest one", "5 that share an odd client"
CONDITIONS = (CLEAN, TEN_PLAYERS, TAINTED, WRONG_EXAMPLE, ODD_CLIENT)
ORDINARY = {"1 ordinary session": 1, "5 ordinary sessions": 5}
SMALL_REFERENCE = "With 10 players"
HONEST_HOUR, AT_ONCE, LATE = "An hour, spliced", "From the start", "After an honest hour"
MOST_HUMANS = 60
"""A reference is cut to this many sessions, so that a family has enough of its own to taint it."""
_ODD_CLIENTS = ("100 ms clock", "15 frames a second", "coarse grid", "smoothing")
_HOUR_MS, _LONGEST_GAP_MS, _SEAM_MS = 3_600_000, 10_000, 15_000


def stress(trials: Trials, episode: Episode, honest: Groups, families: Groups) -> None:
    """Honest sessions that serve as wrong examples are taken out of the reference."""
    data, scorer, rng = episode.data, episode.scorer, seeded(*episode.key, episode.data.name)
    humans, untested = episode.tested(data.humans), episode.untested(data.humans)
    spare, rest = untested[:USUAL_SHOTS], [*data.others, *untested[USUAL_SHOTS:]]
    rest = [rest[i] for i in rng.permutation(len(rest))]
    game = Game(scorer, rest[:MOST_HUMANS])
    if not game.accepted:
        return
    players = list(group(rest, lambda each: each.player).values())
    small = Game(scorer, [each for some in players[:10] for each in some])
    has_ten = len(players) >= 10 and small.accepted
    if has_ten:
        trials.run(SMALL_REFERENCE, small, {data.honest: humans})
    for setup, shots in ORDINARY.items():
        for start in range(0, len(spare) - shots + 1, shots):
            kind = replace(data.honest, name=f"ordinary {episode.key[1]} {start}")
            trials.few_shot(setup, game, kind, spare[start : start + shots], humans)
    by_client = {kind.name: episode.tested(some) for kind, some in honest.items()}
    for number, (kind, examples, cheats) in enumerate(episode.tasks(families, USUAL_SHOTS)):
        tests, hidden = [*cheats, *humans], episode.untested(families[kind])[USUAL_SHOTS:]
        trials.few_shot(CLEAN, game, kind, examples, tests)
        trials.few_shot(WRONG_EXAMPLE, game, kind, [*examples[1:], spare[0]], tests)
        if has_ten:
            trials.few_shot(TEN_PLAYERS, small, kind, examples, tests)
        count = int(_TAINT * len(rest[:MOST_HUMANS]))
        if number < _TAINTED_FAMILIES and 0 < count <= len(hidden):
            tainted = Game(scorer, [*rest[count:MOST_HUMANS], *hidden[:count]])
            if tainted.accepted:
                trials.few_shot(TAINTED, tainted, kind, examples, tests)
        if (client := str(rng.choice(_ODD_CLIENTS))) in by_client:
            odd = through(CLIENTS[client], examples, rng)
            trials.few_shot(ODD_CLIENT, game, kind, odd, [*cheats, *by_client[client]])


def start_late(trials: Trials, episode: Episode, families: Groups) -> None:
    """One cheat of each family begins after an honest hour. Its events count from its start."""
    game, humans = episode.game, episode.tested(episode.data.humans)
    if not (hour := an_hour(humans)):
        return
    trials.run(HONEST_HOUR, game, {episode.data.honest: [hour]})
    before = trials[HONEST_HOUR][-1].outcome.events
    for kind, examples, (cheat, *_) in episode.tasks(families, USUAL_SHOTS):
        own = game.fit(kind.name, examples)
        trials.run(AT_ONCE, game, {kind: [cheat]}, own)
        trials.run(LATE, game, {kind: [splice([hour, cheat])]}, own)
        late = trials[LATE][-1]
        since = {name: at - before for name, at in late.outcome.alerts.items() if at > before}
        trials[LATE][-1] = late._replace(outcome=replace(late.outcome, alerts=since))


def an_hour(sessions: Sequence[Recording]) -> Recording | None:
    """As many of them as make an hour of play. None is repeated, as that would be a recording."""
    gaps = (np.diff(each.points["t"]).clip(0, _LONGEST_GAP_MS) for each in sessions)
    count = int(np.searchsorted(np.cumsum([np.nansum(each) for each in gaps]), _HOUR_MS)) + 1
    return splice(sessions[:count]) if count <= len(sessions) else None


def splice(sessions: Sequence[Recording]) -> Recording:
    """One after another on one clock, under the last one's name and label."""
    parts = [each.points[np.isfinite(each.points["t"])] for each in sessions]
    parts = [part for part in parts if len(part)]
    return replace(sessions[-1], points=in_turn(parts, [_SEAM_MS] * (len(parts) - 1)))
