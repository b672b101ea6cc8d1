"""A game whose reference belongs to an earlier packaged model, and its move to the new one."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from streams.curation import rollback
from streams.patterns import scorers
from streams.patterns.publisher import Publisher
from streams.worker.service import Worker
from tests.streams.curation.conftest import TellingScorer
from tests.streams.curation.studio import Studio
from tests.streams.fakes import humans
from tests.streams.rig import Watcher, eventually


class Running:
    """What `Studio` needs of a worker."""

    def __init__(self, watcher, running):
        self.watcher, self._running = watcher, running

    def wait_until(self, condition, _what):
        eventually(lambda: condition() or (self._running.done() and self._running.result()))


@pytest.fixture
def studio(rig, tmp_path, capsys, monkeypatch):
    for module in (scorers, rollback):
        monkeypatch.setattr(module, "PACKAGED", {"new": "new", "old": "old"})
    monkeypatch.setattr(scorers, "_load_touches", TellingScorer)
    with Publisher(rig.settings, TellingScorer("old")) as publisher:
        publisher.publish_reference(humans())
    worker = Worker(rig.settings, TellingScorer("new"), watcher := Watcher(), movable=True)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(worker.run)
        try:
            yield Studio(rig, Running(watcher, running), tmp_path, capsys)
        finally:
            worker.stop()
        running.result()


def test_workers_and_commands_follow_the_reference_and_lose_no_session(logged, studio):
    def judged_by(session):
        return next(each.model for each in studio.rig.alerts() if each.session == session)

    def started_again(times):
        eventually(lambda: len(logged("patterns in force")) == 1 + times)

    studio.play("before", 200)
    studio.play("open", 60)
    assert "model old" in studio.run("patterns", "list")
    assert (judged_by("before"), len(logged("model is outdated"))) == ("old", 1)

    said = studio.run("reference", "--live")
    assert "Workers would move from model old to new" in said
    assert "Recent alerts: 0 of 1 would stop being caught" in said
    started_again(1)
    studio.play("open", 60)
    assert judged_by("open") == "new"
    assert "model new" in studio.run("patterns", "list")

    assert "Alerts retracted: 0" in studio.run("reference", "--rollback")
    started_again(2)
    studio.play("after", 200)
    assert judged_by("after") == "old"
    assert len(studio.alerts()) == 3
