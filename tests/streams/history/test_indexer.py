"""The indexer on Apache Kafka, with SQLite and with PostgreSQL."""

import pytest
from msgspec.structs import replace

from detector.errors import FormatError, TapwatchError
from streams.cli import main
from streams.history.location import open_database
from streams.history.queries import History
from streams.history.stages import Stage
from streams.indexer import loop, outbox
from streams.indexer.access import find_history, open_history
from streams.indexer.background import BackgroundIndexer
from streams.indexer.loop import Indexer, catch_up
from streams.kafka.topics import prepare_topics
from tests.streams.history.records import DAY, NOW, alert, forget, stored_alerts, summary
from tests.streams.rig import Rig, eventually


def names(database):
    history = History(database)
    alerted = sorted(each.session for each in stored_alerts(database))
    return sorted(each.session for each in history.sessions()), alerted


def test_it_stores_both_alert_topics_drops_what_is_old_and_skips_foreign_records(
    rig, settings, database, publish
):
    for value in (b"", b"{}", b"\xff\x00", b"\x07", b"[" * 5000):
        for topic in (rig.topics.sessions, rig.topics.alerts):
            rig.send("foreign", value, topic)
    publish(alert("huge", offset=2**63), alert("long" * 1000))
    publish(
        summary("a"), summary("old", time=NOW - 31 * DAY), alert("a"), alert("b", shadow="trial")
    )
    assert History(database).current_at() == 0
    for _ in range(2):
        catch_up(settings, database)
    assert names(database) == (["a"], ["a", "b"])
    assert History(database).current_at() >= NOW


def test_a_newer_format_stops_it_before_the_record(settings, database, publish):
    publish(replace(summary(), format=2))
    for _ in range(2):
        with pytest.raises(FormatError, match="summary has format 2"):
            catch_up(settings, database)


def test_two_that_read_the_same_records_hand_each_to_the_stages_once(
    rig, settings, database, publish, monkeypatch
):
    class Accusing(Stage):
        def store(self, db, batch):
            seen.extend([*(f"summary {s.session}" for _, s in batch.summaries)])
            seen.extend(f"alert {each.session}" for each in batch.alerts)
            outbox.raise_alerts(
                db, rig.topics, [(s.key, alert(s.session)) for _, s in batch.summaries]
            )

    seen = []
    monkeypatch.setattr(loop, "load_stages", lambda connection: [Accusing(connection)])
    with Indexer(settings, database) as late, BackgroundIndexer(settings) as first:
        publish(summary("a"), summary("b"))
        first.drain()
        assert sorted(seen) == ["alert a", "alert b", "summary a", "summary b"]
        late.drain()
    assert len(seen) == 4
    assert sorted(each.session for each in rig.alerts()) == ["a", "b"]


def test_a_topic_that_is_made_anew_under_it_is_read_from_its_start(
    rig, settings, database, publish
):
    publish(*(alert(name) for name in "abc"))
    with BackgroundIndexer(settings) as running:
        running.drain()
        rig.delete(rig.topics.alerts)
        prepare_topics(settings)
        publish(alert("d"))
        eventually(lambda: running.check() or names(database)[1] == list("abcd"))


def test_a_forgotten_player_leaves_with_or_without_an_indexer_and_stays_out_of_a_rebuild(
    settings, database, publish, tmp_path
):
    publish(*(make(name) for make in (summary, alert) for name in "abc"))
    with BackgroundIndexer(settings) as running:
        running.drain()
        forget(settings, "player-a")
        eventually(lambda: names(database) == (["b", "c"], ["b", "c"]))
    forget(settings, "player-b")
    with open_history(settings):
        assert names(database) == (["c"], ["c"])
    with open_database(
        settings.model_copy(update={"database": f"sqlite:///{tmp_path}/new"})
    ) as new:
        catch_up(settings, new)
        assert names(new) == (["c"], ["c"])


def test_each_deployment_has_a_default_file_of_its_own(rig, kafka, publish, tmp_path):
    assert find_history(rig.settings) is None
    with pytest.raises(TapwatchError, match=r"there is no history in .* run `tapwatch indexer`"):
        open_history(rig.settings)
    publish(summary())
    with open_database(rig.settings) as database:
        catch_up(rig.settings, database)
    with open_history(rig.settings) as history:
        assert history.count() == 1
    assert find_history(Rig(kafka, tmp_path).settings) is None


def test_another_deployments_database_is_refused_until_it_is_adopted(
    settings, database, kafka, publish, tmp_path, monkeypatch
):
    monkeypatch.setattr("streams.commands.indexer.on_signal", lambda _: None)
    monkeypatch.setattr("streams.commands.indexer.configure_logging", lambda _: None)
    publish(summary())
    open_database(settings).close()
    catch_up(settings, database)
    command = ["indexer", "--once", *Rig(kafka, tmp_path).flags, "--database", settings.database]
    with pytest.raises(SystemExit, match=f"holds the history of {settings.prefix} on "):
        main(command)
    main([*command, "--adopt"])
    main(command)
    assert names(database) == (["session"], [])
