"""Clearing, and undoing it. `heavy` flags a total over 100, and an end adds 10."""

import threading
from contextlib import contextmanager

import pytest
import sqlalchemy as sa

from streams.cases.changes import Subject
from streams.cli import main
from streams.console.views.cases import MOST_CASES
from streams.farms.tables import linked_sessions
from streams.history.database import Database, DatabaseError
from streams.history.tables import sessions
from streams.kafka.transactions import Writer
from tests.streams.cases.team import flagged, team_of
from tests.streams.fakes import touches
from tests.streams.history.records import alert


def test_reopening_a_cleared_case_brings_back_its_evidence_its_rank_and_its_alerts(game):
    for session in ("a", "b"):
        game.play(session, 200, player="p", end=True)
    game.settle()
    before, ids = game.case("p")["evidence"], {each.id for each in game.rig.alerts()}
    game.decide("clear", "p")
    assert game.accused() == set()
    game.decide("reopen", "p")
    game.settle()
    assert game.case("p")["evidence"] | {"as_of": 0} == before | {"as_of": 0}
    assert (before["tier"], before["alerts"]) == ("high", 2)
    assert game.accused() == {"a", "b"}
    for each in ids:
        said = [(r.kind, r.reinstated > 0) for r in game.rig.alerts() if r.id == each]
        assert said == [("alert", False), ("retraction", False), ("alert", True)]
    game.decide("confirm", "p")
    assert set(game.changes()[-1].alerts) == ids


def test_a_cleared_case_and_a_wrong_alert_protect_an_open_session_alike_until_undone(game):
    for name in ("cleared", "wrong", "reopened"):
        game.play(name, 200, player=name)
    game.settle()
    for verb, name in (("clear", "cleared"), ("clear", "reopened"), ("reopen", "reopened")):
        game.decide(verb, name)
    game.run("wrong", game.alert_of("wrong").id, "--reason=an appeal")
    game.publisher.publish_pattern("aim", [touches(150)], force=True)
    for name in ("cleared", "wrong", "reopened"):
        game.play(name, 1, player=name)
    assert [each.session for each in game.rig.alerts() if each.pattern == "aim"] == ["reopened"]
    assert game.accused() == {"reopened"}


@pytest.mark.parametrize(
    "verbs", ["confirm clear confirm reopen clear", "clear reopen confirm clear reopen confirm"]
)
def test_every_order_of_decisions_on_a_held_back_segment_does_what_it_says(game, verbs):
    players, accused = {"ann", "bob"}, set()
    for name in players:
        game.hold(name, name, "build")
    game.settle()
    for verb in verbs.split():
        game.decide(verb, "build", "segment")
        game.settle()
        accused = {"confirm": players, "clear": set(), "reopen": accused}[verb]
        assert game.accused() == accused, verb
        assert {each["player"] for each in game.api("cases")["items"]} - {None} == accused, verb


def test_calling_a_segment_cheats_spares_its_exempt_players_and_confirms_its_case(game):
    for name in ("cheat", "exempt"):
        game.hold(name, name, "build")
    game.run("exempt", "exempt", "--days=1", "--reason=switch access")
    assert "Alerts raised: 1." in game.run("segments", "--cheats=build", "--reason=a farm")
    game.settle()
    assert game.accused() == {"cheat"}
    assert game.case("build", "segment")["state"] == "confirmed"
    assert "Held back" not in game.run("segments")


@contextmanager
def database_fails_after_a_commit():
    """For this thread, so that the indexer goes on."""

    def commit(writer, write):
        real_commit(writer, write)
        committed.add(threading.current_thread())

    def connect(database):
        if threading.current_thread() in committed & {threading.main_thread()}:
            raise DatabaseError("cannot use the database: the disk is full")
        return real_connect(database)

    real_commit, real_connect, committed = Writer.commit, Database._connect, set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Writer, "commit", commit)
        patch.setattr(Database, "_connect", connect)
        yield


def test_a_confirmation_is_reported_as_done_if_only_the_database_fails_after_it(game):
    players = ("by command", "by page", "by api")
    game.put(*(alert(name, player=name) for name in players))
    game.settle()
    shown = {name: f"{(case := game.case(name))['case']}-{case['revision']}" for name in players}
    with database_fails_after_a_commit():
        said = game.run("cases", "decide", "by command", "confirmed", "--reason=a bot")
    assert said == "Confirmed: by command.\n"
    with database_fails_after_a_commit():
        answer = game.post("cases", action="confirm", case=shown["by page"], reason="a bot")
    assert answer["notice"] == "Confirmed: by page."
    with database_fails_after_a_commit():
        game.decide("confirm", "by api")
    assert [each.player for each in game.changes() if each.action == "confirmed"] == [*players]


def test_a_player_with_over_ten_thousand_alerts_is_cleared_whole(rig, tmp_path):
    with team_of(rig, f"sqlite:///{tmp_path}/db") as team:
        team.index(*(alert(f"s{number}", player="p") for number in range(12_024)))
        team.act("clear", "p")
    assert len({each.id for each in rig.alerts() if each.kind == "retraction"}) == 12_024


def test_a_farm_of_more_accounts_than_one_request_may_hold_is_decided_whole(rig, tmp_path):
    names, url = [f"p{number}" for number in range(MOST_CASES + 1)], f"sqlite:///{tmp_path}/db"
    with team_of(rig, url) as team:
        team.index(*(record for name in names for record in flagged(name)))
        with team.database.write() as db:
            rows = sa.select(sessions.c.id, sa.literal(1), sessions.c.id, sa.true())
            db.execute(
                linked_sessions.insert().from_select(["id", "farm", "log_id", "copied"], rows)
            )
    decide = ["cases", "decide", "p0", "cleared", "--farm", "--reason=a tutorial"]
    main([*decide, *rig.flags, "--database", url])
    assert sorted(each.player for each in rig.alerts() if each.kind == "retraction") == sorted(
        names
    )


def test_a_player_is_forgotten_with_the_alerts_raised_before_their_sessions_named_them(game):
    for session, end in (("ended", True), ("open", False)):
        game.play(session, 200)
        game.play(session, 1, player="p", end=end)
    game.play("another", 200, end=True)
    game.settle()
    assert game.case("open", "session")["state"] == "open"
    game.run("forget", "p")
    for _ in ("as it is", "rebuilt"):
        game.settle()
        assert [each["session"] for each in game.api("alerts?status=any")["items"]] == ["another"]
        assert [each["case"] for each in game.api("cases?state=any")["items"]] == [
            Subject("session", "another").id
        ]
        game.lose_database()
