"""The installed command, with both real detectors."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from detector.avatar.scorer import AvatarScorer
from detector.points import HUMAN
from replay.data.arena import BOTS, simulate
from streams.lanes import Lane
from streams.messages import encode_message
from streams.patterns.publisher import Publisher
from tests.streams.rig import eventually, get


def test_the_worker_alerts_on_an_avatar_bot_and_stops_cleanly_on_sigterm(any_rig, tmp_path):
    rig, log, sessions = any_rig, tmp_path / "log", list(simulate(60))
    options = [*rig.flags, "--state-dir", tmp_path / "state", "--http-port", "0"]
    with log.open("w") as file:
        command = [Path(sys.executable).with_name("tapwatch"), "worker", *options]
        worker = subprocess.Popen(command, stderr=file)
    try:
        *examples, bot = [each for each in sessions if each.label == BOTS[0]]
        *reference, human = [each for each in sessions if each.label == HUMAN]
        with Publisher(rig.settings.for_lane(Lane.POSITIONS), AvatarScorer.load()) as publisher:
            publisher.publish_reference(reference)
            publisher.publish_pattern(BOTS[0], [each.points for each in examples])
        for each in (human, bot):
            value = encode_message(each.points[:3000], end=True)
            rig.send(each.session, value, rig.topics.positions, partition=0)
        alert = eventually(lambda: worker.poll() is None and rig.alerts())[0]
        assert (alert.session, alert.pattern, alert.lane) == (bot.session, BOTS[0], "positions")
        lines = [json.loads(line) for line in log.read_text().splitlines()]
        (port,) = [line["port"] for line in lines if line["event"] == "starting"]
        eventually(lambda: get(port, "/ready")[0] == 200)
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(120) == 0
    finally:
        worker.kill()
    assert json.loads(log.read_text().splitlines()[-1])["event"] == "stopped"
    assert {each.session for each in rig.alerts()} == {bot.session}
