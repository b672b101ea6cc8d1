import time
from itertools import islice

import msgspec
import pytest

from detector.errors import FormatError, TapwatchError
from streams.kafka.clients import new_producer
from streams.messages import Alert
from streams.reader import AlertReader


def alert(session, **changes):
    fields = {
        "id": f"id-{session}",
        "session": session,
        "player": "p",
        "segment": None,
        "pattern": "macro",
        "score": 2.0,
        "threshold": 1.0,
        "t": 5.0,
        "events": 20,
        "model": "m",
        "pattern_version": 0,
        "reference_version": 0,
        "evidence": {},
        "partition": 0,
        "offset": 0,
    }
    return Alert(**fields | changes)


def publish(rig, *alerts, topic=None):
    for each in alerts:
        rig.send(each.session, msgspec.json.encode(each), topic or rig.topics.alerts, partition=0)
    assert rig.producer.flush(60) == 0


def test_an_empty_topic_is_read_to_its_end(any_rig):
    with AlertReader(any_rig.settings) as reader:
        assert list(reader.read_to_end()) == []


def test_alerts_and_retractions_come_typed_and_in_order_and_later_ones_follow(any_rig):
    first = [alert("a"), alert("b"), alert("a", kind="retraction")]
    publish(any_rig, *first)
    with AlertReader(any_rig.settings) as reader:
        assert list(reader.read_to_end()) == first
        publish(any_rig, alert("c"), alert("d"))
        assert next(reader.follow()) == alert("c")
        assert next(reader.follow()) == alert("d")


def test_a_foreign_record_is_skipped_but_a_newer_format_stops_the_reader(any_rig):
    any_rig.send("x", b"not an alert", any_rig.topics.alerts, partition=0)
    publish(any_rig, alert("a"), alert("b", format=2))
    with AlertReader(any_rig.settings) as reader:
        alerts = reader.follow()
        assert (next(alerts), reader.skipped) == (alert("a"), 1)
        with pytest.raises(FormatError, match="format 2"):
            next(alerts)


def test_aborted_and_open_transactions_are_unseen(rig):
    producer = new_producer(rig.settings, {"transactional.id": rig.settings.prefix})
    producer.init_transactions(60)
    ends = (producer.abort_transaction, producer.commit_transaction, producer.flush)
    for session, end in zip(("aborted", "committed", "open"), ends, strict=True):
        producer.begin_transaction()
        producer.produce(rig.topics.alerts, msgspec.json.encode(alert(session)), session)
        producer.flush(60)
        end(60)
    with AlertReader(rig.settings) as reader:
        assert next(reader.follow()).session == "committed"
        assert list(reader.read_to_end()) == []
    producer.abort_transaction(60)


def test_a_group_resumes_at_the_alert_that_it_had_not_finished(rig):
    publish(rig, *map(alert, "abc"))
    group = f"{rig.settings.prefix}-cases"
    with AlertReader(rig.settings, group=group) as reader:
        assert [each.session for each in islice(reader.follow(), 2)] == ["a", "b"]
    for expected in (["b", "c"], []):
        with AlertReader(rig.settings, group=group) as reader:
            assert [each.session for each in reader.read_to_end()] == expected


def test_a_group_cannot_be_nameless_or_the_workers(any_rig):
    for group in ("", any_rig.settings.group):
        with pytest.raises(TapwatchError, match="the group needs a name"):
            AlertReader(any_rig.settings, group=group)


def test_a_wrong_prefix_is_named(rig):
    with pytest.raises(TapwatchError, match=r"no topic elsewhere\.alerts"):
        AlertReader(rig.settings.model_copy(update={"prefix": "elsewhere"}))


def test_records_written_over_a_day_before_since_are_not_read(rig):
    now, day = int(1000 * time.time()), 86_400_000
    for session, written in (("old", now - 3 * day), ("late clock", now - day), ("new", now)):
        value = msgspec.json.encode(alert(session, time=min(now, written + day)))
        rig.producer.produce(rig.topics.alerts, value, session, timestamp=written)
    assert rig.producer.flush(60) == 0
    with AlertReader(rig.settings, since=now) as reader:
        assert [each.session for each in reader.read_to_end()] == ["late clock", "new"]


def test_since_loses_nothing_on_any_broker_and_reads_may_be_mixed(any_rig):
    now = int(1000 * time.time())
    publish(any_rig, *(alert(name, time=now) for name in "abc"))
    with AlertReader(any_rig.settings, since=now) as reader:
        found = [next(reader.follow()), *reader.read(), *reader.read_to_end()]
    assert [each.session for each in found] == ["a", "b", "c"]
