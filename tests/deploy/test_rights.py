"""Every command, on a broker that checks ACLs, with no more rights than its role is given."""

import json
import secrets
from functools import cache, partial
from http.cookiejar import CookieJar
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import pytest

from detector.points import HUMAN
from replay.data.simulator import KNOWN, NOVEL, simulate
from replay.harness.fleet import Fleet
from replay.harness.preloaded import preloaded_scorer
from replay.harness.process import Process
from streams.cli import COMMANDS, main
from streams.commands.indexer import indexer
from streams.console.server import serving
from streams.lanes import Lane
from streams.settings import Connection, IndexerSettings, Settings
from tests.deploy.roles import log_in
from tests.replay.conftest import save_table  # noqa: F401

NEED_NO_DEPLOYMENT = {"replay", "train", "evaluate", "schemas"}
RUN_AS_SERVICES = {"worker", "indexer", "console"}


class Roles:
    def __init__(self, kafka, folder, capsys):
        self.prefix, self.commands, self._capsys = f"rights-{secrets.token_hex(4)}", set(), capsys
        database = {"database": f"sqlite:///{folder}/history.sqlite"}
        self.settings = cache(lambda role: log_in(kafka, self.prefix, role) | database)

    def run(self, role, command, *files):
        """Return what a command prints. It raises SystemExit if it fails."""
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.settings(role).items():
                patch.setenv(f"TAPWATCH_{name.upper()}", value)
            main([*(words := command.split()), *map(str, files)])
        self.commands.add(words[0])
        return self._capsys.readouterr().out


def test_every_command_works_with_its_roles_rights(
    local_kafka,
    tmp_path,
    capsys,
    caplog,
    save_table,  # noqa: F811
):
    roles = Roles(local_kafka, tmp_path, capsys)
    review = partial(roles.run, "publisher")
    humans = save_table("humans.csv", simulate("battle", 40, 1, [HUMAN]))
    examples = save_table("examples.csv", simulate("battle", 5, 2, NOVEL[:1]))
    traffic = [*simulate("battle", 8, 3, KNOWN), *simulate("battle", 30, 4, [HUMAN])]
    assert "refused" not in roles.run("admin", "topics create --partitions 1")
    assert "partitions added" in roles.run("admin", "topics create --partitions 2")
    review("reference", humans)
    roles.run("game", "send --segment phones", save_table("traffic.csv", traffic))
    worker = Settings(**roles.settings("worker"), log_level="debug", snapshot_seconds=0.5)
    indexing = partial(indexer, settings=IndexerSettings(**roles.settings("indexer")))
    with (
        Fleet(worker, tmp_path, partial(preloaded_scorer, Lane.TOUCHES)) as fleet,
        Process(indexing, tmp_path / "indexer.log") as service,
    ):
        log = fleet.start("worker").log

        def lines(command):
            return [json.loads(each) for each in review(f"{command} --format jsonl").splitlines()]

        fleet.wait_until(lambda: '"restored"' in log.read_text(), "the worker")
        service.wait_for(lambda: '"indexing"' in service.log.read_text())
        fleet.wait_until(lambda: len(lines("cases list")) >= 3, "three cases", every=1)
        first, second, third = list({each["player"]: each for each in lines("alerts")}.values())[:3]
        assert first["id"] in roles.run("reader", f"alerts --group {roles.prefix}.readers.game")
        review_everything(review, first, second, third, examples, tmp_path)
        assert first["id"] in {each["id"] for each in lines("alerts") if each["kind"] != "alert"}
        with serving(Connection(**roles.settings("publisher"))) as address:
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
            assert browser.open(address, timeout=120).status == 200
        assert fleet.stop("worker").exit_code == 0
        assert service.exit_code is None
    roles.run("indexer", "indexer --once")
    assert roles.commands | RUN_AS_SERVICES == COMMANDS.keys() - NEED_NO_DEPLOYMENT
    logged = log.read_text() + service.log.read_text()
    assert "not kept for the history" not in logged
    assert all(
        roles.settings(role)["sasl_password"] not in logged for role in ("worker", "indexer")
    )
    own = (record for record in caplog.records if record.name == "tapwatch")
    assert [record for record in own if "uthoriz" in str(vars(record))] == []


def review_everything(review, first, second, third, examples, folder):
    for command in (
        "alerts --shadow",
        "rejects",
        "players",
        "segments",
        "farms",
        "cases precision",
    ):
        review(command)
    assert first["session"] in review(f"search {first['pattern']} --format jsonl")
    review("export", folder / "sessions.parquet")
    review(f"case {first['player']} --output", folder / "case.html")
    review("discover --live")
    review("patterns add novel --shadow --force", examples)
    review("patterns promote novel --force")
    review("search novel --raise")
    review("patterns add novel --force", examples)
    for command in ("rollback novel --force", "remove novel --force", "restore novel --force"):
        review(f"patterns {command}")
    assert "novel" in review("patterns list")
    assert "novel" in review("patterns log")
    review("reference --live --force")
    review(f"wrong {first['id']} --reason appeal --force")
    review(f"cases decide {second['player']} cleared --reason appeal")
    review(f"exempt {second['player']} --days 1 --reason appeal")
    assert "by default" not in review(f"forget {third['player']} --force")
