"""The manual's examples, run as they are written. `.ci/wheel` installs and runs the demo."""

import json
import re
import secrets
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from detector.points import HUMAN
from replay.data.simulator import simulate
from streams.cli import COMMANDS, main
from streams.messages import TouchMessage
from tests.replay.conftest import save_table  # noqa: F401
from tests.streams.rig import eventually

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TAPWATCH = [sys.executable, "-c", "from streams.cli import main; main()"]


def blocks(page, language, heading=""):
    text = (ROOT / page).read_text("utf-8").partition(f"## {heading}\n" if heading else "\n")[2]
    text = text.split("\n## ")[0] if heading else text
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


def commands(page, heading):
    lines = "".join(blocks(page, "sh", heading)).splitlines()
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
    first, taught, live = map(printed, blocks("docs/library.md", "python"))
    assert re.search(r"sim-1 \d+ events", first)
    assert int(taught.split()[0]) > 0
    assert re.search(r"after \d+ events", live)


def test_the_examples_on_kafka(printed, kafka, tmp_path, monkeypatch):
    settings = {"BROKER": kafka, "PREFIX": f"manual-{secrets.token_hex(4)}", "HTTP_PORT": "0"}
    for name, value in (settings | {"STATE_DIR": str(tmp_path / "state")}).items():
        monkeypatch.setenv(f"TAPWATCH_{name}", value)
    create, worker, send, follow, *teach = commands("README.md", "Run it on Kafka")
    assert "created" in printed(create)
    assert (worker[-1], follow[-1]) == ("&", "--follow")
    with subprocess.Popen([*TAPWATCH, *worker[1:-1]], cwd=ROOT) as process:
        try:
            assert "4 sessions" in printed(send)
            alerts = eventually(lambda: printed(follow[:-1]).splitlines(), seconds=300)
            assert json.loads(alerts[0])["session"] in ("sim-2", "sim-4")
            assert all("Published" in printed(command) for command in teach)
            assert "sim-player-" in printed(*blocks("docs/alerts.md", "python"))
            printed(*blocks("docs/sending.md", "python"))
            _, rejects = map(printed, commands("docs/sending.md", "From a file"))
            assert rejects == ""
            everything, chosen = commands("docs/alerts.md", "On the command line")
            assert eventually(lambda: printed(chosen)).splitlines()[0] in printed(everything)
            process.send_signal(signal.SIGTERM)
            assert process.wait(120) == 0
        finally:
            process.kill()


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


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    main([command, "--help"])
    assert f"Usage: tapwatch {command}" in capsys.readouterr().out


def test_help_gives_the_whole_description_and_version_the_release(capsys):
    main(["send", "--help"])
    assert "Every file is checked" in capsys.readouterr().out
    main(["--version"])
    assert f"## {capsys.readouterr().out.strip()}" in (ROOT / "CHANGELOG.md").read_text()
