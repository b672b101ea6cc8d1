"""What operators do to the topics under a worker. These need Apache Kafka."""

import shutil
import time
from contextlib import closing

import pytest
from confluent_kafka.admin import NewPartitions

from streams.cli import main
from streams.kafka.clients import new_producer
from streams.state import records
from streams.state.store import Store
from tests.streams.rig import eventually, get, metric
from tests.streams.worker.test_assignment import SESSIONS, each_once, touch_all


def create(rig):
    main(["topics", "create", *rig.flags])
    rig.producer = new_producer(rig.settings)  # The old one remembers the old partitions.


def remake(rig, topic):
    rig.delete(topic)
    create(rig)


def await_alerts(worker, count):
    worker.wait_until(lambda: metric(worker, "alerts_total") >= count, "the alerts")


def test_an_input_topic_made_anew_is_read_from_its_start_after_a_restart(rig):
    with rig.worker() as worker:
        touch_all(rig, 110)
        touch_all(rig, 1, worker)
        rig.touch("open", 60)
        for session in SESSIONS:
            rig.touch(session, end=True)
        rig.settle(worker)
    remake(rig, rig.topics.touches)
    assert len(rig.ends()) == 2
    for x in (60, 60, 1, 1, 1):  # More than the old topic held.
        touch_all(rig, x)
    rig.touch("open", 50)
    with rig.worker() as worker:
        rig.settle(worker)
    assert rig.scores() == sorted([("open", 110), *each_once(110), *each_once(120)])
    assert len({alert.id for alert in rig.alerts()}) == 2 * len(SESSIONS) + 1


@pytest.mark.parametrize("rounds", [0, 5], ids=["shorter", "longer"])
def test_a_running_worker_follows_an_input_topic_that_is_made_anew(rig, rounds):
    with rig.worker(snapshot_seconds=3600) as worker:
        for _ in range(3):
            touch_all(rig, 20, worker)
        rig.delete(rig.topics.touches)
        eventually(lambda: "tapwatch topics create" in get(worker.worker.port, "/ready")[1])
        create(rig)
        touch_all(rig, 50)
        for _ in range(rounds):
            touch_all(rig, 1)
        await_alerts(worker, len(SESSIONS))
    assert rig.scores() == each_once(110)


def test_a_worker_that_was_busy_while_its_input_was_made_anew_skips_nothing(rig):
    def meanwhile(*_):
        del worker.watcher.looks
        remake(rig, rig.topics.touches)
        for x in (50, 1, 1, 1):
            rig.send("one", b'{"t": 1, "x": %d, "y": 0, "action": "down"}' % x, partition=0)
        rig.producer.flush(60)

    with rig.worker() as worker:
        worker.watcher.looks = meanwhile
        rig.send("one", b'{"t": 0, "x": 99.5, "y": 0, "action": "down"}', partition=0)
        await_alerts(worker, 1)
    assert rig.scores() == [("one", 149.5)]


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
def test_a_changelog_made_anew_is_filled_from_the_store(rig, running):
    with rig.worker() as worker:
        rig.touch("alerted", 110)
        touch_all(rig, 40, worker)
    ends = rig.ends()
    with rig.worker(snapshot_seconds=3600) as worker:
        touch_all(rig, 40, worker)
        if running:
            remake(rig, rig.topics.touches_changelog)
            eventually(lambda: all(rig.ends(rig.topics.touches_changelog)))
    if not running:
        remake(rig, rig.topics.touches_changelog)
    rig.forget_input(ends)
    with rig.worker():
        pass
    shutil.rmtree(rig.settings.state_dir)  # Only the new changelog is left.
    with rig.worker() as worker:
        rig.touch("alerted", 1)
        touch_all(rig, 40, worker)
    assert rig.scores() == [("alerted", 110), *each_once(120)]


def test_a_store_does_not_overwrite_a_new_changelog_that_another_worker_has_filled(rig, tmp_path):
    with rig.worker() as worker:
        touch_all(rig, 60, worker)
    remake(rig, rig.topics.touches_changelog)
    with rig.worker(state_dir=tmp_path / "other") as worker:
        touch_all(rig, 60, worker)
    with rig.worker() as worker:
        touch_all(rig, 60, worker)
    assert rig.scores() == each_once(120)


def test_new_partitions_are_served_after_topics_create_and_moved_sessions_are_counted(rig, capsys):
    def places():
        return {(each.key(), each.partition()) for each in rig.read(rig.topics.touches)}

    with rig.worker() as worker:
        touch_all(rig, 60, worker)
        topic = rig.topics.touches
        rig.admin.create_partitions([NewPartitions(topic, 5)])[topic].result()
        eventually(lambda: "tapwatch topics create" in get(worker.worker.port, "/ready")[1])
        assert get(worker.worker.port, "/live")[0] == 200
        create(rig)
        assert "touches.changelog: partitions added" in capsys.readouterr().out
        touch_all(rig, 110, worker)
        moved = len(places()) - len(SESSIONS)
        assert 0 < moved == metric(worker, "sessions_moved_total")
        assert metric(worker, "partitions") == metric(worker, "input_partitions") == 5
    assert sorted(score for _, score in rig.scores()) == [110] * moved + [170] * (8 - moved)


def test_a_record_from_the_far_future_neither_ends_sessions_nor_stops_expiry(rig, capsys):
    value = b'{"t": 0, "x": 150, "y": 0, "action": "down"}'
    with rig.worker(session_seconds=4) as worker:
        lax = {"message.timestamp.type": "CreateTime", "message.timestamp.after.max.ms": f"{2**62}"}
        rig.configure(rig.topics.touches, lax)
        for partition in range(2):
            rig.send(f"future-{partition}", value, partition=partition, timestamp=10**17)
        touch_all(rig, 95)
        await_alerts(worker, 2 + len(SESSIONS))
    assert rig.scores() == [("future-0", 150), ("future-1", 150), *each_once(105)]
    assert all(abs(alert.time / 1000 - time.time()) < 600 for alert in rig.alerts())


def test_state_that_was_saved_with_a_time_in_the_future_expires_again(rig):
    with rig.worker() as worker:
        touch_all(rig, 95, worker)
    for folder in rig.settings.state_dir.glob("*.changelog-*"):
        with closing(Store(folder)) as store:
            offsets = records.decode(store.get(records.OFFSETS), records.Offsets)
            offsets.clock, changes = 10**17, []
            for key, session in store.sessions():
                session.seen = offsets.clock
                changes.append((records.SESSION + key, records.encode(session)))
            store.apply(
                [*changes, (records.OFFSETS, records.encode(offsets))], store.stamp(), 10**16
            )
    with rig.worker(session_seconds=1) as worker:
        await_alerts(worker, len(SESSIONS))
    assert rig.scores() == each_once(105)


def test_lag_counts_what_waits_behind_an_open_transaction_and_the_worker_stays_live(rig):
    game = new_producer(rig.settings, {"transactional.id": f"{rig.settings.prefix}-game"})
    game.init_transactions(60)
    with rig.worker() as worker:
        game.begin_transaction()
        game.produce(rig.topics.touches, b'{"end": true}', "open", partition=0)
        game.flush(60)
        for _ in range(9):
            rig.send("behind", b'{"end": true}', partition=0)
        eventually(lambda: metric(worker, "lag_messages") == 10)
        assert get(worker.worker.port, "/ready")[0] == 200
        game.commit_transaction(60)
        eventually(lambda: metric(worker, "lag_messages") == 0)


def test_a_partition_that_ends_before_its_saved_position_is_read_on_from_its_end(rig, logged):
    """As after an unclean leader election, which the saved offsets stand in for here."""
    with rig.worker() as worker:
        touch_all(rig, 60, worker)
    for folder in rig.settings.state_dir.glob("*.changelog-*"):
        with closing(Store(folder)) as store:
            offsets = records.decode(store.get(records.OFFSETS), records.Offsets)
            offsets.snapshot = offsets.emitted = 1000
            store.apply([(records.OFFSETS, records.encode(offsets))], store.stamp())
    with rig.worker() as worker:
        worker.wait_until(lambda: worker.watcher.offsets == dict(enumerate(rig.ends())), "a rewind")
        touch_all(rig, 60, worker)
    assert logged("the input has lost its end")
    assert rig.scores() == each_once(120)
