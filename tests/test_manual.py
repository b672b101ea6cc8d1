"""The manual's examples, run as they are written. `.ci/wheel` installs and runs the demo."""

import json
import pkgutil
import re
import secrets
import shlex
import signal
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import msgspec
import pytest

from detector.points import HUMAN
from detector.touch.scorer import TouchScorer
from replay.data.simulator import simulate
from streams.background import BackgroundWorker
from streams.cli import COMMANDS, main
from streams.indexer.background import BackgroundIndexer
from streams.messages import TouchMessage
from streams.observer import Observer
from streams.settings import Settings
from tests.replay.conftest import save_table  # noqa: F401
from tests.streams.rig import eventually

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
TAPWATCH = [sys.executable, "-c", "from streams.cli import main; main()"]


def blocks(page, language, heading=""):
    text = (ROOT / page).read_text("utf-8").partition(f"## {heading}\n" if heading else "\n")[2]
    text = text.split("\n## ")[0] if heading else text
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


def commands(page, heading=""):
    lines = "".join(blocks(page, "sh", heading)).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


@pytest.fixture
def printed(tmp_path, monkeypatch, capsys, save_table):  # noqa: F811
    """Run a command or some Python, in a folder with the files that the manual names."""
    humans = list(simulate("battle", 100, 1, [HUMAN]))
    bots = list(simulate("battle", 15, 2, ["path-bot"]))
    save_table("humans.parquet", humans)
    save_table("examples.csv", humans + bots[:5])
    save_table("yesterday.parquet", bots[5:])
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)

    def run(example):
        if isinstance(example, str):
            exec(example, {})
        else:
            assert example[0] == "tapwatch"
            main(example[1:])
        return capsys.readouterr().out

    return run


def test_the_examples_without_kafka(printed):
    (replay,) = commands("README.md", "Check a file")
    assert "Report: report/index.html" in printed(replay)
    (scan,) = blocks("README.md", "python")
    flagged = {line.split()[0] for line in printed(scan).splitlines()}
    assert flagged
    assert flagged <= {"sim-player-2", "sim-player-4"}
    taught, live = map(printed, blocks("docs/library.md", "python"))
    assert "'path-bot'" in taught
    assert re.search(r"after \d+ events", live)
    assert "sim-1 sim-player-1 human" in printed(*blocks("docs/files.md", "python"))


@pytest.fixture
def _deployment(kafka, tmp_path, monkeypatch):
    settings = {"BROKER": kafka, "PREFIX": f"manual-{secrets.token_hex(4)}", "HTTP_PORT": "0"}
    for name, value in (settings | {"STATE_DIR": str(tmp_path / "state")}).items():
        monkeypatch.setenv(f"TAPWATCH_{name}", value)


@pytest.mark.usefixtures("_deployment")
def test_the_examples_on_kafka(printed):
    create, worker, send, follow, *teach = commands("README.md", "Run it on Kafka")
    assert "created" in printed(create)
    assert (worker[-1], follow[-1]) == ("&", "--follow")
    with subprocess.Popen([*TAPWATCH, *worker[1:-1]], cwd=ROOT) as process:
        try:
            assert "4 sessions" in printed(send)
            alerts = eventually(lambda: printed(follow[:-1]).splitlines(), seconds=300)
            assert json.loads(alerts[0])["session"] in ("sim-2", "sim-4")
            assert all("Published" in printed(command) for command in teach)
            assert "sim-player-" in printed(*blocks("docs/alerts.md", "python", "From Python"))
            printed(*blocks("docs/sending.md", "python"))
            _, rejects = map(printed, commands("docs/sending.md", "From a file"))
            assert rejects == ""
            everything, chosen = commands("docs/alerts.md", "On the command line")
            assert eventually(lambda: printed(chosen)).splitlines()[0] in printed(everything)
            process.send_signal(signal.SIGTERM)
            assert process.wait(120) == 0
        finally:
            process.kill()
    assert "version 2" in printed(*blocks("docs/runtime.md", "python"))


class Watcher(Observer):
    def __init__(self):
        self.points, self.versions = 0, {}

    def progress(self, progress):
        self.points = progress.points

    def patterns(self, versions, reference):
        self.versions = versions


def played_by(label, seed, numbers):
    played = simulate("battle", len(numbers), seed, [label])
    return [replace(each, player=f"p{n}") for n, each in zip(numbers, played, strict=True)]


@pytest.mark.usefixtures("_deployment")
def test_the_first_month(printed, save_table):  # noqa: F811
    """Threads stand in for the two services, and each command waits until they have caught up."""
    weeks = {
        "week-1.parquet": played_by(HUMAN, 3, range(100, 160))
        + played_by("swipe-macro", 4, [7, 8]),
        # A build that only bots played would be held back as drift.
        "week-3.parquet": played_by(HUMAN, 6, range(200, 230))
        + played_by("path-bot", 5, range(21, 31)),
    }
    for name, sessions in weeks.items():
        save_table(name, sessions)
    create, *services = (steps := commands("docs/first-month.md"))[:3]
    assert services == [["tapwatch", name, "&"] for name in ("worker", "indexer")]
    printed(create)
    watcher, said, sent = Watcher(), {}, 0
    worker = BackgroundWorker(Settings(), TouchScorer.load(), watcher)
    with worker, BackgroundIndexer(Settings()) as indexer:
        for step in steps[3:]:
            said[shlex.join(step[1:4])] = printed(step)
            if step[1] == "send":
                sent += sum(len(each.points) for each in weeks[step[2]])
                worker.wait_until(lambda sent=sent: watcher.points == sent, "the points")
            elif step[1:] == ["reference", "--live"]:
                worker.wait_until(lambda: "anomaly" in watcher.versions, "the reference")
            indexer.drain()

    def players(lines):
        return {json.loads(line)["player"] for line in lines.splitlines()}

    bots = {each.player for each in weeks["week-3.parquet"] if each.label != HUMAN}
    assert said["rejects"] == ""
    assert re.search(r"Left out .*\(p7\)(?s:.*)Published the reference", said["reference --live"])
    assert players(said["cases list"]) >= {"p7", "p8"}
    assert "Alerts retracted: 1" in said["cases decide p8"]
    assert "Clusters: " in said["discover"]
    assert len(players(said["search path-bot --since"]) & bots) >= 8
    raised = printed(["tapwatch", "alerts", "--pattern", "path-bot"])
    assert players(raised) & bots == players(said["search path-bot --since"]) & bots
    assert "p7 confirmed" in printed(*blocks("docs/alerts.md", "python", "Decisions"))
    assert "p7" in Path("appeal.html").read_text("utf-8")
    assert "deleted from the history" in said["forget p8"]


def test_the_readmes_message_and_make_targets_exist():
    (message,) = blocks("README.md", "json")
    assert msgspec.json.decode(message, type=TouchMessage).points
    targets = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    named = re.findall(r"(?:^|`)make ([a-z-]+)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert {"demo", "test"} <= set(named) <= targets


def test_the_readme_lists_every_page():
    listed = re.findall(
        r"^\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE
    )
    assert {page.name for page in (ROOT / "docs").glob("*.md")} <= set(listed)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_python_names_and_paths_exist(page):
    for name in re.findall(r"`((?:detector|streams|replay)\.[\w.]+)", prose(page)):
        pkgutil.resolve_name(name)
    paths = re.findall(r"`((?:detector|streams|replay|deploy|docs|tests)/[\w./-]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```sh" in page.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_commands_and_their_flags_exist(page, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    for program, *words in commands(page):
        if program == "tapwatch":
            name = words[: 2 if COMMANDS[words[0]][0].endswith(":app") else 1]
            main([*name, "--help"])
            shown = capsys.readouterr().out
            assert f"Usage: tapwatch {' '.join(name)}" in shown
            flags = {word for word in words if word.startswith("--")}
            assert flags <= set(re.findall(r"--[\w-]+", shown))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    main([command, "--help"])
    assert f"Usage: tapwatch {command}" in capsys.readouterr().out


def test_help_gives_the_whole_description_and_version_the_release(capsys):
    main(["send", "--help"])
    assert "Every file is checked" in capsys.readouterr().out
    main(["--version"])
    assert f"## {capsys.readouterr().out.strip()}" in (ROOT / "CHANGELOG.md").read_text()


def test_the_changelog_starts_with_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == version
