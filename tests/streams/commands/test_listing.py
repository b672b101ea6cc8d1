"""`tapwatch alerts` and `tapwatch rejects`."""

import base64
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from streams.cli import main
from tests.streams.history.records import forget
from tests.streams.test_reader import alert, publish

TAPWATCH = [sys.executable, "-c", "from streams.cli import main; main()"]


@pytest.fixture
def lines(any_rig, capsys):
    def run(*words):
        main([*words, *any_rig.flags])
        return capsys.readouterr().out.splitlines()

    return run


def test_filters_choose_alerts_and_their_retractions(any_rig, lines):
    first = alert("a", player="007")
    others = alert("b", player="7"), alert("c", player="007", pattern="aim")
    publish(any_rig, first, *others, alert("a", player="007", kind="retraction"))

    def chosen(*filters):
        return [each["session"] for each in map(json.loads, lines("alerts", *filters))]

    publish(any_rig, alert("d", shadow="trial"), topic=any_rig.topics.shadow)
    assert chosen("--shadow") == ["d"]
    assert chosen() == ["a", "b", "c", "a"]
    assert chosen("--player", "007", "--pattern", "macro") == ["a", "a"]
    assert chosen("--session", "b", "--session", "c") == ["b", "c"]


def test_since_leaves_out_earlier_alerts(any_rig, lines):
    now = int(1000 * time.time())
    publish(any_rig, alert("old", time=now - 7_200_000), alert("new", time=now))
    assert [json.loads(each)["session"] for each in lines("alerts", "--since", "1h")] == ["new"]


def test_a_terminal_gets_a_table_in_which_names_stay_text(any_rig, lines, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert lines("alerts") == [f"No alerts to show from {any_rig.topics.alerts}."]
    publish(any_rig, alert("a", player="[red]\x1b[2J\n"), alert("s" * 100))
    header, first, second = lines("alerts")
    assert first[header.index("Player") :].startswith(r"[red]\x1b[2J\n")
    assert "s" * 100 in second


def test_rejects_show_the_cause_and_the_exact_bytes(any_rig, lines):
    any_rig.send("a", b"\xff\x1b")
    any_rig.send("b", b'{"t": "soon", "x": 1, "y": 2}')
    with any_rig.worker() as worker:
        any_rig.settle(worker)
    (reject,) = map(json.loads, lines("rejects", "--reason", "not_json"))
    assert (reject["key"], base64.b64decode(reject["value_base64"])) == ("a", b"\xff\x1b")
    _, row = lines("rejects", "--session", "b", "--format", "table")
    assert all(part in row for part in ("invalid", any_rig.topics.touches, "`$.t`", "soon"))


@pytest.mark.parametrize(("stop", "status"), [("Ctrl-C", 130), ("closed pipe", 0)])
def test_following_prints_at_once_and_stops_quietly(any_rig, stop, status):
    publish(any_rig, alert("a"))
    with subprocess.Popen(
        [*TAPWATCH, "alerts", "--follow", *any_rig.flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert json.loads(process.stdout.readline())["session"] == "a"
            if stop == "Ctrl-C":
                process.send_signal(signal.SIGINT)
            else:
                process.stdout.close()
                publish(any_rig, alert("b"))
            assert (process.wait(120), process.stderr.read()) == (status, b"")
        finally:
            process.kill()


def test_json_lines_spell_out_control_and_direction_characters(any_rig, lines):
    name = "é\x1b\x7f\x9b\u202e\u2028\U000e0001"
    publish(any_rig, alert("a", player=name))
    (line,) = lines("alerts")
    assert line.isprintable()
    assert "é" in line
    assert json.loads(line)["player"] == name


def test_an_alert_that_is_dated_far_in_the_future_is_listed_with_its_own_time(any_rig, lines):
    publish(any_rig, alert("a", time=10**17))
    _, row = lines("alerts", "--format", "table")
    assert row.startswith(time.strftime("%Y-", time.gmtime()))


def test_any_command_ends_quietly_when_its_reader_has_gone(any_rig):
    gone, pipe = os.pipe()
    os.close(gone)
    command = [*TAPWATCH, "topics", "create", *any_rig.flags]
    done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, check=False)
    os.close(pipe)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_forgotten_players_alerts_are_not_printed_but_their_later_ones_are(any_rig, lines):
    now = int(1000 * time.time())
    theirs = [alert("named", player="gone", time=now), alert("gone", player=None, time=now)]
    publish(any_rig, *theirs, alert("other", time=now))
    publish(any_rig, *theirs, topic=any_rig.topics.shadow)
    forget(any_rig.settings, "gone")
    publish(any_rig, alert("again", player="gone", time=int(1000 * time.time()) + 1))
    assert [json.loads(each)["session"] for each in lines("alerts")] == ["other", "again"]
    assert lines("alerts", "--shadow") == []


def test_a_forgotten_players_rejects_are_not_printed(any_rig, lines):
    for session, value in (
        ("typed", b'{"t": "soon", "player": "g\\u00f6ne"}'),
        ("typed", b'{"t": "later in that session"}'),
        ("cut", '{ "player" : "göne", "points": [[1, '.encode()),
        ("numbered", b'{"player": 7, "t": "soon"}'),
        ("other", b'{"t": "soon", "player": "g\\u00f6ne2"}'),
        ("odd", b'{"t": "soon", "player": "\\ud800\xff"}'),
    ):
        any_rig.send(session, value)
    with any_rig.worker() as worker:
        any_rig.settle(worker)
    assert len(lines("rejects")) == 6
    for player in ("göne", "7"):
        forget(any_rig.settings, player)
    assert sorted(json.loads(each)["key"] for each in lines("rejects")) == ["odd", "other"]


def test_without_the_pattern_topic_alerts_are_printed_with_a_warning(rig, capsys):
    publish(rig, alert("a"))
    rig.delete(rig.topics.patterns)
    main(["alerts", *rig.flags])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["session"] == "a"
    assert "forgotten" in printed.err
