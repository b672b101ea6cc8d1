"""Every name that the release's manual shows is still where it was."""

import inspect
import json
import pkgutil
import re

import pytest

from detector import Detector
from streams.cli import main
from streams.settings import Settings
from tests.release import frozen, today

MANUAL = json.loads((frozen.FIRST / "manual.json").read_text())


@pytest.mark.parametrize("name", MANUAL["imports"])
def test_an_import_works_with_its_methods_and_parameters(name):
    imported = pkgutil.resolve_name(name)
    for method, parameters in MANUAL["calls"].get(name, {}).items():
        signature = inspect.signature(getattr(imported, method) if method else imported)
        assert [each for each in signature.parameters if each in parameters] == parameters


@pytest.mark.parametrize("command", MANUAL["commands"])
def test_a_command_has_its_flags(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    main([*command.split(), "--help"])
    printed = capsys.readouterr().out
    assert f"Usage: tapwatch {command}" in printed
    assert set(MANUAL["commands"][command]) <= set(re.findall(r"--[\w-]+", printed))


def test_the_settings_keep_their_names_and_variables(monkeypatch):
    assert set(MANUAL["settings"]) <= Settings.model_fields.keys()
    monkeypatch.setenv("TAPWATCH_MAX_SESSIONS", "7")
    assert Settings().max_sessions == 7


def test_the_metrics_keep_their_names_and_labels():
    labels = today.metric_labels()
    for name, shown in MANUAL["metrics"].items():
        assert set(shown) <= set(labels[name]), name


def test_the_librarys_results_keep_their_fields():
    recording, detector = frozen.play("touches")["auto-clicker"], Detector()
    (verdict,) = detector.scan([recording])
    detection = verdict.detections[0]
    found = {
        "verdict": dir(verdict),
        "detection": dir(detection),
        "evidence": detection.evidence,
        "recording": dir(recording),
        "point": recording.points.dtype.names,
    }
    assert detection.pattern in detector.patterns
    for kind, shown in MANUAL["fields"].items():
        assert set(shown) <= set(found[kind]), kind
