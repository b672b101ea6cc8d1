from contextlib import closing

import pytest

from streams.kafka.columns import Record
from streams.lanes import Lane
from streams.messages import encode_message
from streams.state import store as store_module
from streams.state.records import Stamp
from streams.state.store import Store
from streams.state.table import SessionTable
from streams.worker.input.decoder import decode
from tests.streams.fakes import Totals, fetched, touches


class Saved:
    """A table with its store and slots."""

    def __init__(self, store):
        self.store, self.slots = store, Totals()
        self.table = SessionTable(store, self.slots)

    def admit(self, records, clock):
        return self.table.admit(decode(fetched(records), Lane.TOUCHES), clock)

    def see(self, key, clock):
        (number,), (slot,), _ = self.admit(
            [Record(key, encode_message(touches(1)), clock, 0)], clock
        )
        _, session = self.table.visitor(number)
        self.slots.slots[slot][0] += 1
        return session, self.slots.slots[slot][0]

    def save(self):
        self.store.apply(self.table.snapshot(), Stamp("id", 0, 0), self.table.expired_to)


@pytest.fixture
def saved(tmp_path):
    with closing(Store(tmp_path / "store")) as store:
        yield Saved(store)


def test_the_coldest_session_is_evicted_and_comes_back_whole(saved):
    for key in (b"cold", b"warm"):
        saved.see(key, 1)
    saved.save()
    saved.table.evict(1)
    assert (list(saved.table.saved), len(saved.slots.slots)) == ([b"warm"], 1)
    assert saved.see(b"cold", 2)[1] == 2


def test_sessions_expire_wherever_they_are_and_leave_the_store(saved):
    for key in (b"on disk", b"saved", b"seen again"):
        saved.see(key, 1)
    saved.save()
    saved.table.evict(1)
    saved.see(b"unsaved", 2)
    saved.see(b"seen again", 9)
    assert sorted(key for key, _ in saved.table.expire(5)) == [b"on disk", b"saved", b"unsaved"]
    saved.save()
    assert list(saved.store.under(b"session/")) == [b"session/seen again"]
    assert list(saved.store.seen_between(0, 100)) == [b"seen again"]


def test_a_key_that_returns_after_expiry_is_a_new_session(saved):
    saved.see(b"key", 1)
    saved.save()
    list(saved.table.expire(5))
    session, points = saved.see(b"key", 7)
    assert (session.first, points) == (7, 1)


def test_many_sessions_keep_their_slots_labels_and_latest_messages(saved):
    keys = [b"k" * (1 + number % 40) + b"%d" % number for number in range(500)]
    fields = [{"player": "first"}, {}, {"player": "second"}, {"segment": "v2"}, {}]
    values = [encode_message(touches(1), **each) for each in fields]
    sent = [(key, value) for value in values for key in keys]
    records = [Record(*each, offset, 7 + offset) for offset, each in enumerate(sent)]
    slots = [slot for at in (0, 1250) for slot in saved.admit(records[at:][:1250], 1).slots]
    assert slots == 5 * list(range(500))
    saved.save()
    stored = dict(saved.store.sessions())
    for number, key in enumerate(keys):
        session = stored[key]
        assert (session.player, session.segment) == ("second", "v2")
        assert (session.first, session.last) == (number, 2000 + number)
        assert (session.part.started, session.part.time) == (7 + number, 2007 + number)


def test_a_key_that_returns_after_its_end_is_a_new_session_even_within_a_fetch(saved):
    values = [encode_message(touches(1), end=end) for end in (False, True, False, False)]
    admitted = saved.admit([Record(b"key", value, n, 0) for n, value in enumerate(values)], 1)
    assert (admitted.slots.tolist(), admitted.entered) == ([0, 0, 1, 1], [0, 2])
    sessions = [saved.table.visitor(number)[1] for number in admitted.numbers[1:3]]
    assert [(each.first, each.last, each.state) for each in sessions] == [(0, 1, None), (2, 3, 1)]


def test_a_session_that_was_idle_between_two_snapshots_leaves_memory(saved):
    for keys in ([b"idle", b"busy"], [b"busy"]):
        for key in keys:
            saved.see(key, 1)
        saved.save()
    assert (list(saved.table.saved), len(saved.slots.slots)) == ([b"busy"], 1)
    assert saved.see(b"idle", 1)[1] == 2


def test_a_store_that_got_part_of_a_large_snapshot_keeps_its_old_stamp(saved, monkeypatch):
    def changes():
        yield from ((b"key-%d" % number, bytes(100)) for number in range(10))
        raise KeyboardInterrupt

    monkeypatch.setattr(store_module, "_WRITE_BYTES", 300)
    saved.save()
    with pytest.raises(KeyboardInterrupt):
        saved.store.apply(changes(), Stamp("id", 10, 0))
    assert (len(saved.store.under(b"key-")), saved.store.stamp().offset) == (9, 0)
    assert saved.store.is_partial()
    saved.save()
    assert not saved.store.is_partial()
