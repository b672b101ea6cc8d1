import secrets
import socket

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType

from streams.cli import main
from streams.kafka import topics as topics_module
from streams.kafka.metadata import read_configs
from tests.streams.rig import Rig, eventually


def test_topics_are_created_once_with_their_policies(rig, capsys):
    prefix = f"test-{secrets.token_hex(4)}"
    command = ["topics", "create", "--broker", rig.settings.broker, "--prefix", prefix]
    main([*command, "--partitions", "3"])
    assert capsys.readouterr().out.count(": created") == len(vars(rig.topics))
    main(command)
    assert capsys.readouterr().out.count(": in order") == len(vars(rig.topics))

    def setting(topic, name):
        resource = ConfigResource(ResourceType.TOPIC, f"{prefix}.{topic}")
        return rig.admin.describe_configs([resource])[resource].result()[name].value

    assert setting("positions", "message.timestamp.type") == "LogAppendTime"
    assert setting("touches.changelog", "cleanup.policy") == "compact"
    assert setting("patterns", "cleanup.policy") == "compact"
    assert setting("alerts", "retention.ms") == str(90 * 86_400_000)


def test_every_wrong_partition_count_and_policy_is_named(rig):
    prefix = f"test-{secrets.token_hex(4)}"
    made = {"touches": 3, "touches.changelog": 2, "patterns": 2}
    topics = [NewTopic(f"{prefix}.{name}", partitions) for name, partitions in made.items()]
    for creation in rig.admin.create_topics(topics).values():
        creation.result()
    with pytest.raises(SystemExit) as caught:
        main(["topics", "create", "--broker", rig.settings.broker, "--prefix", prefix])
    for fault in (
        "touches has message.timestamp.type=CreateTime, but needs LogAppendTime",
        "touches.changelog has cleanup.policy=delete, but needs compact",
        "patterns has 2 partitions, but needs 1",
    ):
        assert f"{prefix}.{fault}" in str(caught.value)


def test_a_missing_broker_is_one_line():
    with socket.socket() as unused:  # Bound, so that nothing else can answer there.
        unused.bind(("127.0.0.1", 0))
        broker = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(SystemExit, match=f"^tapwatch: cannot reach Kafka at {broker}: .*$"):
            main(["topics", "create", "--broker", broker, "--connect-seconds", "0.5"])


def test_a_cluster_that_refuses_advised_settings_gets_the_others_and_runs_a_worker(
    local_kafka, tmp_path, capsys
):
    rig = Rig(local_kafka.address, tmp_path, prefix="managed")
    configs = read_configs(rig.admin, [rig.topics.touches_changelog, rig.topics.segments])
    assert [
        (c["cleanup.policy"], c["segment.ms"], c["segment.bytes"]) for c in configs.values()
    ] == [
        ("compact", "3600000", str(64 * 2**20)),
        ("compact", "3600000", str(2**30)),
    ]
    rig.delete(rig.topics.segments)
    main(["topics", "create", *rig.flags])
    assert "segments: created; the cluster refused segment.bytes, max." in capsys.readouterr().out
    with rig.worker() as worker:
        rig.touch("session", 110)
        rig.settle(worker)
    assert rig.scores() == [("session", 110)]


def test_deletions_that_are_kept_for_good_make_no_store_stale(rig, monkeypatch, logged):
    """Apache Kafka does not take -1, so its answer is changed to that of a service which does."""

    def keeping(*arguments):
        found = read_configs(*arguments)
        return {name: {**each, "delete.retention.ms": "-1"} for name, each in found.items()}

    monkeypatch.setattr(topics_module, "read_configs", keeping)
    for _ in range(2):
        with rig.worker() as worker:
            rig.touch("session", 1)
            rig.settle(worker)
    assert not logged("rebuilding the store")


def test_topics_that_a_broker_could_take_with_it_are_named_at_start(rig, logged):
    with rig.worker():
        (warning,) = logged("losing a broker can lose records")
    assert warning.topics == dict.fromkeys(vars(rig.topics).values(), "1 replica")


def test_a_topic_of_an_earlier_release_gets_short_segments_unless_someone_chose(rig):
    rig.delete(rig.topics.alerts)
    rig.admin.create_topics([NewTopic(rig.topics.alerts, 1)])[rig.topics.alerts].result()
    rig.configure(rig.topics.shadow, {"segment.ms": "604800000"})
    main(["topics", "create", *rig.flags])

    def segments():
        found = read_configs(rig.admin, [rig.topics.alerts, rig.topics.shadow])
        return [each["segment.ms"] for each in found.values()]

    eventually(lambda: segments() == ["86400000", "604800000"])


def test_partitions_can_be_added_but_not_taken_away(rig):
    main(["topics", "create", *rig.flags, "--partitions", "3"])
    assert len(rig.ends()) == len(rig.ends(rig.topics.touches_changelog)) == 3
    with pytest.raises(SystemExit, match="touches has 3 partitions, but needs 2"):
        main(["topics", "create", *rig.flags, "--partitions", "2"])
