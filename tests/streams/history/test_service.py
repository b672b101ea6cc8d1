"""`tapwatch indexer` as a process: killed, sharing its work, and without its database."""

import json
import signal
from contextlib import ExitStack

import pytest
import sqlalchemy as sa

from replay.harness.postgres import LocalPostgres
from replay.harness.process import TAPWATCH, Process
from streams.cli import main
from streams.history import tables
from streams.history.database import Database
from streams.history.queries import History
from streams.indexer.farm_stage import Farms
from tests.streams.history.records import alert, summary
from tests.streams.rig import eventually, get

DYING = """
import os, sys
from streams.cli import main
from streams.indexer import batches, feed

def die(*_):
    os.kill(os.getpid(), 9)

def store(*arguments):
    if (batch := real(*arguments)).summaries:
        if sys.argv[1] == "before":
            die()
        feed.Feed.report = die
    return batch

real, batches.store, feed._AT_ONCE = batches.store, store, 7
main(sys.argv[2:])
"""


@pytest.fixture
def start(rig, tmp_path):
    def start(name, url, program=TAPWATCH, *options):
        command = [*program, "indexer", *rig.flags, "--database", url, *options]
        return stack.enter_context(Process(command, tmp_path / f"{name}.log"))

    with ExitStack() as stack:
        yield start


def logged(process, event):
    lines = [each for each in process.log.read_text().splitlines() if each.endswith("}")]
    return [each for each in map(json.loads, lines) if each["event"] == event]


def counts(database):
    with database.read() as db:
        counted = (tables.sessions, tables.summaries, tables.alerts)
        return [db.scalar(sa.select(sa.func.count()).select_from(each)) for each in counted]


def traffic(numbers):
    """Two summaries and an alert for each session."""
    for name in map(str, numbers):
        yield from (summary(name, last=1, ended=False), summary(name), alert(name))


def test_kill_9_before_or_after_a_commit_loses_and_doubles_nothing(
    database, database_url, publish, start
):
    publish(*traffic(range(30)))
    for moment in ("before", "after"):
        dying = start(moment, database_url, (TAPWATCH[0], "-c", DYING, moment), "--once")
        eventually(lambda: dying.exit_code is not None)  # noqa: B023
        assert dying.exit_code == -signal.SIGKILL
        assert bool(counts(database)[1]) == (moment == "after")
    assert counts(database)[1] < 60
    last = start("last", database_url, TAPWATCH, "--once")
    eventually(lambda: last.exit_code is not None)
    assert (last.exit_code, counts(database)) == (0, [30, 60, 30])
    assert all(each.ended for each in History(database).sessions())


def test_indexers_share_the_partitions_and_take_over_those_of_one_that_is_killed(
    database, database_url, publish, start
):
    def shares():
        return [
            (logged(each, "assigned") or [{"partitions": 0}])[-1]["partitions"] for each in pair
        ]

    options = ("--group-timeout-seconds", "6", "--metrics-port", "0")
    pair = [start(name, database_url, TAPWATCH, *options) for name in ("first", "second")]
    eventually(lambda: all(shares()) and sum(shares()) == 4)
    publish(*traffic(range(20)))
    eventually(lambda: counts(database) == [20, 40, 20])
    for each in pair:
        port = logged(each, "listening")[0]["port"]
        assert get(port, "/ready")[0] == 200
        assert all(
            metric.describe()[0].name in get(port, "/metrics")[1] for metric in Farms.metrics
        )
        eventually(lambda: 'indexed_total{kind="summary"} 0.0' not in get(port, "/metrics")[1])  # noqa: B023
    pair[0].kill()
    publish(*traffic(range(20, 40)))
    eventually(lambda: counts(database) == [40, 80, 40])
    pair[1].send(signal.SIGTERM)
    eventually(lambda: pair[1].exit_code is not None)
    assert pair[1].exit_code == 0


@pytest.mark.usefixtures("postgres")
def test_it_outlasts_the_server_and_commands_say_in_one_line_that_it_is_away(
    rig, publish, start, tmp_path
):
    with LocalPostgres() as server, Database(url := server.new_database()) as database:
        indexer = start("only", url, TAPWATCH, "--metrics-port", "0")
        publish(*traffic(range(5)))
        eventually(lambda: counts(database) == [5, 10, 5])
        server.stop()
        try:
            publish(*traffic(range(5, 10)))
            port = logged(indexer, "listening")[0]["port"]
            eventually(lambda: get(port, "/ready") == (503, "waiting for the database\n"))
            assert get(port, "/live")[0] == 200
            for command in (["search", "heavy"], ["export", str(tmp_path / "file")]):
                with pytest.raises(SystemExit, match=r"^tapwatch: cannot use the database .*$"):
                    main([*command, *rig.flags, "--database", url])
        finally:
            server.start()
        eventually(lambda: counts(database) == [10, 20, 10])
