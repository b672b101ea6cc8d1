"""Every session is summarised exactly once at its end, and at intervals if it is long."""

import math
import signal
import subprocess
import sys

import pytest

from replay.harness.workers import STEPS
from streams.history.summary import decode_summary
from streams.kafka.transactions import Record
from streams.patterns import versions
from streams.patterns.publisher import Publisher
from streams.worker import spool, summaries
from streams.worker.spool import Spool
from streams.worker.summaries import INTERVAL_EVENTS
from tests.streams.fakes import END_BONUS, LIMIT, AddingScorer, sketch_of, touches
from tests.streams.rig import eventually


def written(rig):
    return [decode_summary(message.value()) for message in rig.read(rig.topics.sessions)]


def progress(rig):
    return sorted((each.session, each.events, each.ended) for each in written(rig))


def test_a_summary_says_who_played_and_how_close_they_came_to_a_live_pattern(rig):
    with Publisher(rig.settings, AddingScorer()) as publisher:
        draft = publisher.draft("on trial", [touches(5)])
        publisher.commit(lambda edit: versions.publish(edit, draft, shadow=True))
    with rig.worker() as worker:
        rig.touch("clean", 40, player="ann", segment="v2", device="phone-1")
        rig.settle(worker)
        rig.touch("clean", -30, end=True)
        rig.touch("clean", end=True)
        rig.touch("cheat", 200, end=True)
        rig.touch("open", 1)
        eventually(lambda: len(written(rig)) == 2)  # With no alert or snapshot to carry them.
    cheat, clean = sorted(written(rig), key=lambda each: each.session)
    assert (clean.player, clean.segment, clean.device) == ("ann", "v2", "phone-1")
    assert (clean.points, clean.ended, clean.embedding) == (2, True, sketch_of(10.0).embedding)
    assert (clean.pattern, clean.score, clean.threshold) == ("heavy", 40, LIMIT)
    assert clean.surprise == pytest.approx(40 - LIMIT - math.log(rig.settings.budget))
    assert (clean.opened, clean.started) < (clean.last, clean.time)
    assert (cheat.score, cheat.player) == (200 + END_BONUS, None)
    assert "heavy" in cheat.alerted
    assert (cheat.time, cheat.last) == (rig.alerts()[0].time, rig.alerts()[0].offset)


def test_a_session_that_falls_silent_is_summarised_as_of_its_last_message(rig):
    with rig.worker(session_seconds=1):
        rig.touch("silent", 1)
        (summary,) = eventually(lambda: written(rig))
    (message,) = rig.read(rig.topics.touches)
    assert (summary.ended, summary.time) == (True, message.timestamp()[1])


def test_play_after_an_end_is_summarised_on_its_own(rig):
    rig.touch("reused", 1, 2, end=True)
    rig.touch("reused", 3, end=True)
    with rig.worker() as worker:
        rig.settle(worker)
    assert [(each.opened, each.points) for each in written(rig)] == [(0, 2), (1, 1)]


def test_a_slow_session_is_summarised_as_time_passes(rig, monkeypatch):
    def summarised():
        rig.touch("slow", 0)
        return written(rig)

    monkeypatch.setattr(summaries, "INTERVAL_MS", 1000)
    with rig.worker(session_seconds=60):
        assert not eventually(summarised)[0].ended


@pytest.mark.parametrize("step", STEPS)
def test_kill_9_in_a_checkpoint_loses_and_doubles_no_summary(rig, fleet, step):
    long = [0] * INTERVAL_EVENTS
    worker = fleet.start("only")
    rig.touch("long", *long)
    rig.touch("before", 1, end=True)
    eventually(lambda: len(written(rig)) == 2)
    fleet.workers.clear()  # Not to be started again yet.
    worker.arm(step, signal.SIGKILL)
    rig.touch("long", *long)
    rig.touch("during", 1, end=True)
    eventually(lambda: worker.exit_code == -signal.SIGKILL)
    fleet.start("only")
    eventually(lambda: len(written(rig)) >= 4)
    for fields in ({}, {"end": True}):
        rig.touch("long", 0, **fields)
        fleet.await_offsets(rig.ends())
    assert fleet.stop("only").exit_code == 0
    assert progress(rig) == [
        ("before", 1, True),
        ("during", 1, True),
        ("long", INTERVAL_EVENTS, False),
        ("long", 2 * INTERVAL_EVENTS, False),
        ("long", 2 * INTERVAL_EVENTS + 2, True),
    ]


def test_records_past_the_memory_limit_come_back_from_the_file_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 5)
    records = [Record("t", b"k", value) for value in (b"kept", b"spilled", None, b"", b"too")]
    waiting = Spool(tmp_path)
    for record in records:
        waiting.append(record)
    assert list(waiting) == list(waiting) == records
    assert b"spilled" not in {record.value for record, _ in waiting._records}


def test_the_worker_loads_no_database_library():
    code = "import sys, streams.commands.worker, streams.worker.service; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"streams.history.summary" in loaded.split()
    assert b"sqlalchemy" not in loaded.split()
