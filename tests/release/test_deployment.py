"""Today's worker and commands, on Apache Kafka, take over a deployment that a release ran."""

import json
import tarfile
from itertools import product
from types import SimpleNamespace

import pytest

from streams.cli import main
from streams.rejects import RejectReader
from tests.release import frozen, today
from tests.release.restored import continued, read_alerts, rehomed, restore, work


@pytest.fixture(
    scope="module",
    params=list(product(frozen.RELEASES, frozen.LANES, ("changelog", "store"))),
    ids=lambda each: "-".join(map(frozen.named, each)),
)
def resumed(request, kafka, tmp_path_factory):
    """What a worker did with the rest of the input, having only the changelog or the store."""
    (release, lane, source), folder = request.param, tmp_path_factory.mktemp("state")
    model = frozen.model(lane, release)
    sent = continued(frozen.topic(lane, release), frozen.load("deployment")["rest"][lane])
    topics = {"patterns": frozen.topic("patterns", release), lane: sent}
    if source == "changelog":
        topics[f"{lane}.changelog"] = frozen.topic(f"{lane}.changelog", release)
    settings, cluster = restore(kafka, folder, topics)
    settings = settings.for_lane(today.Lane(lane))
    if source == "store":
        with tarfile.open(release / "stores.tar.xz") as stores:
            stores.extractall(unpacked := tmp_path_factory.mktemp("stores"), filter="data")
        store = (unpacked / lane).rename(folder / f"{settings.prefix}.{lane}.changelog-0")
        today.adopt_store(store, cluster, f"{settings.prefix}.{lane}.changelog", rehomed)
    summaries = work(settings, model.scorer, len(sent))
    earlier = (json.loads(value) for _, value, _, _ in frozen.topic("alerts", release))
    return SimpleNamespace(
        model=model,
        summaries=summaries,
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
    cheats = resumed.model.play.keys() - resumed.model.humans
    alerted = {each.session for each in resumed.alerts}
    due = resumed.model.caught - {"open-alerted", "open-marked", "exempt"}
    assert due <= alerted <= cheats - {"exempt"}
    exempt = {each.session for each in resumed.shadow if each.shadow == "exempt"}
    assert exempt == cheats & {"exempt"}
    basis = {(each.model, each.reference_version) for each in resumed.alerts}
    assert basis == {(resumed.model.then["model"], resumed.model.then["reference"])}


def test_a_cheat_is_alerted_under_its_own_name(resumed):
    names = {(each.session, each.pattern) for each in resumed.alerts}
    for session in resumed.model.caught - {"open-alerted", "open-marked", "exempt"}:
        assert (session, resumed.model.play[session].label) in names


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
