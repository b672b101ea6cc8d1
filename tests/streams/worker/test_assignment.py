"""What survives when workers come, go, die and freeze. These need Apache Kafka."""

import shutil
import signal
import threading
from contextlib import ExitStack

import pytest
from confluent_kafka import TopicPartition

from detector.errors import FormatError
from replay.harness.workers import STEPS
from streams.kafka.clients import new_reader
from streams.patterns.publisher import Publisher
from streams.state import recovery
from streams.state.store import Store
from tests.streams.fakes import AddingScorer, humans, touches
from tests.streams.rig import Rig, eventually, get, metric

SESSIONS = [f"session-{number}" for number in range(8)]


def touch_all(rig, x, *workers):
    for session in SESSIONS:
        rig.touch(session, x)
    if workers:
        rig.settle(*workers)


def each_once(score):
    return [(session, score) for session in SESSIONS]


@pytest.mark.parametrize("step", STEPS)
def test_kill_9_in_a_checkpoint_loses_and_doubles_nothing(rig, fleet, step):
    worker = fleet.start("only")
    touch_all(rig, 60)
    fleet.await_offsets(rig.ends())
    fleet.workers.clear()  # Not to be started again yet.
    worker.arm(step, signal.SIGKILL)
    touch_all(rig, 50)
    rig.send("broken", b"{")
    eventually(lambda: worker.exit_code == -signal.SIGKILL)
    fleet.start("only")
    touch_all(rig, 1)
    fleet.await_offsets(rig.ends())
    assert fleet.stop("only").exit_code == 0
    assert rig.scores() == each_once(110)
    assert len(rig.read(rig.topics.rejects)) == 1


def test_a_frozen_worker_is_fenced_when_it_wakes_and_then_joins_again(rig, fleet):
    frozen = fleet.start("frozen")
    fleet.await_sharing(2)
    frozen.arm("outputs", signal.SIGSTOP)
    touch_all(rig, 110)
    eventually(lambda: not frozen.armed)
    del fleet.workers["frozen"]
    fleet.start("heir")
    fleet.await_offsets(rig.ends())
    frozen.send(signal.SIGCONT)
    fleet.workers["frozen"] = frozen
    fleet.wait_until(lambda: "was fenced" in frozen.log.read_text(), "the fencing")
    fleet.await_sharing(2)
    touch_all(rig, 1)
    fleet.await_offsets(rig.ends())
    assert rig.scores() == each_once(110)


def test_sigterm_saves_the_sessions_and_the_groups_offsets(rig, fleet):
    fleet.start("only")
    touch_all(rig, 60)
    fleet.await_offsets(ends := rig.ends())
    assert fleet.stop("only").exit_code == 0
    group = new_reader(rig.settings).committed(
        [TopicPartition(rig.topics.touches, number) for number in range(2)], 30
    )
    assert [each.offset for each in group] == ends
    saved = {message.key() for message in rig.read(rig.topics.touches_changelog)}
    assert {f"session/{session}".encode() for session in SESSIONS} <= saved


def test_workers_share_the_sessions_and_all_report_a_new_pattern(kafka, tmp_path):
    rig = Rig(kafka, tmp_path, partitions=3)
    with ExitStack() as stack:
        workers = []
        for name in "abcd":  # One more than there are partitions: it is ready too.
            touch_all(rig, 15)
            workers.append(stack.enter_context(rig.worker(state_dir=tmp_path / name)))
        eventually(lambda: sorted(len(each.watcher.offsets) for each in workers) == [0, 1, 1, 1])
        rig.settle(*workers)
        with Publisher(rig.settings, AddingScorer()) as publisher:
            publisher.publish_pattern("new", [touches(70)])
        for worker in workers:
            eventually(lambda w=worker: metric(w, "pattern_version", pattern="new") == 1)
        touch_all(rig, 20, *workers)
    assert rig.scores() == each_once(80)


def damage(rig, old):
    for path in rig.settings.state_dir.glob("*/*"):
        if path.is_file():
            path.write_bytes(b"\xa5" * path.stat().st_size)


def damage_tables(rig, old):
    """The store still opens, and fails when it is read."""
    for folder in rig.settings.state_dir.glob("*.changelog-*"):
        for path in folder.glob("*.sst"):
            with path.open("r+b") as file:
                file.write(b"\xa5" * 64)


def wipe(rig, old):
    shutil.rmtree(rig.settings.state_dir)


def go_back(rig, old):
    wipe(rig, old)
    old.rename(rig.settings.state_dir)


def restamp(**changes):
    """Also delete the sessions from the store, so that trusting it would show."""

    def harm(rig, old):
        for folder in rig.settings.state_dir.glob("*.changelog-*"):
            store = Store(folder)
            stamp = store.stamp()
            for name, value in changes.items():
                setattr(stamp, name, value)
            store.apply([(f"session/{name}".encode(), None) for name in SESSIONS], stamp)
            store.close()

    return harm


HARMS = {
    "damaged": damage,
    "damaged tables": damage_tables,
    "wiped": wipe,
    "behind": go_back,
    "older than the tombstones": restamp(time=0.0),
    "from another cluster": restamp(changelog_id="another"),
    "ahead": restamp(offset=10**9),
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_store_that_cannot_be_trusted_is_rebuilt_from_the_changelog(rig, tmp_path, harm):
    touch_all(rig, 40)
    if harm is go_back:
        with rig.worker() as worker:
            rig.settle(worker)
        shutil.copytree(rig.settings.state_dir, tmp_path / "old")
    with rig.worker() as worker:
        touch_all(rig, 40, worker)
    harm(rig, tmp_path / "old")
    with rig.worker() as worker:
        touch_all(rig, 40, worker)
    assert rig.scores() == each_once(120)


def test_a_rebalance_during_a_long_restore_completes(rig, tmp_path, monkeypatch):
    with rig.worker() as worker:
        touch_all(rig, 60, worker)
    restoring, joined = threading.Event(), threading.Event()

    class SlowReader(recovery.Reader):
        def read(self):
            restoring.set()
            return super().read() if joined.wait(0.05) else []

    monkeypatch.setattr(recovery, "Reader", SlowReader)
    first, second = (rig.worker(state_dir=tmp_path / name) for name in "ab")
    with first.started():
        assert restoring.wait(120)
        assert get(first.worker.port, "/ready")[0] == 503
        with second.started():
            eventually(lambda: second.worker.port)
            eventually(lambda: metric(second, "partitions_restoring") == 1)
            joined.set()
            touch_all(rig, 60, first, second)
    assert rig.scores() == each_once(120)


def test_restored_sessions_still_expire(rig, tmp_path):
    with rig.worker() as worker:
        touch_all(rig, 95, worker)
    with rig.worker(state_dir=tmp_path / "empty", session_seconds=1) as worker:
        eventually(lambda: metric(worker, "alerts_total") == len(SESSIONS))
    assert rig.scores() == each_once(105)


def test_a_position_that_aged_out_is_a_counted_loss_and_then_progress(rig, logged):
    with rig.worker() as worker:
        touch_all(rig, 60, worker)
    touch_all(rig, 1000)
    rig.forget_input(rig.ends())
    with rig.worker() as worker:
        touch_all(rig, 60, worker)
        assert metric(worker, "lost_messages_total") == len(SESSIONS)
    assert {record.levelname for record in logged("input aged out unread")} == {"ERROR"}
    assert rig.scores() == each_once(120)


def test_a_new_model_waits_for_its_reference_then_takes_over_sessions_and_patterns(rig, tmp_path):
    old, new = AddingScorer("old"), AddingScorer("new")
    with Publisher(rig.settings, old) as publisher:
        publisher.publish_reference(humans())
        publisher.publish_pattern("taught", [touches(70)])
    heir = rig.worker(new, state_dir=tmp_path / "new")
    with heir.started():
        with rig.worker(old) as worker:
            touch_all(rig, 40, worker)
            eventually(lambda: "a reference for model new" in heir.worker.health.waiting_for())
            with Publisher(rig.settings, new) as publisher:
                publisher.publish_reference(humans())
            eventually(heir.worker.health.ready)
        touch_all(rig, 40, heir)
    assert rig.scores() == each_once(80)
    assert {(alert.model, alert.pattern) for alert in rig.alerts()} == {("new", "taught")}


def test_state_from_a_newer_release_is_refused_by_name(rig):
    rig.send(b"position", b"\x02", rig.topics.touches_changelog, partition=0)
    rig.producer.flush(60)
    with pytest.raises(FormatError, match=r"has format 2.*upgrade"), rig.worker():
        pass
