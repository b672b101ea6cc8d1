import pytest

from replay.chaos.run import run_chaos
from replay.harness.broker import LocalCluster
from streams.kafka.metadata import read_configs
from streams.kafka.topics import prepare_topics
from tests.streams.rig import Rig, eventually


@pytest.fixture(scope="module")
def cluster(kafka_jars, tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def test_on_three_brokers_topics_survive_one_by_default_and_weaker_ones_are_named(
    cluster, tmp_path
):
    rig = Rig(cluster.address, tmp_path, partitions=1)
    configs = read_configs(rig.admin, list(vars(rig.topics).values()))
    assert {each["min.insync.replicas"] for each in configs.values()} == {"2"}
    assert prepare_topics(rig.settings).weaknesses == {}
    rig.configure(rig.topics.alerts, {"min.insync.replicas": "1"})
    weaknesses = eventually(lambda: prepare_topics(rig.settings).weaknesses)
    assert weaknesses == {rig.topics.alerts: "min.insync.replicas=1"}
    for topic in vars(rig.topics).values():  # The chaos run would have to wait for their replicas.
        rig.admin.delete_topics([topic])[topic].result()


def test_losing_a_worker_a_broker_the_indexer_or_its_database_leaves_the_output_exact(
    cluster, tmp_path
):
    """`make chaos` has every kind. A coordinator also leads partitions."""
    faults = [
        "kill -9 after step changelog",
        "pattern update during a crash",
        "kill -9 of the indexer",
        "database crash",
        "kill -9 of a transaction's coordinator",
    ]
    tally = run_chaos(cluster, tmp_path, faults, seed=1)
    assert tally.counts == (0, 0, 0), tally.faults
    assert min(tally.checked.values()) > 5
    assert {"stored alert", "stored session", "alert in shadow", "expiry"} < tally.checked.keys()


def test_without_transactions_the_same_audit_fails(kafka, tmp_path):
    """A checkpoint may hold only summaries of open sessions, which are not audited."""
    kills = ["kill -9 after step outputs"] * 4
    assert run_chaos(kafka, tmp_path, kills, seed=1, protected=False).faults["duplicated"]
