"""A database that is lost, or restored from a backup, sends nothing again and drops nothing."""

import numpy as np
import pytest

from detector.recording.tracker import track_whole
from replay.data.playbacks import Tool
from replay.data.simulator import play
from streams.indexer import feed
from tests.streams.history.records import NOW, alert, summary


def decisions(game):
    return [(each.player, each.action) for each in game.delivered() if each.author]


@pytest.mark.parametrize("mishap", ["lost", "forgotten", "forgotten and lost"])
def test_a_clearing_that_waits_for_the_webhook_still_arrives(game, mishap):
    game.put(alert("s", player="p"))
    game.settle()
    game.decide("confirm", "p")
    game.settle()
    game.webhook_is_up = False
    game.decide("clear", "p")
    game.settle()
    assert decisions(game) == [("p", "confirmed")]
    if "forgotten" in mishap:
        game.run("forget", "p")
    if "lost" in mishap:
        game.lose_database()
    game.webhook_is_up = True
    game.settle()
    assert decisions(game) == [("p", "confirmed"), ("p", "cleared")]
    assert game.delivered()[-1].reason == ("" if "forgotten" in mishap else "a note")


def test_a_restored_backup_does_not_send_an_overturned_ban_again(game):
    game.put(alert("s", player="p"))
    game.settle()
    game.webhook_is_up = False
    game.decide("confirm", "p")
    game.settle()
    game.back_up()
    game.webhook_is_up = True
    game.decide("clear", "p")
    game.settle()
    game.restore()
    game.settle()
    assert decisions(game) == [("p", "confirmed"), ("p", "cleared")]
    assert game.case("p")["state"] == "cleared"


def farm(size):
    """The summaries of an author's session, and of its copies."""
    rng = np.random.default_rng(3)
    recording = play("human", 80, rng).points()
    for number in range(1 + size):
        _, [log] = track_whole([Tool.draw(rng, jitter=False).play(recording, rng)])
        at = NOW - 60_000 * (size - number)
        yield summary(f"s{number}", strokes=log.to_bytes(), events=log.stop, time=at)


def test_a_farm_that_was_cleared_is_not_accused_again_by_a_rebuilt_database(game, monkeypatch):
    game.put(*farm(20))
    game.settle()
    assert len(game.accused()) == 20
    game.run("cases", "decide", "player-s1", "cleared", "--farm", "--reason=a tutorial")
    game.settle()
    written = game.records(), game.changes(), game.delivered()
    monkeypatch.setattr(feed, "_AT_ONCE", 2)  # As with a backlog, the topics are read by turns.
    game.lose_database()
    game.settle()
    assert (game.records(), game.changes(), game.delivered()) == written
    assert game.accused() == set()
    assert {each["state"] for each in game.api("cases?state=any")["items"]} == {"cleared"}
