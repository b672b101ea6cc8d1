"""Write manual.json: the names that the manual shows. It runs only on commit 0645a95."""

# isort: skip_file

import contextlib
import io
import json
import os
import re
from pathlib import Path

from streams.cli import COMMANDS, main
from streams.metrics import Registry
from streams.settings import Settings

MANUAL = "\n".join(page.read_text() for page in [Path("README.md"), *Path("docs").glob("*.md")])
WORDS = set(re.findall(r"[\w-]+", MANUAL))
SUBCOMMANDS = {
    "patterns": ["add", "list", "promote", "rollback", "retract", "remove", "log"],
    "topics": ["create"],
}
PRODUCER = {
    "": ["connection", "linger", "timeout"],
    "send": ["session", "points", "player", "segment"],
    **{name: [] for name in ("end", "flush", "close")},
}
CALLS = {
    "detector:Detector": {
        "": ["avatars", "budget", "model"],
        "feed": ["session", "points", "end"],
        **{name: [] for name in ("set_reference", "add_pattern", "scan")},
    },
    "replay.paper:train_method": {"": ["sources", "seed"]},
    "streams.background:BackgroundWorker": {"": ["settings", "scorer", "observer"]},
    "streams.observer:Observer": {
        name: [] for name in ("patterns", "looks", "ended", "progress", "checkpoint")
    },
    "streams.patterns.publisher:Publisher": {"publish_pattern": []},
    "streams.producer:PositionProducer": PRODUCER,
    "streams.producer:TouchProducer": PRODUCER,
    "streams.reader:AlertReader": {"": ["connection", "group"], "follow": [], "read_to_end": []},
    "streams.settings:Connection": {"for_lane": []},
}
"""Methods and their parameters, where the empty name is the object itself."""
BARE = {"detector.errors:RefusedError", "streams.messages:Position"}
"""Names that the prose gives beside a neighbour's module."""


def imports():
    found = {*BARE, *CALLS}
    package = r"(?:detector|streams|replay)[\w.]*"
    for module, names in re.findall(rf"^from ({package}) import (.*)", MANUAL, re.MULTILINE):
        found |= {f"{module}:{name}" for name in names.split(", ")}
    return sorted(found | set(map(":".join, re.findall(rf"`({package})\.([A-Z]\w+)", MANUAL))))


def flags(command):
    """Those of a command's flags that the manual names, as flags or as settings."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        main([*command.split(), "--help"])
    settings = {"--" + name.replace("_", "-") for name in Settings.model_fields}
    return sorted(set(re.findall(r"--[a-z][\w-]*", printed.getvalue())) & (WORDS | settings))


os.environ["COLUMNS"] = "200"
commands = [f"{name} {each}".strip() for name in COMMANDS for each in SUBCOMMANDS.get(name, [""])]
names = {
    "imports": imports(),
    "calls": CALLS,
    "commands": {command: flags(command) for command in commands},
    "settings": list(Settings.model_fields),
    "metrics": {
        name: metric._labelnames
        for name, metric in Registry()._names_to_collectors.items()
        if name.startswith("tapwatch_") and name.removeprefix("tapwatch_") in WORDS
        if name != metric._name or metric._type != "counter"
    },
    "fields": {
        "verdict": ["session", "player", "label", "events", "detections", "unjudged"],
        "detection": ["pattern", "score", "threshold", "t", "events", "evidence"],
        "evidence": ["reasons", "trajectory"],
        "recording": ["session", "player", "label", "points"],
        "point": ["t", "x", "y", "z", "pointer", "action", "type"],
    },
}
text = re.sub(r"\[[^]]*]", lambda row: json.dumps(json.loads(row[0])), json.dumps(names, indent=1))
Path(__file__).with_name("manual.json").write_text(text + "\n")
