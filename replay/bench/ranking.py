"""How well cases are ranked: on a simulated week, and on real honest players."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from detector.files import read_recordings
from detector.interface import DEFAULT_BUDGET
from detector.points import HUMAN, Points, Recording, player_key
from detector.touch.scorer import TouchScorer
from replay.data import simulator
from streams.cases.short_sessions import EVENTS, join
from streams.cases.strength import OPENING, TIERS, strength, surprise
from streams.console.canvas import event_lines

Floats = NDArray[np.float64]
PLAYERS, CHEATS, TOP = 100_000, 1000, 500
REAL_SETS = ("browsing", "games", "keypad", "mouse", "office", "rhythm", "scrolls", "swipes")
_ALERT = surprise(0, 0)
_BLATANT_FAULTS, _SECOND_DEVICES, _FAINT_CHEATS = 5e-5, 0.1, 0.25
_SHORT_EVENTS = 8


def week(players: int = PLAYERS, seed: int = 0) -> dict[str, float]:
    """Honest scores are drawn, with the heaviest tails that a budget allows; cheats' are scored.

    Within an honest player 10% to 95% of the variance lasts, a tenth also use a second device, and
    one session in 20,000 is blatant by a fault. A cheat cheats in 10% to 100% of their sessions,
    and a quarter of them so faintly that one such session in five draws an alert.

    `top_precision_one_cheat_each` is harder: each keeps to one cheat, which may be a weak one.
    """
    rng, (caught, families) = np.random.default_rng(seed), _cheats_sessions()
    cheats, top = players * CHEATS // PLAYERS, players * TOP // PLAYERS
    cases, harder = [], []
    for player in range(players):
        sessions = _player(rng, caught if player < cheats else None)
        if (value := strength(sessions)) >= OPENING or sessions.max() > _ALERT:
            cases.append((value, player < cheats, sessions.max() > _ALERT))
    for family in rng.choice(families, cheats):
        harder.append((strength(_player(rng, caught[families == family])), True))
    harder += [(value, False) for value, cheat, _ in cases if not cheat]
    harder.sort(key=lambda each: (-each[0], each[1]))
    # Of equal strengths the honest come first, so that no tie flatters the figure.
    strengths, cheating, alerted = map(
        np.array, zip(*sorted(cases, key=lambda c: (-c[0], c[1])), strict=True)
    )
    high, honest = strengths >= TIERS["high"], players - cheats
    return {
        "top_precision": float(cheating[:top].mean()),
        "top_precision_one_cheat_each": float(np.mean([cheat for _, cheat in harder[:top]])),
        "honest_high_per_10k": float(1e4 * (high & ~cheating).sum() / honest),
        "cheats_high": int((high & cheating).sum()),
        "cheats_with_a_case": int(cheating.sum()),
        "honest_with_a_case": int((~cheating).sum()),
        "cheats_by_faint_signs": int((cheating & ~alerted).sum()),
        "honest_by_faint_signs": int((~cheating & ~alerted).sum()),
    }


def weeks(count: int = 10) -> dict[str, list[float]]:
    """Each figure's mean, least and most. One week's top cases hold only a few honest players."""
    found = [week(seed=seed) for seed in range(count)]
    columns = {name: [each[name] for each in found] for name in found[0]}
    return {name: [fmean(each), min(each), max(each)] for name, each in columns.items()}


def real_players(data: Path, sets: Sequence[str] = REAL_SETS) -> dict[str, dict[str, float]]:
    """Honest players whom the model never saw. Those whom it did are their set's reference.

    `whole` takes their sessions as recorded. `short` cuts them into sessions too short to judge.
    """
    scorer, found = TouchScorer.load(), defaultdict[str, list[Floats]](list)
    seen = {key for role in ("trained", "tuned") for key in scorer.file.notes.get(role, ())}
    for name in sets:
        humans = [each for each in read_recordings(data / f"{name}.parquet") if each.label == HUMAN]
        reference = [each for each in humans if player_key(each.player) in seen]
        tested = [each for each in humans if player_key(each.player) not in seen]
        plays = [("whole", each.player, each.points) for each in tested]
        plays += [("short", e.player, joined) for e in tested for joined in _cut_and_join(e.points)]
        own = defaultdict[tuple[str, str], list[float]](list)
        values = _surprises(scorer, reference, [points for _, _, points in plays])
        for (kind, player, _), value in zip(plays, values, strict=True):
            own[kind, player] += [value] if np.isfinite(value) else []
        for (kind, _), judged in own.items():
            found[kind] += [np.array(judged)] if len(judged) > 1 else []
    return {kind: _tiers(players) for kind, players in found.items()}


@cache
def _cheats_sessions() -> tuple[Floats, NDArray[np.str_]]:
    """The surprise of each under the shipped patterns, and its cheat."""
    humans = simulator.simulate("battle", 300, simulator.TEST_SEEDS, [HUMAN])
    labels = [*simulator.KNOWN, *simulator.NOVEL]
    played = list(simulator.simulate("battle", 500, simulator.TEST_SEEDS + 1, labels))
    caught = _surprises(TouchScorer.load(), list(humans), [each.points for each in played])
    return caught, np.array([each.label for each in played])


def _player(rng: np.random.Generator, caught: Floats | None) -> Floats:
    """A week's surprises. A cheat draws some of them from `caught`, unless they cheat faintly."""
    sessions = _honest(rng, int(np.clip(rng.lognormal(np.log(6), 1), 1, 500)))
    if caught is not None:
        count = max(1, rng.binomial(len(sessions), rng.uniform(0.1, 1)))
        faint = -log_ndtr(-rng.normal(2.5, 0.7, count))
        sessions[:count] = faint if rng.random() < _FAINT_CHEATS else rng.choice(caught, count)
    return sessions


def _honest(rng: np.random.Generator, sessions: int) -> Floats:
    lasting, (first, second) = rng.uniform(0.1, 0.95), rng.normal(size=2)
    other = rng.random(sessions) < (0.3 if rng.random() < _SECOND_DEVICES else 0)
    noise = np.sqrt(1 - lasting) * rng.normal(size=sessions)
    drawn = -log_ndtr(-np.sqrt(lasting) * np.where(other, second, first) - noise)
    return np.where(rng.random(sessions) < _BLATANT_FAULTS, 30.0, drawn)


def _surprises(scorer: TouchScorer, humans: Sequence[Recording], plays: Sequence[Points]) -> Floats:
    """NaN for a session that is too short. Under 20 humans, the shipped reference stands in."""
    reference = (
        scorer.open_reference(scorer.encode_reference(humans)) if len(humans) >= 20 else None
    )
    judgement = scorer.judge(plays, scorer.shipped_heads(reference), DEFAULT_BUDGET)
    return np.where(judgement.judged, judgement.margins.max(1) + _ALERT, np.nan)


def _cut_and_join(points: Points) -> Iterator[Points]:
    """At most twenty groups of a session, each as the indexer would join it."""
    starts = sorted(line.t for line in event_lines(points, 20 * EVENTS))[::_SHORT_EVENTS]
    parts = [points[(points["t"] >= a) & (points["t"] < b)] for a, b in pairwise(starts)]
    size = EVENTS // _SHORT_EVENTS
    for start in range(0, len(parts) - size + 1, size):
        yield join(parts[start : start + size])


def _tiers(players: Sequence[Floats]) -> dict[str, float]:
    strengths = np.array([strength(each) for each in players])
    alerted = np.array([each.max() > _ALERT for each in players])
    return {
        "players": len(players),
        "judged": sum(map(len, players)),
        "alerted": int(alerted.sum()),
        "by_faint_signs": int(((strengths >= OPENING) & ~alerted).sum()),
        "high": int((strengths >= TIERS["high"]).sum()),
        "strongest": float(strengths.max()),
    }
