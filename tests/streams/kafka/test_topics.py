import secrets
import socket

import pytest
from confluent_kafka.admin import ConfigResource, NewTopic, ResourceType

from streams.cli import main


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
        "touches.changelog has 2 partitions, but needs 3",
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
