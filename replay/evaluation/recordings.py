"""`python -m replay.evaluation.recordings DATA`: how `recording` does on real people's play."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import sqlalchemy as sa
from cyclopts import run

from detector.files import read_recordings
from detector.generation.strokes import Rng, log_uniform
from detector.interface import DEFAULT_BUDGET, Uploads
from detector.points import HUMAN, Points, Recording, are_positions
from detector.recording.log import Log
from detector.recording.matching import THRESHOLD
from detector.recording.tracker import Tracker, track_whole
from replay.data.playbacks import Tool, count_strokes, cut, in_turn
from replay.data.splits import split_players
from replay.harness.recordings import RecordingIndex, summarise
from streams.base.tables import print_table
from streams.farms.tables import linked_sessions

LOOP_THRESHOLD = np.log(5 / DEFAULT_BUDGET)
"""With the five shipped patterns in force."""
LOOPED, SHARED = (25, 1000), (60, 300)
"""The strokes of a recording, as far as its session has them."""
_RECORDED = "recorded"
_SUMMARY_EVENTS = 800


def evaluate(data: Path, *, players: Literal["test", "tuning"] = "test", trials: int = 100) -> None:
    """Play back real sessions as tools do, and count what is caught. Then count honest alerts.

    Parameters
    ----------
    data
        A folder of Parquet files, one for each data set.
    players
        Whose sessions are played back. The index always holds everyone's.
    trials
        Playbacks of each kind, for each data set.
    """
    sets = {file.stem: list(_people(file)) for file in sorted(data.glob("*.parquet"))}
    everyone = [each for some in sets.values() for each in some]
    with tempfile.TemporaryDirectory() as folder, RecordingIndex(Path(folder, "db")) as index:
        honest = list(index_all(index, [each for each in everyone if each.label == HUMAN]))
        list(index_all(index, [each for each in everyone if each.label == _RECORDED]))
        rows = {}
        for name, some in sets.items():
            known = set.union(*split_players(each.player for each in some))
            # Nothing was tuned on the recorded macros, so all of them are for tests.
            own = [
                each.points
                for each in some
                if (each.label == HUMAN and each.player in known) == (players == "tuning")
            ]
            if any(count_strokes(each) >= LOOPED[0] for each in own):
                rows[name] = list(_caught(index, own, trials))
    header = ("Loop", "Loop in 40", "Shared", "Jittered loop", "Jittered in 40", "Jittered shared")
    rows["mean"] = list(np.nanmean(list(rows.values()), axis=0))
    shares = ([name, *("" if np.isnan(v) else f"{v:.1%}" for v in rows[name])] for name in rows)
    print_table(("Data set", *header), shares, 1)
    print(f"\nThresholds: {LOOP_THRESHOLD:.1f} for a loop, {THRESHOLD:.1f} across sessions.")
    print_table(("Honest sessions", "Highest loop", "Highest match", "Sessions linked"), honest, 0)


def index_all(index: RecordingIndex, sessions: Sequence[Recording]) -> Iterator[tuple[str, ...]]:
    """Index sessions in a random order. After a tenth, and after all, tell the highest scores."""
    loop = match = 0.0
    for count, number in enumerate(np.random.default_rng(0).permutation(len(sessions)), 1):
        each = sessions[number]
        loops, logs = _follow(each.points)
        found = (index.best_match(log) for log in logs)
        loop, match = max(loop, loops), max([match, *(f[1].score for f in found if f)])
        index.add(
            summarise(each.session, log, count, player=each.player, ended=log is logs[-1])
            for log in logs
        )
        if count in (len(sessions) // 10, len(sessions)):
            with index.read() as db:
                linked = db.scalar(sa.select(sa.func.count()).select_from(linked_sessions))
            yield f"{count:,}", f"{loop:.1f}", f"{match:.1f}", f"{linked}"


def loop_trial(points: Points, others: Points, tool: Tool, rng: Rng) -> tuple[bool, bool]:
    """Whether three passes are caught, and whether by 40 strokes into the second.

    Half of the sessions begin in the middle of a pass. A third have live play after the first.
    """
    recording = _excerpt(points, LOOPED, rng)
    length = count_strokes(recording)
    if rng.random() < 0.5:
        middle = int(rng.integers(1, length))
        recording = in_turn([cut(recording, middle, length), cut(recording, 0, middle)], [500])
    passes = [tool.play(recording, rng) for _ in range(3)]
    if rng.random() < 1 / 3:
        passes.insert(1, cut(others, 0, int(rng.integers(5, 60))))
    pauses = [log_uniform(rng, 200, 60_000) for _ in passes[1:]]
    loops, _ = track_whole([in_turn(passes, pauses)])
    _, [before] = track_whole([in_turn(passes[:-2], pauses[:-2])])
    stops = loops.matches["stop"][loops.scores > LOOP_THRESHOLD]
    return bool(len(stops)), bool((stops <= before.stop + 40).any())


def shared_trial(index: RecordingIndex, points: Points, tool: Tool, rng: Rng) -> bool:
    """Whether one pass of part of an indexed session is matched."""
    _, [log] = track_whole([tool.play(_excerpt(points, SHARED, rng), rng)])
    found = index.best_match(log)
    return found is not None and found[1].score > THRESHOLD


def _caught(index: RecordingIndex, sessions: list[Points], trials: int) -> Iterator[float]:
    rng, counts = np.random.default_rng(1), np.array([count_strokes(each) for each in sessions])
    for jitter in (False, True):
        loops = [
            loop_trial(sessions[n], sessions[n - 1], Tool.draw(rng, jitter=jitter), rng)
            for n in np.resize(rng.permutation(np.flatnonzero(counts >= LOOPED[0])), trials)
        ]
        yield from np.mean(loops, axis=0)
        long = rng.permutation(np.flatnonzero(counts >= SHARED[0]))
        shared = [
            shared_trial(index, sessions[n], Tool.draw(rng, jitter=jitter), rng)
            for n in np.resize(long, trials if len(long) else 0)
        ]
        yield float(np.mean(shared)) if shared else np.nan


def _people(file: Path) -> Iterator[Recording]:
    """Touches that a person made: live, or into a macro recorder."""
    for each in read_recordings(file):
        if are_positions(each.points):
            return
        if each.label in (HUMAN, _RECORDED):
            yield each


def _excerpt(points: Points, lengths: tuple[int, int], rng: Rng) -> Points:
    count = count_strokes(points)
    length = round(log_uniform(rng, lengths[0], min(lengths[1], count)))
    start = int(rng.integers(count - length + 1))
    return cut(points, start, start + length)


def _follow(points: Points) -> tuple[float, list[Log]]:
    """A session's highest score for a loop, and its log at each summary."""
    loops, [log] = track_whole([points])
    tracker, logs = Tracker(1), []
    parts = np.array_split(points, 1 + log.stop // _SUMMARY_EVENTS)
    for part in parts:
        ends = np.array([part is parts[-1]])
        tracker.step(Uploads(np.zeros(1, np.int64), np.array([len(part)]), ends, part))
        logs.append(tracker.log(0))
    return float(loops.scores.max(initial=0)), logs


if __name__ == "__main__":
    run(evaluate)
