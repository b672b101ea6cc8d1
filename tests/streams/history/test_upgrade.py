"""A deployment that is upgraded, and whose users get no new rights on the broker."""

import pytest

from streams.settings import Settings
from tests.deploy.roles import log_in
from tests.streams.fakes import END_BONUS
from tests.streams.rig import Rig


@pytest.mark.parametrize("exists", [False, True])
def test_a_worker_that_cannot_write_summaries_says_so_and_goes_on_alerting(
    local_kafka, tmp_path, logged, exists
):
    rig = Rig(local_kafka.address, tmp_path)
    if not exists:
        rig.delete(rig.topics.sessions)
    secure = log_in(local_kafka, rig.settings.prefix, "worker", without="tapwatch.sessions")
    with rig.worker(**dict(Settings(**secure)) | {"state_dir": tmp_path, "http_port": 0}) as worker:
        rig.touch("cheat", 200, end=True)
        rig.settle(worker)
    assert rig.scores() == [("cheat", 200 + END_BONUS)]
    assert len(logged("sessions are not kept for the history")) == 1
