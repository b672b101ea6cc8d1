"""Storing, reading and deleting, on SQLite and on PostgreSQL."""

from collections import Counter

import pytest
import sqlalchemy as sa
from msgspec.structs import asdict, replace

from streams.erasure.history import erase
from streams.history import retention, tables
from streams.history.findings import find, with_evidence
from streams.history.queries import History, Where
from streams.history.retention import keep_for, prune
from streams.history.stages import Stage
from streams.lanes import Lane
from streams.patterns.records import Erasure, player_hash
from tests.streams.history.records import DAY, NOW, alert, index, stored_alerts, summary


@pytest.fixture
def history(database):
    return History(database)


def names(history, **where):
    return sorted(each.session for each in history.sessions(Where(**where)))


def rows(database, table):
    with database.read() as db:
        return db.scalar(sa.select(sa.func.count()).select_from(table))


def order(player, at=NOW):
    return Erasure(number=1, player=player_hash(player), time=at / 1000)


@pytest.mark.parametrize(
    "name", ["plain", "nul\0here", "\ufdd00", "'; DROP TABLE x; --%_", "玩家😀"]
)
def test_a_session_and_its_alert_come_back_as_they_went_in(database, history, name):
    sent = summary(name, player=name, segment=name, device=name, alerted=("a b", "trial/c"))
    raised = alert(
        name, player=name, segment=name, evidence={"reasons": [name], "trajectory": {"t": [1]}}
    )
    index(database, sent, raised, summary("other"), alert("other"))
    where = Where(players=[name], sessions=[name], segment=name)
    (stored,) = history.sessions(where)
    assert asdict(stored).items() - asdict(sent).items() == {("id", stored.id)}
    assert stored_alerts(database) == [raised, alert("other")]


def test_a_long_session_is_one_row_with_a_stable_id_and_all_its_summaries(database, history):
    parts = [summary(last=n, ended=n == 3, embedding=b"%d" % n, excerpt=b"e") for n in (1, 2, 3)]
    ((number, _),) = index(database, parts[0]).summaries
    assert index(database, *parts).summaries == [(number, parts[1]), (number, parts[2])]
    assert not index(database, *parts).summaries
    (stored,) = history.sessions()
    assert (stored.id, stored.last, stored.ended) == (number, 3, True)
    assert [(each.embedding, each.excerpt) for each in history.sketches([stored])] == [(b"3", b"e")]
    (page,) = history.scan(Where(), "adder")
    assert sorted(each.embedding for each in page.sketches) == [b"1", b"2", b"3"]


def test_a_key_that_is_used_again_is_another_session_with_its_own_alerts(database, history):
    index(database, summary(), summary(first=20, time=NOW + 1), alert(offset=25))
    assert [each.opened for each in history.sessions(Where(alerted=True))] == [20]
    assert [each.opened for each in history.sessions(Where(alerted=False))] == [0]


def test_a_scan_reads_excerpts_only_for_other_models_and_skips_short_sessions(database, history):
    short = summary("short", embedding=b"", unjudged="too_few_events", excerpt=b"short")
    index(
        database, summary("new", excerpt=b"new"), summary("old", model="old", excerpt=b"old"), short
    )
    for model, expected in (("adder", {b"", b"old"}), (None, {b"new", b"old"})):
        (page,) = history.scan(Where(), model)
        assert {each.excerpt for each in page.sketches} == expected
    assert history.sketches(history.sessions(Where(judged=False)))[0].excerpt == b"short"


def test_each_condition_chooses_its_sessions(database, history):
    index(
        database,
        summary("avatar", lane=Lane.POSITIONS),
        summary("old", time=NOW - DAY, segment="v1"),
        summary("flagged", alerted=("heavy",)),
    )
    assert names(history, lane=Lane.POSITIONS) == ["avatar"]
    assert names(history, until=NOW) == names(history, segment="v1") == ["old"]
    assert names(history, since=NOW) == names(history, segment="") == ["avatar", "flagged"]
    assert names(history, alerted=True) == ["flagged"]
    assert names(history, players=[]) == []
    assert history.count(Where(judged=True)) == 3
    assert [len(page.ids) for page in history.scan(Where(segment="v1"), "adder")] == [1]
    assert history.sessions(limit=2)[-1].time == NOW


def test_a_sample_is_spread_over_all_the_sessions(database, history):
    index(database, *(summary(str(number)) for number in range(1000)))
    drawn = history.sample(Where(), 100)
    tenths = Counter(int(each.session) // 100 for each in drawn)
    assert len(drawn) == 100
    assert all(7 <= tenths[tenth] <= 13 for tenth in range(10))


def test_an_alert_and_its_retraction_each_count_once(database, history):
    raised = alert()
    retraction = replace(raised, kind="retraction", time=NOW + 5, evidence={"reasons": ["no"]})
    stray = alert("never raised", kind="retraction")
    assert index(database, raised, raised, retraction, stray).alerts == [raised, retraction]
    assert not index(database, raised, replace(retraction, time=NOW + 9)).alerts
    with database.read() as db:
        (found,) = with_evidence(db, find(db))
    assert (found.alert.id, found.retraction) == (raised.id, (NOW + 5, False, "", "no"))


def test_a_stage_that_fails_takes_the_batch_with_it(database, history):
    class Failing(Stage):
        def store(self, db, batch):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        index(database, summary(), alert(), stages=[Failing(None)])
    assert (history.sessions(), stored_alerts(database)) == ([], [])


def test_a_forgotten_player_is_gone_and_is_not_written_again(database, history):
    secret = b"points that only this player made"
    theirs = [summary("a", player="ann", excerpt=secret), alert("a", player="ann")]
    index(database, *theirs, alert("a", "early", player=None), summary("b"), alert("b"))
    for expected in (1, 0):
        assert erase(database, [order("ann")]) == expected
    index(database, *theirs)
    assert names(history) == [each.session for each in stored_alerts(database)] == ["b"]
    assert rows(database, tables.excerpts) == rows(database, tables.evidence) == 1
    for file in database.file.parent.iterdir() if database.file else ():
        assert secret not in file.read_bytes()


def test_what_a_forgotten_player_plays_later_is_kept_until_they_are_forgotten_again(
    database, history
):
    erase(database, [order("ann")])
    index(database, summary("later", player="ann", time=NOW + DAY))
    assert names(history) == ["later"]
    erase(database, [order("ann", NOW + DAY), order("ann")])
    assert names(history) == []


def test_a_session_that_names_its_forgotten_player_late_is_deleted(database, history):
    erase(database, [order("ann")])
    index(database, summary(player=None, last=1, ended=False))
    index(database, summary(player="ann", last=2))
    assert names(history) == []


def test_sessions_are_kept_thirty_days_and_alerts_ninety_unless_told(
    database, history, monkeypatch
):
    def ages():
        while prune(database, NOW, []):
            pass
        return names(history), sorted(each.session for each in stored_alerts(database))

    monkeypatch.setattr(retention, "_AT_ONCE", 1)
    for days in (1, 29, 31, 89, 91):
        index(database, *(make(f"{days:02}", time=NOW - days * DAY) for make in (summary, alert)))
    assert ages() == (["01", "29"], ["01", "29", "31", "89"])
    assert rows(database, tables.excerpts) == 2
    keep_for(database, 7, None)
    keep_for(database, None, 30)
    assert ages() == (["01"], ["01", "29"])
