"""Simulated stand-ins for NetEase's private Battle and Rookie data sets."""

from collections.abc import Iterator, Sequence

import numpy as np

from detector.generation.strokes import Rng, Strokes
from detector.points import HUMAN, Recording
from replay.data.simulator.cheats import KNOWN_SCRIPTS, NOVEL_SCRIPTS
from replay.data.simulator.device import SAMPLING_MS, Device
from replay.data.simulator.humans import Person

KNOWN, NOVEL = tuple(KNOWN_SCRIPTS), tuple(NOVEL_SCRIPTS)
_LABELS = (HUMAN, *KNOWN, *NOVEL)
_SESSIONS = {  # Table 1 of Su et al., KDD 2022.
    "battle": dict(zip(_LABELS, (30000, 1195, 1912, 1200, 1650, 1483), strict=True)),
    "rookie": dict(zip(_LABELS, (30000, 1356, 1505, 899, 1306, 942), strict=True)),
}
GAMES = tuple(_SESSIONS)
FULL_SIZE = {game: sum(sessions.values()) for game, sessions in _SESSIONS.items()}
TEST_SEEDS = 1_000_000
"""Seeds from here on are the evaluation's: neither training nor tuning uses them."""
_USUAL_EVENTS = {"battle": 130, "rookie": 90}


def simulate(
    game: str, sessions: int, seed: int, labels: Sequence[str] | None = None
) -> Iterator[Recording]:
    """Yield sessions in Table 1's proportions among `labels`, each with a player of its own."""
    labels = labels or _LABELS
    shares = np.cumsum([_SESSIONS[game][label] for label in labels])
    counts = np.diff(np.rint(shares / shares[-1] * sessions), prepend=0).astype(int)
    order = np.random.default_rng(seed).permutation(np.repeat(labels, counts)).tolist()
    for number, label in enumerate(order):
        rng = np.random.default_rng([GAMES.index(game), seed, number])
        events = int(np.clip(_USUAL_EVENTS[game] * rng.lognormal(0, 0.6), 25, 900))
        late = label != HUMAN and events >= 80 and rng.random() < 0.35
        honest = int(events * rng.uniform(0.15, 0.5)) if late else 0
        points = play(label, events - honest, rng, honest).points(typed=True)
        points["t"] += 1_619_000_000_000 + rng.integers(7 * 86_400_000)
        name = f"{game}-{seed}-{number}"
        yield Recording(f"sim-{name}", f"sim-player-{name}", label, points)


def play(
    label: str, events: int, rng: Rng, honest: int = 0, period: float = SAMPLING_MS
) -> Strokes:
    """One person's recorded session: `honest` events by hand, then `events` of the label."""
    person = Person.draw(rng, Device.draw(rng, period))
    script = Person.play if label == HUMAN else (KNOWN_SCRIPTS | NOVEL_SCRIPTS)[label]
    strokes = script(person, events)
    if honest:
        strokes = person.play(honest).then(strokes, rng.uniform(1000, 20_000))
    return person.device.record(strokes, rng)
