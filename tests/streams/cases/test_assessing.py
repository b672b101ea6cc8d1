import time

import msgspec
import numpy as np
import pytest

from detector.errors import TapwatchError
from streams.alerts.clearing import retraction
from streams.base.clock import now
from streams.cases import activity
from streams.cases.decisions import clear_session
from streams.cases.precision import Precision, precisions
from streams.cases.queue import Filter, list_cases
from streams.erasure.history import erase
from streams.history.retention import prune
from streams.lanes import Lane
from streams.patterns import records
from streams.patterns.publisher import StaleError
from tests.streams.cases.team import flagged, played
from tests.streams.history.records import DAY, NOW, alert

FAINT = np.linspace(4.5, 6.5, 12)


def later(seconds=1):
    return {"time": now() + 60_000 + 1000 * seconds}


def test_one_case_a_player_gathers_both_lanes_and_is_ranked_with_their_clean_sessions(any_team):
    team = any_team
    team.index(
        *flagged("seldom", "a"),
        *flagged("seldom", "b"),
        *played("seldom", [-2] * 198),
        *flagged("always", "c"),
        *flagged("always", "d", lane=Lane.POSITIONS, pattern="runner"),
        *flagged(None, "nameless"),
        *played("honest", [-2, 0, 3.5, 1]),
        alert("e", player="on trial", shadow="trial"),
    )
    assert team.names() == ["always", "nameless", "seldom"]
    figures = team.case("always").figures
    assert (figures.tier, sorted(figures.patterns)) == ("high", ["heavy", "runner"])
    assert (team.case("seldom").figures.flagged, team.case("seldom").figures.sessions) == (2, 200)
    assert team.names(pattern="runner") == team.names(tier="high") == ["always"]
    assert team.names(pattern="run") == []
    keys = {each.key() for each in team.rig.read(team.rig.topics.cases)}
    assert keys == {b"seldom", b"always", b"nameless"}

    team.index(*played("always", [-2] * 400))
    assert team.case("always").figures.sessions == 402
    assert team.names()[0] == "nameless"
    assert team.actions() == ["opened"] * 3


def test_faint_signs_open_a_case_unless_their_head_or_segment_or_player_is_excused(team):
    def put(key, value):
        team.catalog.apply(key, msgspec.json.encode(value))

    put("withdrawn/1", records.Withdrawal(path="touches/pattern/bad", versions=(2,)))
    until = time.time() + 1000
    put(f"exempt/{records.player_hash('exempt')}", records.Exemption(player="exempt", until=until))
    team.index(*(alert(f"s{n}", segment="build", shadow="drift") for n in range(5)))
    team.index(
        *played("faint", FAINT),
        *played("rolled back", FAINT, pattern="bad", pattern_version=2),
        *played("exempt", FAINT),
        *played("drifted", FAINT, segment="build"),
    )
    assert team.names() == ["build", "faint"]
    assert "5 players are held back" in team.case("build", "segment").figures.summary
    assert (team.case("faint").figures.alerts, team.case("faint").figures.tier) == (0, "medium")


def test_clearing_retracts_and_only_new_evidence_reopens(any_team):
    team = any_team
    team.index(*flagged("p"), *flagged("p", "other"), *flagged("q"))
    team.act("clear", "p", reason="a switch device")
    team.act("confirm", "q")
    taken_back = team.rig.alerts()
    assert sorted((a.kind, a.session) for a in taken_back) == [
        ("retraction", "other"),
        ("retraction", "p-1"),
    ]
    team.index(*taken_back, *played("p", FAINT, **later()), *played("q", [-2, 4], **later()))
    assert team.names() == []

    team.index(*flagged("p", "new", **later()), *played("q", FAINT, "faint", **later()))
    assert sorted(team.names()) == ["p", "q"]
    assert (team.case("p").figures.alerts, team.case("p").verdict) == (1, "cleared")
    with team.database.read() as db:
        assert precisions(db) == {}  # Both cases are open again.
        counted = activity.series(db, NOW // DAY * DAY, DAY, 2)
    totals = {name: sum(counted[name]) for name in ("opened", "closed", "alerts/heavy")}
    assert totals == {"opened": 4, "closed": 2, "alerts/heavy": 4}


def test_a_rollback_lapses_a_case_or_reopens_a_confirmed_one_and_wrong_clears_it(team):
    raised = {name: flagged(name) for name in ("rolled back", "confirmed", "wrong")}
    team.index(*(record for both in raised.values() for record in both))
    team.act("confirm", "confirmed")
    clear_session(team.ledger, team.catalog, raised["wrong"][1].id, "second", "why")
    team.index(*(retraction(both[1], "second", "why", now(), False) for both in raised.values()))
    states = {name: team.case(name).state for name in raised}
    assert states == {"rolled back": "lapsed", "confirmed": "open", "wrong": "cleared"}
    (cleared,) = (each for each in team.published() if each.action == "cleared")
    assert (cleared.author, cleared.alerts) == ("second", (raised["wrong"][1].id,))


def test_a_held_back_segment_is_one_case_that_its_further_alerts_leave_decided_for_a_day(team):
    def held(name, **fields):
        return alert(name, segment="build", shadow="drift", **fields)

    team.index(held("a"), held("b"))
    team.index(held("c", **later()))
    assert team.case("build", "segment").figures.tier == "high"
    assert team.names(tier="high") == ["build"]
    team.act("clear", team.case("build", "segment"))
    assert len(team.rig.read(team.rig.topics.shadow)) == 3
    team.index(held("d", **later(2)))
    assert team.actions() == ["opened", "cleared"]
    team.index(held("e", time=now() + 2 * DAY))
    assert team.names() == ["build"]


def test_a_stale_action_is_refused_and_changes_none_of_its_cases(team):
    team.index(*flagged("p"), *flagged("q"))
    p, q = team.case("p"), team.case("q")
    team.act("note", q, author="second")
    for verb in ("claim", "note", "confirm", "clear"):
        with pytest.raises(StaleError, match="'q' was noted by second"):
            team.act(verb, p, q)
    team.index(*flagged("p", "unseen", **later()))
    with pytest.raises(StaleError, match="new evidence"):
        team.act("clear", p)
    assert (team.rig.alerts(), team.case("p").state) == ([], "open")
    (confirmed,) = team.act("confirm", p)
    assert len(confirmed.alerts) == 2


def test_a_claim_keeps_others_from_deciding_until_it_is_released(team):
    team.index(*flagged("p"))
    team.act("claim", "p", reason="")
    assert (team.names(assignee="first"), team.names(assignee="")) == (["p"], [])
    for verb in ("claim", "confirm", "clear"):
        with pytest.raises(TapwatchError, match="first has claimed"):
            team.act(verb, "p", author="second")
    with pytest.raises(TapwatchError, match="give a reason"):
        team.act("confirm", "p", reason=" ")
    for verb in ("release", "confirm", "reopen"):
        team.act(verb, "p", author="second")
    assert team.actions() == ["opened", "claimed", "released", "confirmed", "reopened"]
    assert [each.revision for each in team.published()] == [1, 2, 3, 4, 5]


def test_a_search_matches_whole_names_and_pages_miss_no_case(any_team, monkeypatch):
    names = ["Ann", "anna", "ann_%", "nul\0", *(f"p{n}" for n in range(20))]
    any_team.index(*(record for name in names for record in flagged(name)))
    searches = {"ann ": ["Ann"], "an": [], "ann_*": ["ann_%"], "NUL\0": ["nul\0"]}
    for most in (100, 0):  # A search that finds many cases takes another way to them.
        monkeypatch.setattr("streams.cases.queue._MOST_SORTED", most)
        assert {typed: any_team.names(search=typed) for typed in searches} == searches
    with any_team.database.read() as db:
        pages = [list_cases(db, Filter(), size=10)]
        while pages[-1].next:
            pages.append(list_cases(db, Filter(), pages[-1].next, 10))
        assert sorted(each.subject.name for page in pages for each in page.rows) == sorted(names)
        assert list_cases(db, Filter(), pages[1].previous, 10) == pages[0]
        with pytest.raises(TapwatchError, match="not a cursor"):
            list_cases(db, Filter(state="any"), "garbage")


def test_forgetting_deletes_a_case_for_good_and_only_undecided_ones_expire(any_team):
    team = any_team
    team.index(*flagged("gone"), *flagged("decided"), *flagged("old"))
    team.act("confirm", "gone", "decided")
    order = records.Erasure(number=1, player=records.player_hash("gone"), time=time.time())
    erase(team.database, [order])
    with team.database.write() as db:
        db.exec_driver_sql("DELETE FROM case_position")
    team.ledger.close()
    team.ledger.catch_up()
    assert sorted(team.names(state="any")) == ["decided", "old"]
    with team.database.write() as db:
        db.exec_driver_sql(f"UPDATE cases SET changed = {NOW - 91 * DAY}")
    prune(team.database, NOW, [team.stage])
    assert team.names(state="any") == ["decided"]


@pytest.mark.parametrize(
    ("confirmed", "decided", "interval"), [(8, 10, (0.4902, 0.9433)), (5, 5, (0.5655, 1))]
)
def test_precision_has_wilsons_interval(confirmed, decided, interval):
    assert Precision(confirmed, decided).interval == pytest.approx(interval, abs=1e-4)
