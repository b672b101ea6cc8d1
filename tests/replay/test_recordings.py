"""Recorded play through a whole replay: the worker, the topics, the indexer and its database."""

import re
from dataclasses import replace

import numpy as np

from detector.interface import RECORDING
from detector.points import Recording
from replay.data.playbacks import Tool, in_turn
from replay.data.simulator import play

EPOCH, DAY = 1_700_000_000_000, 86_400_000


def test_loops_and_copies_are_alerted_once_and_their_author_is_not(run_replay, save_table):
    rng = np.random.default_rng(14)
    shared, private, honest = (play("human", 70, rng, period=50).points() for _ in range(3))

    def session(name, day, points):
        points = points.copy()
        points["t"] += EPOCH + day * DAY
        return Recording(name, f"player-{name}", None, points)

    copies = [
        session(f"copy-{n}", 9 + n, Tool.draw(rng, jitter=n).play(shared, rng)) for n in (0, 1)
    ]
    looped = session("looped", 3, in_turn([Tool().play(private, rng) for _ in range(3)], [700] * 2))
    once = session("once", 4, honest)
    sessions = [*copies, looped, once, replace(once, session="twice"), session("author", 0, shared)]
    replayed = run_replay(save_table("play.parquet", sessions))

    alerts = [each for each in replayed.alerts if each["pattern"] == RECORDING]
    assert sorted(each["session"] for each in alerts) == ["copy-0", "copy-1", "looped"]
    assert all(len(each["evidence"]["passages"]) == 2 for each in alerts)
    assert re.search(r"player-author +player-copy-0, player-copy-1 +3", replayed.output)
