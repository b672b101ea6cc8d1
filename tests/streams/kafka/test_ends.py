"""A committed record can lie behind a transaction that Kafka has yet to finish."""

import threading
from contextlib import closing

import msgspec
import pytest
from confluent_kafka import KafkaException

from streams.history.location import open_database
from streams.indexer.loop import Indexer
from streams.kafka.clients import new_producer
from streams.kafka.consumer import Reader
from streams.reader import AlertReader
from tests.streams.history.records import alert, stored_alerts


@pytest.fixture
def hide(rig, monkeypatch):
    """Call it to commit an alert behind a transaction that ends a second later."""

    def hide():
        producer.begin_transaction()
        producer.produce(rig.topics.alerts, msgspec.json.encode(alert("slow")), "slow")
        producer.flush(60)
        rig.put(alert("committed"))
        timer.start()

    monkeypatch.setattr("streams.kafka.consumer._COMMIT_SECONDS", 60)
    producer = new_producer(rig.settings, {"transactional.id": rig.settings.prefix})
    producer.init_transactions(60)
    timer = threading.Timer(1, producer.abort_transaction, [60])
    yield hide
    timer.join()


def test_reading_to_the_end_gives_it(rig, hide):
    with AlertReader(rig.settings) as reader:
        hide()
        assert [each.session for each in reader.read_to_end()] == ["committed"]


def test_a_reader_whose_place_has_aged_out_says_so_each_time(rig):
    for _ in range(3):
        rig.touch("s", 1)
    rig.forget_input(ends := rig.ends())
    with closing(Reader(rig.settings, rig.topics.touches, {ends.index(3): 0})) as reader:
        for _ in range(2):
            with pytest.raises(KafkaException, match="out of range"):
                list(reader.read_to(dict(enumerate(ends)), patience=20))


def test_an_indexer_that_has_caught_up_has_stored_it(rig, hide):
    with open_database(rig.settings) as database, Indexer(rig.settings, database) as indexer:
        hide()
        indexer.drain()
        assert [each.session for each in stored_alerts(database)] == ["committed"]
