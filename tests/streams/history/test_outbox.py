"""Alerts that the database decides on reach their topics once. These need Apache Kafka."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from streams.erasure.history import erase
from streams.indexer import outbox
from streams.indexer.outbox import Relay, raise_alerts
from streams.kafka.transactions import Writer
from streams.patterns.records import Erasure, player_hash
from tests.streams.history.records import alert, index


def queue(database, rig, numbers):
    with database.write() as db:
        raise_alerts(db, rig.topics, [(b"key", alert(str(number))) for number in numbers])


def published(rig):
    return [int(each.session) for each in rig.alerts()]


def flush(database, settings):
    with closing(Relay(database, settings, [])) as relay:
        relay.flush()


@pytest.mark.parametrize("committed", [False, True])
def test_a_relay_that_dies_around_its_commit_loses_and_doubles_nothing(
    rig, database, monkeypatch, committed
):
    def dying(writer, write):
        def unfinished():
            write()
            writer._producer.flush()
            raise KeyboardInterrupt

        commit(writer, write if committed else unfinished)
        raise KeyboardInterrupt

    commit = Writer.commit
    queue(database, rig, range(3))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Writer, "commit", dying)
        flush(database, rig.settings)
    queue(database, rig, range(3, 5))
    flush(database, rig.settings)
    assert published(rig) == list(range(5))


def test_relays_that_fence_each_other_send_each_record_once_and_in_order(
    rig, database, monkeypatch
):
    monkeypatch.setattr(outbox, "_AT_ONCE", 10)
    queue(database, rig, range(40))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: flush(database, rig.settings), range(3)))
    assert published(rig) == list(range(40))


def test_an_alert_is_raised_once_and_not_for_a_player_who_is_forgotten_meanwhile(rig, database):
    def raising(*sessions):
        with database.write() as db:
            new = raise_alerts(db, rig.topics, [(s.encode(), alert(s)) for s in sessions])
        return [each.session for each in new]

    index(database, alert("by a worker"))
    assert raising("by a worker", "new", "new", "gone") == ["new", "gone"]
    erase(database, [Erasure(number=1, player=player_hash("player-gone"), time=1e10)])
    with closing(Relay(database, rig.settings, [])) as relay:
        assert (relay.send(), relay.send()) == (1, 0)
    assert raising("new") == []
    assert rig.alerts() == [alert("new")]
