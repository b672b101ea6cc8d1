"""A deployment that is upgraded, and whose users get no new rights on the broker."""

import pytest

from tests.streams.fakes import END_BONUS
from tests.streams.kafka.test_clients import WORKER, log_in, rig  # noqa: F401


@pytest.mark.parametrize("exists", [False, True])
def test_a_worker_that_cannot_write_summaries_says_so_and_goes_on_alerting(
    rig,  # noqa: F811
    log_in,  # noqa: F811
    tmp_path,
    logged,
    exists,
):
    if not exists:
        rig.delete(rig.topics.sessions)
    secure = log_in([each for each in WORKER if each[1] != ".sessions"])
    with rig.worker(**dict(secure) | {"state_dir": tmp_path, "http_port": 0}) as worker:
        rig.touch("cheat", 200, end=True)
        rig.settle(worker)
    assert rig.scores() == [("cheat", 200 + END_BONUS)]
    assert len(logged("sessions are not kept for the history")) == 1
