"""Today's worker and commands, on Apache Kafka, take over a deployment that the release ran."""

import json
import secrets
import tarfile
from types import SimpleNamespace

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from detector.points import HUMAN
from streams.background import BackgroundWorker
from streams.cli import main
from streams.observer import Observer
from streams.reader import AlertReader
from streams.rejects import RejectReader
from streams.settings import Settings
from tests.release import frozen, today
from tests.streams.rig import eventually

STAMPS = "message.timestamp.type"


class Watcher(Observer):
    def __init__(self):
        self.offset, self.summaries = -1, {}

    def ended(self, session, summary):
        self.summaries[session] = summary

    def progress(self, progress):
        self.offset = progress.offsets.get(0, -1)


def configure(admin, topics, settings):
    entries = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in settings.items()
    ]
    resources = [ConfigResource("topic", name, incremental_configs=entries) for name in topics]
    for change in admin.incremental_alter_configs(resources).values():
        change.result()

    def in_force(resource):
        found = admin.describe_configs([resource])[resource].result()
        return all(found[name].value == value for name, value in settings.items())

    eventually(lambda: all(map(in_force, resources)))  # Brokers hear of a change a moment later.


def restore(broker, folder, topics):
    """Fill new topics. Input keeps its timestamps, or every stored session would have expired."""
    prefix = f"release-{secrets.token_hex(4)}"
    settings = Settings(
        broker=broker, prefix=prefix, state_dir=folder, http_port=0, session_seconds=86_400
    )
    cluster = today.prepare_topics(settings, 1)
    admin = AdminClient({"bootstrap.servers": broker})
    inputs = [f"{prefix}.{lane}" for lane in frozen.LANES]
    timeless = {"retention.ms": "-1", "message.timestamp.after.max.ms": str(2**63 - 1)}
    configure(admin, inputs, timeless | {STAMPS: "CreateTime"})
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True})
    for name, written in topics.items():
        for key, value, timestamp, headers in written:
            stamp = {"timestamp": timestamp} if name in frozen.LANES else {}
            producer.produce(f"{prefix}.{name}", value, key, headers=dict(headers), **stamp)
    assert producer.flush(60) == 0
    configure(admin, inputs, {STAMPS: "LogAppendTime"})
    return settings, cluster


def read_alerts(settings, topic):
    with AlertReader(settings, topic=f"{settings.prefix}.{topic}") as reader:
        return list(reader.read_to_end())


@pytest.fixture(
    scope="module",
    params=[(lane, source) for lane in frozen.LANES for source in ("changelog", "store")],
    ids="-".join,
)
def resumed(request, kafka, tmp_path_factory):
    """What a worker did with the rest of the input, having only the changelog or the store."""
    (lane, source), folder = request.param, tmp_path_factory.mktemp("state")
    model, sent = frozen.model(lane), frozen.topic(lane)
    rest = [(key, value, sent[-1][2], []) for key, value in frozen.load("deployment")["rest"][lane]]
    topics = {"patterns": frozen.topic("patterns"), lane: sent + rest}
    if source == "changelog":
        topics[f"{lane}.changelog"] = frozen.topic(f"{lane}.changelog")
    settings, cluster = restore(kafka, folder, topics)
    settings = settings.for_lane(today.Lane(lane))
    if source == "store":
        with tarfile.open(frozen.FOLDER / "stores.tar.xz") as stores:
            stores.extractall(unpacked := tmp_path_factory.mktemp("stores"), filter="data")
        store = (unpacked / lane).rename(folder / f"{settings.prefix}.{lane}.changelog-0")
        today.adopt_store(store, cluster, f"{settings.prefix}.{lane}.changelog")
    with BackgroundWorker(settings, model.scorer, watcher := Watcher()) as worker:
        worker.wait_until(lambda: watcher.offset >= len(topics[lane]), "the input to be read")
    earlier = (json.loads(value) for _, value, _, _ in frozen.topic("alerts"))
    return SimpleNamespace(
        model=model,
        summaries=watcher.summaries,
        earlier={(each["session"], each["pattern"]) for each in earlier if each["lane"] == lane},
        alerts=read_alerts(settings, "alerts"),
        shadow=read_alerts(settings, "shadow"),
    )


def test_every_session_ends_with_all_its_points_counted_once(resumed):
    assert resumed.summaries.keys() == resumed.model.play.keys()
    for name, summary in resumed.summaries.items():
        assert frozen.counts(summary).items() <= resumed.model.then["sessions"][name].items(), name


def test_no_alert_is_raised_again(resumed):
    """One of these sessions has its alert in its record, and the other in a mark after it."""
    assert {"open-alerted", "open-marked"} <= {session for session, _ in resumed.earlier}
    assert not resumed.earlier & {(each.session, each.pattern) for each in resumed.alerts}


def test_the_other_cheats_are_alerted_unless_exempt_and_no_human_is(resumed):
    cheats = {name for name, each in resumed.model.play.items() if each.label != HUMAN}
    alerted = {each.session for each in resumed.alerts}
    assert cheats - {"open-alerted", "open-marked", "exempt"} <= alerted <= cheats - {"exempt"}
    exempt = {each.session for each in resumed.shadow if each.shadow == "exempt"}
    assert exempt == cheats & {"exempt"}
    basis = {(each.model, each.reference_version) for each in resumed.alerts}
    assert basis == {(resumed.model.then["model"], resumed.model.then["reference"])}


@pytest.fixture(scope="module")
def stored(kafka, tmp_path_factory):
    return restore(kafka, tmp_path_factory.mktemp("state"), frozen.load("deployment")["topics"])[0]


@pytest.fixture
def command(stored, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def run(*words):
        main([*words, "--broker", stored.broker, "--prefix", stored.prefix])
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("topic", ["alerts", "shadow"])
def test_alerts_and_retractions_are_read_whole(stored, topic):
    written = [json.loads(value) for _, value, _, _ in frozen.topic(topic)]
    alerts = read_alerts(stored, topic)[: len(written)]  # Another test adds a retraction.
    for alert, fields in zip(alerts, written, strict=True):
        assert {name: getattr(alert, name) for name in fields} == fields


def test_a_reject_is_read_whole(stored):
    with RejectReader(stored) as reader:
        (reject,) = reader.read_to_end()
    assert (reject.key, reject.value, reject.reason) == (b"rejected", b"not JSON", "not_json")


def test_a_segment_that_had_drifted_is_still_reported_so(command):
    (row,) = (e for e in command("segments").splitlines() if "drifted " in e and "anomaly" in e)
    assert "in shadow" in row


def test_with_default_settings_the_deployment_keeps_its_model_and_patterns(command):
    listed = command("patterns", "list")
    for model in map(frozen.model, frozen.LANES):
        assert model.then["model"] in listed
        assert all(name.removeprefix("trial/") in listed for name in model.then["versions"])


def test_an_old_alert_can_be_marked_wrong(stored, command):
    alerts = read_alerts(stored, "alerts")
    chosen = next(each for each in alerts if each.pattern == "path-bot")
    said = command("wrong", chosen.id, "--reason", "the appeal was upheld", "--force")
    assert "version 4" in said.lower()
    added = read_alerts(stored, "alerts")[len(alerts) :]
    own = {each.id for each in alerts if (each.lane, each.session) == (chosen.lane, chosen.session)}
    own -= {each.id for each in alerts if each.kind == "retraction"}
    assert {(each.kind, each.id) for each in added} == {("retraction", each) for each in own}
    assert chosen.id in own
