"""The console shows each session and counts each case as it stands now."""

import re

import sqlalchemy as sa

from streams.alerts.clearing import retraction
from streams.history.tables import sessions
from tests.streams.cases.team import flagged
from tests.streams.history.records import NOW, alert, summary


def test_a_session_shows_the_standing_of_its_alerts_and_links_to_them(game):
    copied, taken_back = alert("copy", "recording"), flagged("p", "rolled back")
    game.put(*flagged("p", "wrong"), summary("copy"), copied, summary("honest"), *taken_back)
    game.put(retraction(taken_back[1], "me", "why", NOW, cleared=False))
    game.run("wrong", game.alert_of("wrong").id, "--reason=an appeal")
    game.settle()
    with game.state.database.read() as db:
        numbers = dict(db.execute(sa.select(*sessions.c["session", "id"])).all())

    def outcome(name):
        page = game.page(f"sessions/{numbers[name]}")
        shown = re.search(r"(?s)Outcome</dt><dd>(.*?)</dd>", page)[1]
        words = " ".join(re.sub("<.*?>", " ", shown).split())
        return words, "tag bad" in shown, re.findall(r"/alerts/(\w+)", shown)

    assert outcome("wrong") == ("heavy retracted: cleared", False, [game.alert_of("wrong").id])
    assert outcome("rolled back") == ("heavy retracted", False, [taken_back[1].id])
    assert outcome("copy") == ("recording", True, [copied.id])
    assert outcome("honest") == ("ordinary", False, [])


def test_the_tile_the_table_the_list_the_api_and_the_command_give_one_precision(game):
    first = ("confirmed", "overturned", "reopened", "wrong")
    game.put(*(alert(name, player=name) for name in first))
    game.put(*(alert(f"both-{n}", player="both", pattern_version=n) for n in (0, 1)))
    game.settle()
    for name in ("confirmed", "overturned", "reopened", "both"):
        game.decide("confirm", name)
    game.decide("clear", "overturned")
    game.decide("reopen", "reopened")
    game.run("wrong", game.alert_of("wrong").id, "--reason=an appeal", "--force")
    game.settle()

    found = game.api("precision")
    counts = [(e.get("version"), e["confirmed"], e["decided"]) for e in found["items"]]
    assert counts == [(0, 2, 4), (1, 1, 1)]
    assert [(e["confirmed"], e["decided"]) for e in found["patterns"]] == [(2, 4)]
    overview, patterns = (re.sub("<.*?>", "", game.page(p)) for p in ("overview", "patterns"))
    assert "50% confirmed 15% to 85%, of 4 decided cases" in overview
    assert re.search(r"all\s+22\s*50% 15% to 85%, of 4", overview)
    assert "50% 15% to 85%, of 4" in patterns
    assert re.search(r"heavy +all +2 +4 +50%", game.run("cases", "precision"))
