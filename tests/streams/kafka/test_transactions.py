import logging
import time
import warnings
from contextlib import closing

import pytest

from streams.kafka.transactions import FencedError, Record, Writer


@pytest.mark.parametrize("delivered", [False, True])
def test_a_writer_that_is_overtaken_says_so_by_its_error_alone(rig, caplog, delivered):
    slow, quick = (Writer(rig.settings, rig.settings.prefix) for _ in range(2))
    records = [Record(rig.topics.alerts, b"key", b"value")]

    def overtaken():
        if delivered:
            slow.send(records)
            slow._producer.flush(60)
        quick.fence()
        slow.send(records)

    with warnings.catch_warnings(record=True, action="always") as warned, closing(quick):
        slow.fence()
        with pytest.raises(FencedError), closing(slow):
            slow.commit(overtaken)
        quick.commit(lambda: quick.send([records[0]._replace(value=b"other")]))
    assert [str(each.message) for each in warned] == []
    assert [each.getMessage() for each in caplog.records if each.levelno > logging.WARNING] == []
    assert [each.value() for each in rig.read(rig.topics.alerts)] == [b"other"]


def test_closing_a_writer_that_has_yet_to_hear_it_is_fenced_hides_no_other_error(rig):
    slow, quick = (Writer(rig.settings, rig.settings.prefix) for _ in range(2))

    def overtaken():
        quick.fence()
        slow.send([Record(rig.topics.alerts, b"key", b"value")])
        time.sleep(1.5)  # The broker's refusal arrives, and waits to be polled.
        raise InterruptedError

    slow.fence()
    with pytest.raises(InterruptedError), closing(quick), closing(slow):
        slow.commit(overtaken)
