import json
import subprocess
import sys

from streams.base.logs import log

PROGRAM = """
import logging
from streams.base.logs import configure_logging, log
configure_logging("debug")
for number in range(50):
    logging.getLogger("aiokafka").debug("a SASL exchange")
    logging.getLogger("aiokafka").error("no broker")
    log.debug("own", number=number)
"""


def test_a_librarys_debug_lines_and_repeats_stay_out_of_the_json_log():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True)
    events = [json.loads(line)["event"] for line in run.stderr.splitlines()]
    assert set(events) == {"own", "no broker"}
    assert events.count("own") == 50
    assert events.count("no broker") < 10


def test_a_field_may_have_a_name_that_logging_uses_itself(logged):
    log.warning("named", thread="a", name="b", message="c", other="d")
    (record,) = logged("named")
    assert (record.thread_, record.name_, record.message_, record.other) == tuple("abcd")
