"""Who played a recording first, through a worker with the real detector and an indexer."""

from contextlib import closing

import numpy as np

from detector.touch.scorer import TouchScorer
from replay.data.playbacks import Tool, cut, in_turn
from replay.data.simulator import play
from streams.history.location import open_database
from streams.indexer.loop import catch_up
from streams.messages import encode_message


def test_a_thief_who_opened_a_session_early_and_ended_it_first_is_the_one_accused(rig):
    rng = np.random.default_rng(3)
    own, recording = (play("human", strokes, rng).points() for strokes in (25, 80))
    stolen = in_turn([own, Tool.draw(rng, jitter=False).play(recording, rng)], [900])
    start = cut(stolen, 0, 25)
    with rig.worker(TouchScorer.load()) as worker:
        for name, points, end in (
            ("thief", start, False),
            ("victim", recording, False),
            ("thief", stolen[len(start) :], True),
            ("victim", recording[:0], True),
        ):
            rig.send(name, encode_message(points, player=name, end=end))
            rig.settle(worker)
    with closing(open_database(rig.settings)) as database:
        catch_up(rig.settings, database)
    assert [(each.player, each.pattern) for each in rig.alerts()] == [("thief", "recording")]
