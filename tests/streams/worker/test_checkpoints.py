from concurrent.futures import Future
from threading import Timer
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

from streams.kafka.transactions import WriterError
from streams.settings import Settings
from streams.worker import checkpoints
from streams.worker.checkpoints import Checkpointer


class Unsaved:
    def __init__(self):
        self.saved_at, self.unsaved, self.table = 0.0, True, SimpleNamespace(changed={})


def test_snapshots_that_fall_due_together_are_spread_out(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(checkpoints, "time", clock)
    checkpointer = Checkpointer(Settings(snapshot_seconds=16), None, None)
    partitions, taken = [Unsaved() for _ in range(4)], []
    for now in (tick / 4 for tick in range(120)):
        for partition in checkpointer.due(partitions):
            partition.saved_at = now
            taken.append(now)
    assert taken == [16.25, 17.25, 18.25, 19.25]


def test_costly_snapshots_are_spaced_out_until_they_take_a_tenth_of_the_time(monkeypatch):
    def take(partition, _snapshot):
        taken.append(now)
        partition.saved_at, clock.used = now, clock.used + 0.5
        (done := Future()).set_result(None)
        return done

    clock = SimpleNamespace(monotonic=lambda: now, process_time=lambda: clock.used, used=0)
    monkeypatch.setattr(checkpoints, "time", clock)
    checkpointer = Checkpointer(Settings(snapshot_seconds=4), MagicMock(), None)
    monkeypatch.setattr(checkpointer, "_begin", take)
    partitions, taken = [Unsaved() for _ in range(4)], []
    for now in range(30):  # noqa: B007 (The clock reads it.)
        checkpointer.commit([], checkpointer.due(partitions))
    assert taken == [5, 10, 15, 20, 25]


@pytest.fixture
def committing(monkeypatch):
    """A checkpointer whose commit of outputs has begun, that commit, and what has happened."""
    checkpointer, commit, told = Checkpointer(Settings(), MagicMock(), None), Future(), []
    monkeypatch.setattr(checkpointer, "_begin", lambda *_: told.append("begun") or commit)
    checkpointer.commit([MagicMock()], [])
    checkpointer.afterwards(lambda: told.append("progress"))
    yield checkpointer, commit, told
    checkpointer.close()


def test_scoring_goes_on_during_a_commit_and_the_next_commit_waits_for_it(committing):
    checkpointer, commit, told = committing
    assert told == ["begun"]
    Timer(0.05, commit.set_result, [None]).start()
    checkpointer.commit([MagicMock()], [])
    assert told == ["begun", "progress", "begun"]


def test_nothing_follows_a_commit_that_failed(committing):
    checkpointer, commit, told = committing
    commit.set_exception(WriterError("fenced"))
    with pytest.raises(WriterError):
        checkpointer.commit([MagicMock()], [])
    assert told == ["begun"]
