"""A consumer in another language, with a stock client that has no codec but gzip."""

import json
import shutil
from pathlib import Path

from replay.harness.process import Process
from streams.kafka.clients import new_producer
from tests.streams.rig import Rig

ROOT = Path(__file__).parents[2]
MODULES = ROOT / "build/node/node_modules"


def test_kafkajs_reads_every_committed_alert_and_no_aborted_one(kafka, require, tmp_path):
    require(shutil.which("node") and MODULES.exists(), "TOOLS", "run `make kafkajs` (needs Node)")
    rig, sessions = Rig(kafka, tmp_path / "state"), [f"session-{n}" for n in range(50)]
    aborted = new_producer(rig.settings, {"transactional.id": f"{rig.settings.prefix}-aborted"})
    aborted.init_transactions(60)
    aborted.begin_transaction()
    aborted.produce(rig.topics.alerts, b'{"format": 1, "session": "aborted"}')
    aborted.flush(60)
    aborted.abort_transaction(60)
    for session in sessions:  # Enough in one batch that a producer would compress them.
        rig.touch(session, 110, player=f"player of {session}")
    with rig.worker() as worker:
        rig.settle(worker)
    command = ["env", f"NODE_PATH={MODULES}", "node", "--no-warnings"]
    command += [ROOT / "deploy/node/consumer.js", kafka, f"{rig.settings.prefix}-game"]
    with Process([*command, rig.settings.prefix], tmp_path / "printed") as node:
        node.wait_for(lambda: node.log.read_text().count("}\n") >= len(sessions), seconds=120)
    printed = [json.loads(line) for line in node.log.read_text().splitlines()]
    fields = ("kind", "id", "player", "session", "pattern")
    assert printed == [{name: getattr(each, name) for name in fields} for each in rig.alerts()]
