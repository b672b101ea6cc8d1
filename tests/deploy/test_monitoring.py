"""The alerting rules and the dashboard's queries, in Prometheus's own `promtool`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def promtool(require):
    found = shutil.which("promtool") or shutil.which(ROOT / "build/prometheus/usr/bin/promtool")
    require(found, "TOOLS", "promtool, which comes with Prometheus, is not installed")

    def test_rules(cases):
        done = subprocess.run([found, "test", "rules", cases], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return test_rules


def test_a_rule_fires_for_a_dead_stalled_cut_off_or_idle_worker_and_for_no_other(promtool):
    promtool(Path(__file__).with_name("rule_cases.yaml"))


def test_the_dashboard_finds_the_workers_processes_under_any_job(promtool, tmp_path):
    panels = json.loads((ROOT / "deploy/compose/dashboard.json").read_text())["panels"]
    queries = {each["title"]: each["targets"][0]["expr"] for each in panels}
    worker, other = (f'{{job="kubernetes-pods", instance="{name}"}}' for name in "ab")
    kinds = ("process_resident_memory_bytes", "process_cpu_seconds_total")
    series = [f"tapwatch_ready{worker}", *(k + labels for k in kinds for labels in (worker, other))]
    counts = [
        {
            "expr": f"count({query.replace('$__rate_interval', '5m')})",
            "eval_time": "5m",
            "exp_samples": [{"value": 1}]
            if title in ("Ready, by worker", "Cores in use", "Memory")
            else [],
        }
        for title, query in queries.items()
    ]
    inputs = [{"series": each, "values": "1x10"} for each in series]
    cases = {"tests": [{"interval": "1m", "input_series": inputs, "promql_expr_test": counts}]}
    (tmp_path / "cases.yaml").write_text(json.dumps(cases))
    promtool(tmp_path / "cases.yaml")
