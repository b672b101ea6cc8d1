import os
import re
import signal
import socket
import subprocess
import sys
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest

from detector.interface import ANOMALY, RECORDING
from detector.points import HUMAN, POINT, EventType, Recording
from replay.data.simulator import KNOWN, NOVEL, simulate
from streams.cli import main
from streams.history.stages import Stage
from streams.indexer import loop
from streams.indexer.outbox import raise_alerts
from streams.kafka.clients import new_admin
from streams.kafka.mock_cluster import embedded_broker
from streams.settings import Connection
from tests.streams.history.records import alert

RUN = [sys.executable, str(Path(__file__).parents[2] / "replay/run.py")]


def clicker(session, clicks=60, label=None):
    """A machine that taps one spot every 50 ms."""
    points = np.zeros(clicks, POINT)
    points["t"], points["x"], points["y"] = 50 * np.arange(clicks), 300, 200
    points["type"] = EventType.CLICK
    return Recording(session, session, label, points)


def test_the_demo_tells_its_story_and_says_simulated_everywhere(run_replay, tmp_path):
    replayed = run_replay("rookie", "--sessions", 500, "--report", tmp_path / "report")

    for cheat in NOVEL:
        story = [
            "Published the game's reference",
            "Traffic starts",
            f"A new cheat appears: {cheat}",
            f"Published {cheat} from 5 simulated examples",
            f"Alerts begin for {cheat}",
            r"Patterns: rookie \(simulated\)",
            rf"{cheat} +before +0/\d+",
            rf"{cheat} +after +[1-9]\d*/\d+",
            r"All [\d,]+ simulated points of 500 sessions arrived",
        ]
        assert re.search(".*".join(story), replayed.output, re.DOTALL), replayed.output
    assert {alert["segment"] for alert in replayed.alerts} == {"simulated"}
    fired = {(alert["pattern"], alert["pattern_version"]) for alert in replayed.alerts}
    assert fired - {(ANOMALY, 0)} == {
        *((known, 0) for known in KNOWN),
        *((novel, 1) for novel in NOVEL),
        (RECORDING, 0),
    }
    assert "Found a farm: 8 simulated accounts share recorded play." in replayed.output
    assert f"Alerts: {len(replayed.alerts)}." in replayed.output
    assert "Simulated data." in (tmp_path / "report/index.html").read_text()


def test_examples_are_in_force_from_the_first_point_and_a_refusal_is_survived(
    run_replay, save_table
):
    cheat = NOVEL[0]
    support = [*simulate("battle", 200, 1, [HUMAN]), *simulate("battle", 5, 2, [cheat])]
    support += [clicker("short", 3, "too-short"), clicker("odd", label="<b>")]
    cheats = list(simulate("battle", 10, 3, [cheat]))
    traffic = save_table("traffic.csv", [*cheats, support[0], clicker("brief", 5)])

    replayed = run_replay(traffic, "--examples", save_table("examples.parquet", support))

    assert "Refused the pattern too-short" in replayed.output
    assert "Refused the pattern <b>" in replayed.output
    assert "Sent but not scored, as their players gave examples: 1." in replayed.output
    assert re.search(r"fewer than 20 events +brief +1", replayed.output)
    assert len(replayed.flagged(cheat) & {each.session for each in cheats}) >= 5
    assert {alert["reference_version"] for alert in replayed.alerts} == {1}


def test_a_paced_replay_on_a_shared_broker_leaves_the_live_topics_alone(run_replay, save_table):
    sessions = [clicker("007"), replace(clicker("7"), player="Zoë")]
    with embedded_broker() as broker:
        live = Connection(broker=broker)
        replayed = run_replay(save_table("a.csv", sessions), "--broker", broker, "--speed", 2)
        topics = set(new_admin(live, print).list_topics(timeout=30).topics)

    assert {(each["session"], each["player"]) for each in replayed.alerts} == {
        ("007", "007"),
        ("7", "Zoë"),
    }
    assert topics
    assert not topics & set(astuple(live.topics))
    assert float(re.search(r"arrived, in ([\d.]+) s", replayed.output)[1]) >= 1.4


def test_the_alerts_of_the_indexers_stages_are_waited_for(run_replay, save_table, monkeypatch):
    class Accusing(Stage):
        def store(self, db, batch):
            made = [(s.key, alert(s.session, "late", player=s.device)) for _, s in batch.summaries]
            raise_alerts(db, self.connection.topics, made)

    monkeypatch.setattr(loop, "load_stages", lambda connection: [Accusing(connection)])
    replayed = run_replay(save_table("a.csv", [replace(clicker("brief", 5), device="phone")]))
    assert [(each["pattern"], each["player"]) for each in replayed.alerts] == [("late", "phone")]
    assert "Alerts: 1." in replayed.output


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


def test_a_broker_or_a_database_in_the_environment_is_not_used(
    run_replay, save_table, monkeypatch, closed_port
):
    monkeypatch.setenv("TAPWATCH_DATABASE", f"postgresql://{closed_port}/live")
    monkeypatch.setenv("TAPWATCH_BROKER", closed_port)
    monkeypatch.setenv("TAPWATCH_SECURITY_PROTOCOL", "ssl")
    assert run_replay(save_table("a.csv", [clicker("s")])).flagged() == {"s"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--dataset batle", "batle: no such file or folder; the simulated games are battle, r"),
        ("--dataset no-y.csv", "no-y.csv, line 1: missing column y"),
        ("--dataset a.csv --examples absent.csv", "absent.csv: no such file"),
        ("--dataset a.csv --examples a.csv --shots 1", "--examples or --shots, not both"),
        ("--dataset a.csv --shots 1", "--shots needs labels"),
        ("--dataset a.csv --sessions 5", "for the simulated games"),
        ("--dataset a.csv --alerts ./a.csv", "would overwrite an input"),
        ("--dataset a.csv --report a.csv", "a.csv: cannot be written"),
        ("--dataset a.csv --broker kafka", "must be HOST:PORT"),
    ],
)
def test_a_mistake_gives_one_line(save_table, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    saved = save_table("a.csv", [clicker("s")]).read_bytes()
    Path("no-y.csv").write_text("session,t,x,action\n")
    with pytest.raises(SystemExit, match=f"^tapwatch: .*{message}.*$"):
        main(["replay", *options.split()])
    assert Path("a.csv").read_bytes() == saved


def test_a_missing_broker_gives_one_line_and_a_failure(closed_port):
    done = subprocess.run(
        [*RUN, "--dataset", "battle", "--sessions", "5", "--shots", "1", "--broker", closed_port],
        env=os.environ | {"TAPWATCH_CONNECT_SECONDS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f"cannot reach Kafka at {closed_port}" in line


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_replay_leaves_nothing_behind(save_table, tmp_path, stop):
    dataset, scratch = save_table("a.csv", [clicker("s", 50_000)]), tmp_path / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*RUN, "--dataset", dataset, "--speed", "1"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("Traffic starts" in line for line in process.stdout)
            assert list(scratch.glob("tapwatch-*"))
            process.send_signal(stop)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, errors) == (130, "")
    assert not list(scratch.glob("tapwatch-*"))
