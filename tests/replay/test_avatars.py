"""Replays of positions, through a real worker."""

import re
import secrets
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from detector.points import HUMAN
from replay.data.arena import BOTS, simulate
from streams.cli import main
from streams.kafka.clients import new_admin
from streams.settings import Connection
from tests.streams.rig import eventually

BOT = "waypoint_bot"


def save(path, recordings):
    recordings = list(recordings)
    points = np.concatenate([each.points for each in recordings])
    owners = np.repeat(np.arange(len(recordings)), [len(each.points) for each in recordings])
    columns = {name: points[name].copy() for name in "txyz"} | {"map": points["pointer"].copy()}
    for name in ("session", "player", "label"):
        columns[name] = pa.array([getattr(r, name) for r in recordings], pa.string()).take(owners)
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


def test_the_arena_tells_its_story_and_says_simulated(run_replay, tmp_path):
    replayed = run_replay("arena", "--sessions", 60, "--report", tmp_path / "report")

    assert "arena (simulated)" in replayed.output
    for bot in BOTS:
        assert f"Published {bot} from 5 simulated examples" in replayed.output
    assert re.search(rf"{BOT} +after +10/10", replayed.output), replayed.output
    assert {(each["segment"], each["lane"]) for each in replayed.alerts} == {
        ("simulated", "positions")
    }
    page = (tmp_path / "report/index.html").read_text()
    assert "Simulated data." in page
    assert "The trail of sim-arena" in page
    assert "NetEase" not in page + replayed.output


def test_examples_find_the_bots_of_an_unlabelled_table(run_replay, tmp_path):
    lessons = [*simulate(12, 1, [HUMAN]), *simulate(3, 2, [BOT])]
    traffic = list(simulate(6, 3, [HUMAN, BOT]))
    table = save(tmp_path / "today.csv", [replace(each, label=None) for each in traffic])

    replayed = run_replay(table, "--examples", save(tmp_path / "examples.csv", lessons))

    assert replayed.flagged(BOT) == {each.session for each in traffic if each.label == BOT}
    evidence = replayed.alerts[0]["evidence"]
    assert evidence["reasons"]
    assert len(evidence["trajectory"]["z"]) >= 100


def test_a_replay_on_a_real_broker_leaves_no_topic_and_no_group(
    run_replay, kafka, tmp_path, monkeypatch
):
    monkeypatch.setenv("TAPWATCH_PREFIX", prefix := f"test-{secrets.token_hex(4)}")
    run_replay(save(tmp_path / "a.csv", simulate(1, 0, [BOT])), "--broker", kafka)
    admin = new_admin(Connection(broker=kafka), print)

    def left():
        groups = [each.group_id for each in admin.list_consumer_groups().result().valid]
        return [n for n in [*groups, *admin.list_topics(timeout=30).topics] if n.startswith(prefix)]

    eventually(lambda: not left(), 20)


def test_positions_alone_raise_nothing_and_say_why(run_replay, tmp_path):
    replayed = run_replay(save(tmp_path / "a.csv", simulate(2, 0, [BOT])))

    assert replayed.alerts == []
    assert "avatars need the game's reference" in replayed.output
    assert "Sessions that could not be judged" in replayed.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--dataset battle --sessions 2 --examples a.csv", "holds positions, but battle holds"),
        ("--dataset a.csv --model a.csv", "--model is for touches"),
        ("--dataset arena --full-size", "no full size"),
    ],
)
def test_options_that_do_not_fit_give_one_line(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.csv", simulate(1))
    with pytest.raises(SystemExit, match=message):
        main(["replay", *options.split()])
