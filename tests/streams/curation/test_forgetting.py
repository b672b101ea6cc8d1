"""Forgetting a player. `heavy` flags a total over 100, and an end adds 10."""

import re
from contextlib import suppress

import pytest
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from replay.harness.broker import LocalKafka
from streams.kafka.retention import lifetimes, span
from streams.kafka.topics import DAY_MS, HOUR_MS
from streams.patterns import records
from streams.patterns.catalog import read_catalog
from tests.streams.curation.studio import Studio
from tests.streams.rig import Rig, eventually


def test_a_forgotten_player_leaves_sessions_and_every_version(studio):
    rig = studio.rig
    studio.add("aim", 500, 600)
    studio.add("aim", 500, 700)
    studio.until(aim=2)
    studio.play("theirs", 90, player="p500")
    studio.play("alerted", 200, player="p500")
    studio.play("others", 90)

    def saved():
        latest = {each.key(): each.value() for each in rig.read(rig.topics.touches_changelog)}
        return {key for key, value in latest.items() if value and key.startswith(b"session/")}

    eventually(lambda: len(saved()) == 3)
    assert "Nothing was published" in studio.run("forget", "p500", "--dry-run")
    said = studio.run("forget", "p500")
    assert "aim: refitted as version 3" in said
    assert re.search(r"(?s)alerts \(1\).*\.alerts +91 days", said)
    studio.until(aim=3)
    eventually(lambda: saved() == {b"session/others"})
    catalog = read_catalog(rig.settings)
    left = sorted(records.unpack_example(blob)["x"][0] for blob in catalog.blobs.values())
    assert left == [600, 700]
    assert [len(catalog.contents("touches/pattern/aim", v)[0]) for v in (1, 2, 3)] == [1, 1, 1]
    assert not any(b"p500" in (each.value() or b"") for each in rig.read(rig.topics.patterns))

    for session in ("theirs", "others"):
        studio.play(session, 20, player=None)
    assert studio.alerts() == [("alerted", "heavy", 0), ("others", "heavy", 0)]
    studio.play("between", 650)
    assert ("between", "aim", 3) not in studio.alerts()


def test_a_pattern_is_refitted_from_earlier_examples_or_the_command_asks(studio):
    studio.add("aim", 45)
    studio.add("aim", 40)
    studio.add("solo", 60)
    assert "aim: refitted as version 3" in studio.run("forget", "p40")
    studio.until(aim=3, solo=1)
    assert "solo would be removed" in studio.refuse("forget", "p60")
    assert "solo: removed" in studio.run("forget", "p60", "--force")
    studio.until(aim=3)


@pytest.mark.parametrize("kind", ["studio", "indexed"])
def test_a_forgotten_player_is_in_nothing_that_a_command_reads(request, kind):
    studio = request.getfixturevalue(kind)
    studio.crowd("gone", 6, 1, player="gone")
    studio.crowd("other", 6, 1)
    studio.play("gone-alerted", 200, player="gone", end=True)
    alert = studio.id_of("gone-alerted")
    assert "deleted from the history" in studio.run("forget", "gone")
    assert "gone" not in studio.run("discover", "--live", "--members")
    assert "gone" not in studio.run("reference", "--live", "--members")
    assert "gone" not in studio.run("players")
    assert "no alert" in studio.refuse("case", "gone")
    assert "forgotten" in studio.refuse("wrong", alert, "--reason", "an appeal")
    assert "has the player 'gone'" in studio.refuse("patterns", "add", "aim", "--player", "gone")


def configure(rig, topic, **settings):
    entries = [
        ConfigEntry(name.replace("_", "."), str(value), incremental_operation=AlterConfigOpType.SET)
        for name, value in settings.items()
    ]
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    rig.admin.incremental_alter_configs([resource])[resource].result()


def holds(folder, pattern, text):
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError, IsADirectoryError):
            if text in path.read_bytes():
                return True
    return False


def test_the_bytes_leave_the_disks_of_the_broker_and_the_worker(
    kafka_jars, scorer, tmp_path, capsys
):
    """The lifetimes are scaled down to seconds. Input trickles on, but no pattern changes again."""
    kafka, secret = LocalKafka(tmp_path / "kafka"), "erase-me-7f3a"
    kafka.extra = """
        log.retention.check.interval.ms=200
        log.initial.task.delay.ms=0
        log.cleaner.backoff.ms=200
        log.segment.delete.delay.ms=0
        compression.type=uncompressed
    """
    with kafka:
        rig = Rig(kafka.address, tmp_path / "state", 1)
        topics = rig.topics
        for topic in (topics.touches, topics.alerts, topics.sessions):
            configure(rig, topic, retention_ms=8000, segment_ms=1000)
        for topic in (topics.touches_changelog, topics.patterns):
            configure(rig, topic, max_compaction_lag_ms=2000)
        with rig.worker(scorer, snapshot_seconds=0.2) as worker:
            studio = Studio(rig, worker, tmp_path, capsys)
            studio.add("aim", 500, 600)
            example = read_catalog(rig.settings).contents("touches/pattern/aim", 1)[0][0]
            studio.run("exempt", secret, "--days", "1", "--reason", "a test")
            studio.play("theirs", 90, player=secret)
            data, name = tmp_path / "kafka/data", secret.encode()
            eventually(lambda: holds(tmp_path / "state", "*/*", name))
            assert holds(data, "*changelog-0/*", name)
            assert holds(data, "*patterns-0/*", example)
            studio.run("forget", "p500")
            said = studio.run("forget", secret)
            assert re.search(r"touches +9 seconds\n.*changelog +4 seconds, while a worker", said)
            assert re.search(r"patterns +3 seconds\n", said)

            def gone():
                studio.play("trickle", 0)
                kept = holds(data, "*/*", name) or holds(data, "*/*", example)
                return not (kept or holds(tmp_path / "state", "*/*", name))

            eventually(gone)


def test_a_pattern_topic_of_the_last_release_is_said_to_have_no_limit(rig):
    kept = lifetimes(rig.settings)
    assert str(kept[rig.topics.touches]) == "3 days and 1 hour"
    assert kept[rig.topics.patterns].ms is not None
    configure(rig, rig.topics.patterns, segment_ms=7 * DAY_MS, max_compaction_lag_ms=DAY_MS)
    configure(rig, rig.topics.touches, segment_ms=7 * DAY_MS)
    eventually(lambda: str(lifetimes(rig.settings)[rig.topics.touches]) == "10 days")
    assert "no limit: run `tapwatch topics create`" in str(
        lifetimes(rig.settings)[rig.topics.patterns]
    )


def test_a_span_is_never_rounded_down():
    spans = [span(ms) for ms in (500, HOUR_MS + 1000, DAY_MS - 1, 91 * DAY_MS)]
    assert spans == ["1 second", "1 hour and 1 minute", "24 hours", "91 days"]
