import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.streams.console.studio import ask
from tests.streams.rig import eventually

TAPWATCH = [sys.executable, "-u", "-c", "from streams.cli import main; main()"]
CLICKER = "session,t,x,y,type\n" + "".join(f"clicker,{50 * n},300,200,click\n" for n in range(60))


@pytest.mark.parametrize("command", ["console", "replay"])
def test_the_printed_address_serves_until_sigterm(command, request, tmp_path):
    if command == "console":
        options, shown = ["--port", "0", *request.getfixturevalue("any_rig").flags], "No cases"
    else:
        (dataset := tmp_path / "clicks.csv").write_text(CLICKER)
        options, shown = ["--console", "--dataset", dataset], "<bdi>clicker</bdi>"
    with subprocess.Popen(
        [*TAPWATCH, command, *options],
        cwd=Path(__file__).parents[3],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            address = next(m[0] for line in process.stdout if (m := re.search(r"http:\S+", line)))
            eventually(lambda: shown in ask(address, urlsplit(address).path)[1])
            if command == "console":
                assert "indexing" in (json.loads(line)["event"] for line in process.stderr)
            process.terminate()
            process.wait(120)
            errors = process.stderr.read()
        finally:
            process.kill()
    assert process.returncode == 130
    assert {json.loads(line)["level"] for line in errors.splitlines()} <= {"info", "warning"}
    assert urlsplit(address).path not in errors
