import msgspec
import pytest
import sqlalchemy as sa

from replay.data import repetition
from replay.data.playbacks import cut, in_turn
from streams.erasure.history import erase
from streams.farms import index, queries, tables
from streams.farms.metrics import OUTCOMES
from streams.history.retention import prune
from streams.indexer.farm_stage import Farms
from streams.lanes import Lane
from streams.patterns import records
from streams.settings import Connection
from tests.streams.history.records import NOW, alert, stored_alerts

MONTH = 29 * 24 * 60


def rows(game, table):
    with game.database.read() as db:
        return db.scalar(sa.select(sa.func.count()).select_from(table))


def test_every_copy_is_alerted_once_and_the_earliest_session_only_linked(game):
    recording = game.person()
    played = [game.summary("author", recording, 0, device="phone")]
    played += [game.summary("bystander", game.person(), 1, device="emulator")]
    played += [
        game.summary(f"copy-{n}", game.copy(recording), MONTH + n, device="emulator", partition=n)
        for n in range(3)
    ]
    for each in (*played, *played):
        game.index(each)
    assert game.accused() == ["copy-0", "copy-1", "copy-2"]
    [farm] = game.farms()
    assert [(each.player, each.accused, each.devices) for each in farm.members] == [
        ("player-author", False, ("phone",)),
        *((f"player-copy-{n}", True, ("emulator",)) for n in range(3)),
    ]
    with game.database.read() as db:
        assert queries.farm_of(db, "player-copy-1") == queries.farm(db, farm.id) == farm
        assert queries.farm_of(db, "player-bystander") is None
    original, copy = game.alerts()[2].evidence["passages"]
    assert (original["session"], copy["session"], copy["partition"]) == ("author", "copy-2", 2)
    assert "author" not in str(game.alerts()[2].evidence["reasons"])


@pytest.mark.parametrize("order", ["newest first", "shuffled"])
def test_the_order_of_arrival_changes_no_alert_even_in_a_large_farm(quick_game, order):
    game, recording = quick_game, quick_game.person()
    minutes = range(5 * index.BUCKET)
    played = [game.summary(f"s{n:02}", game.copy(recording), n) for n in minutes]
    for n in reversed(minutes) if order == "newest first" else game.rng.permutation(minutes):
        game.index(played[n])
    assert game.accused() == [f"s{n:02}" for n in minutes[1:]]
    assert [len(farm.members) for farm in game.farms()] == [len(minutes)]


def test_an_account_that_plays_two_recordings_joins_their_farms(quick_game):
    game, first, second = quick_game, quick_game.person(), quick_game.person()
    for minute, (session, recording) in enumerate(
        zip("abcd", [first, first, second, second], strict=True)
    ):
        game.play(session, game.copy(recording), minute)
    older = min(farm.id for farm in game.farms())
    assert len(game.farms()) == 2
    game.play("e", game.copy(second), 9, player="player-b")
    [farm] = game.farms()
    assert farm.id == older
    assert [each.sessions for each in farm.members] == [("a",), ("b", "e"), ("c",), ("d",)]


def test_one_account_that_repeats_itself_is_alerted_but_is_no_farm(quick_game):
    game, recording = quick_game, quick_game.person()
    game.play("monday", recording, 0, player="ann")
    game.play("tuesday", game.copy(recording), 1440, player="ann")
    assert (game.accused(), game.farms()) == (["tuesday"], [])


def test_an_upload_sent_again_under_another_id_counts_once(quick_game):
    game, recording = quick_game, quick_game.person()
    resent = OUTCOMES.labels("resent")._value
    before = resent.get()
    game.play("honest", recording, 0)
    game.play("again", recording, 1)
    assert (game.accused(), game.farms()) == ([], [])
    assert resent.get() == before + 1
    game.play("cheat", copy := game.copy(recording), 2, player="bob")
    game.play("cheat-again", copy, 3, player="bob")
    assert game.accused() == ["cheat"]


def test_a_copy_is_found_in_a_crowd_that_follows_one_tutorial_and_nobody_else_is(
    quick_game, monkeypatch
):
    monkeypatch.setattr(index, "BUCKET", 2)
    monkeypatch.setattr(index, "_CROWDED", 1)
    game = quick_game
    follow = repetition.tutorial(100, game.rng)
    crowd = [follow() for _ in range(150)]
    game.index(*(game.summary(f"s{n}", each, n) for n, each in enumerate(crowd)))
    game.play("copy", game.copy(crowd[-1]), 999)
    assert game.accused() == ["copy"]
    with game.database.read() as db:
        sizes = sa.select(sa.func.count(tables.fingerprints.c.key)).group_by("key")
        assert max(db.scalars(sizes)) == index.BUCKET


def test_a_long_session_is_searched_piece_by_piece_and_alerted_before_it_ends(game):
    recording = game.person()
    game.play("author", recording, 0)
    session = in_turn([game.person(570), game.copy(recording), game.person(1500)], [900, 900])
    for number, strokes in enumerate((600, 700, 700, 1400, 2000)):
        assert not game.accused()
        game.play("long", cut(session, 0, strokes), 5, last=number, ended=False, time=NOW + number)
    assert game.accused() == ["long"]
    assert game.alerts()[0].evidence["passages"][1]["stroke"] == pytest.approx(571, abs=3)


def test_a_session_that_has_its_alert_is_linked_and_gets_no_second(quick_game):
    game, recording = quick_game, quick_game.person()
    game.play("author", recording, 0)
    game.play("looped", game.copy(recording), 1, alerted=("recording",))
    game.play("macro", game.copy(recording), 2, alerted=("tap-macro",))
    game.play("tried", game.copy(recording), 3, alerted=("trial/new",))
    game.index(alert("wronged", "anomaly"), alert("wronged", "anomaly", kind="retraction", time=1))
    game.play("wronged", game.copy(recording), 4, alerted=("anomaly",))
    assert game.accused() == ["tried", "wronged"]
    assert len(game.farms()[0].members) == 5


def test_exemptions_clearings_and_removal_are_obeyed(quick_game):
    game, recording, later = quick_game, quick_game.person(), NOW / 1000 + 3600

    def publish(key, record):
        game.catalog.apply(key, msgspec.json.encode(record))

    game.play("author", recording, 0)
    publish(
        records.EXEMPT + records.player_hash("eve"), records.Exemption(player="eve", until=later)
    )
    game.play("exempt", game.copy(recording), 1, player="eve")
    publish(
        records.waiver_key(records.CLEARED, Lane.TOUCHES, "cleared"), records.Waiver(until=later)
    )
    game.play("cleared", game.copy(recording), 2)
    publish("touches/pattern/recording", records.Pointer(version=0, state="removed"))
    game.play("unwatched", game.copy(recording), 3)
    assert [(each.session, each.shadow) for each in game.alerts()] == [
        ("exempt", "exempt"),
        ("cleared", "exempt"),
    ]


def test_a_copy_is_judged_by_whether_its_player_was_exempt_when_it_was_played(quick_game):
    game, recording = quick_game, quick_game.person()
    played = [
        game.summary(name, game.copy(recording), minute, player=player)
        for minute, (name, player) in enumerate(
            [("author", "a"), ("within", "eve"), ("after", "eve")]
        )
    ]
    ended = records.Exemption(player="eve", until=played[2].started / 1000 - 1)
    game.catalog.apply(records.EXEMPT + records.player_hash("eve"), msgspec.json.encode(ended))
    game.index(*played)
    assert [(e.session, e.shadow) for e in game.alerts()] == [("within", "exempt"), ("after", None)]


def test_a_forgotten_player_leaves_the_index_the_farm_and_other_players_evidence(game):
    recording = game.person()
    game.play("author", recording, 0)
    game.play("ended", game.copy(recording), 1)
    game.play("open", copy := game.copy(recording), 2, ended=False)
    game.index(*game.alerts())
    order = records.Erasure(number=1, player=records.player_hash("player-author"), time=NOW / 1000)
    erase(game.database, [order])
    game.play("open", copy, 2, last=11)
    assert [each.player for each in game.farms()[0].members] == ["player-ended", "player-open"]
    assert rows(game, tables.stroke_logs) == 2
    [stored] = stored_alerts(game.database)
    for each in (stored, game.alerts()[-1]):
        assert len(each.evidence["passages"]) == 2
        assert "author" not in str(each)


def test_old_sessions_leave_no_row_behind(game):
    recording = game.person()
    game.play("author", recording, 0)
    game.play("copy", game.copy(recording), 1, ended=False)
    own = (tables.stroke_logs, tables.fingerprints, tables.linked_sessions, tables.held_alerts)
    assert all(rows(game, table) for table in own)
    prune(game.database, NOW, [Farms(Connection())])
    assert not any(rows(game, table) for table in own)


def test_a_damaged_log_does_not_stop_the_others(quick_game):
    game, recording = quick_game, quick_game.person()
    game.index(
        game.summary("author", recording, 0),
        game.summary("damaged", recording, 1, strokes=b"\1 not a log"),
        game.summary("copy", game.copy(recording), 2),
    )
    assert game.accused() == ["copy"]
