from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from streams.kafka.columns import Record
from streams.settings import Settings
from streams.state.records import Offsets
from streams.worker.partition import Partition
from tests.streams.fakes import Totals, fetched

EMPTY = SimpleNamespace(get=lambda key: None, under=lambda prefix: {})


def clocks(fetches, emitted):
    """Each record's partition time. No stretch may hold records from both sides of `emitted`."""
    changelog = SimpleNamespace(partition=0, store=EMPTY, offsets=Offsets(0, emitted))
    partition, found = Partition(Settings(session_seconds=60), changelog, Totals()), []
    for fetch in fetches:
        for clock, stretch in partition.cut(fetch):
            assert len({record.offset < emitted for record in stretch}) == 1
            partition.clock.now = clock
            found += [(record.offset, clock) for record in stretch]
    return found


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 9000), max_size=30), st.integers(1, 10), st.integers(0, 30))
def test_partition_time_depends_on_the_topic_and_not_on_its_fetching(times, size, emitted):
    records = fetched(Record(b"key", b"", offset, time) for offset, time in enumerate(times))
    fetches = [records[start : start + size] for start in range(0, len(records), size)]
    whole_seconds = [(n, max(times[: n + 1]) // 1000 * 1000) for n in range(len(times))]
    assert clocks(fetches, emitted) == whole_seconds
