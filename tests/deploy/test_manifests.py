"""The files in deploy/ cannot be run here, so check that they agree with the code."""

import re
from pathlib import Path

import yaml

from streams.indexer.service import IndexerService
from streams.kafka.topics import PARTITIONS, plan_topics
from streams.settings import Settings
from streams.worker.metrics import Registry

ROOT = Path(__file__).parents[2]
TEXT = "".join(path.read_text() for path in (ROOT / "deploy").rglob("*") if path.is_file())


def specs(name):
    documents = yaml.safe_load_all((ROOT / "deploy/kubernetes" / name).read_text())
    return {each["metadata"]["name"]: each["spec"] for each in documents}


def test_strimzis_topics_are_those_that_the_command_creates():
    plans = plan_topics(Settings().topics, PARTITIONS, PARTITIONS)
    found = {
        name: (each["partitions"], each["config"]) for name, each in specs("topics.yaml").items()
    }
    assert found == {
        name: (plan.partitions, {**plan.required, **plan.advised, "min.insync.replicas": 2})
        for name, plan in plans.items()
    }


def test_every_variable_is_a_setting():
    names = {name.lower() for name in re.findall(r"TAPWATCH_(\w+)", TEXT)}
    assert {"broker"} < names <= Settings.model_fields.keys()


def test_every_metric_that_is_queried_exists_and_all_are_documented():
    metrics = [*Registry().collect(), *IndexerService(None, None).registry.collect()]
    served = {each.name for each in metrics if each.name.startswith("tapwatch_")}
    queried = set(re.findall(r"\b(tapwatch_\w+?)(?:_total|_bucket)?\b", TEXT))
    assert {"tapwatch_alerts"} < queried <= served
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    assert [name for name in served if not re.search(f"`(tapwatch_)?{name[9:]}", manual)] == []
