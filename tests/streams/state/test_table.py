from contextlib import closing

import pytest

from streams.kafka.fetches import Message as Input
from streams.messages import TouchMessage
from streams.state.records import Stamp
from streams.state.store import Store
from streams.state.table import SessionTable
from tests.streams.fakes import Totals


class Saved:
    """A table with its store and slots."""

    def __init__(self, store):
        self.store, self.slots = store, Totals()
        self.table = SessionTable(store, self.slots)

    def see(self, key, clock):
        (session,), (slot,), _ = self.table.admit(
            [Input(key, b"", clock, 0)], [TouchMessage()], clock
        )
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
