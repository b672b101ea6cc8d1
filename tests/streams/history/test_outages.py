"""An indexer whose broker goes away."""

import pytest

from streams.indexer import feed, service
from streams.indexer.background import BackgroundIndexer
from tests.streams.history.test_service import counts, traffic
from tests.streams.rig import Rig, eventually


@pytest.fixture
def rig(local_kafka, tmp_path):
    return Rig(local_kafka.address, tmp_path / "state")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_it_resumes_unaided_even_if_it_had_to_start_over_while_the_broker_was_away(
    rig, local_kafka, settings, database, publish, monkeypatch
):
    """One indexer only waits. The other asks the broker something, fails, and starts over."""
    monkeypatch.setattr(service, "_RETRY_SECONDS", 0.1)
    other = settings.model_copy(update={"database": f"{settings.database}2", "connect_seconds": 1})
    with BackgroundIndexer(settings) as waiting, BackgroundIndexer(other) as asking:
        publish(*traffic(range(5)))
        for each in (waiting, asking):
            each.drain()
        local_kafka.kill()
        try:
            with monkeypatch.context() as patch:
                patch.setattr(feed, "_TIMEOUT", 1)
                drained = asking.service.drained()
                eventually(lambda: asking.check() or asking.service.waiting_for == "the broker")
                first = asking.service.moved_at
                eventually(lambda: asking.check() or asking.service.moved_at > first)
        finally:
            local_kafka.restart()
        publish(*traffic(range(5, 10)))
        for each in (waiting, asking):
            each.drain()
            assert counts(each.database) == [10, 20, 10]
        assert (drained.done(), asking.service.waiting_for) == (True, None)
