import logging
import os

import pytest

from replay.harness.broker import why_no_kafka
from replay.harness.fleet import Fleet
from streams.kafka.mock_cluster import embedded_broker
from tests.streams.fakes import AddingScorer
from tests.streams.rig import Rig


@pytest.fixture
def rig(kafka, tmp_path):
    """A new deployment on Apache Kafka."""
    return Rig(kafka, tmp_path / "state")


@pytest.fixture
def any_rig(request, tmp_path):
    """A new deployment on Apache Kafka where there is one, or else on the embedded broker."""
    if os.environ.get("TAPWATCH_TEST_BROKER") or not why_no_kafka():
        yield request.getfixturevalue("rig")
    else:
        with embedded_broker() as broker:
            yield Rig(broker, tmp_path / "state")


@pytest.fixture
def fleet(rig, tmp_path):
    """Workers of `rig` as processes. They take no snapshot unless they stop or rebalance."""
    settings = rig.settings.model_copy(update={"snapshot_seconds": 3600})
    if not os.environ.get("TAPWATCH_TEST_BROKER"):
        settings = settings.model_copy(update={"group_timeout_seconds": 3})
    with Fleet(settings, tmp_path, load=AddingScorer) as fleet:
        yield fleet


@pytest.fixture
def logged(caplog):
    """Find Tapwatch's log records by their event."""
    caplog.set_level(logging.INFO, "tapwatch")
    return lambda event: [record for record in caplog.records if record.msg == event]
