"""What saved state needs after its input was made anew, given more partitions, or misdated."""

from aiokafka.partitioner import murmur2
from msgspec.structs import replace

from streams.state import records
from streams.state.records import Offsets
from streams.state.store import Entries, Store

SKEW_MS = 60_000
"""A time that is further ahead of the worker's own clock is not believed."""


def is_other_topic(saved: Offsets, input_id: str, end: int) -> bool:
    """Whether the saved offsets lie in an earlier topic of the input's name, which ends at `end`.

    State from release 0.1.0 names no topic, and a copy on another cluster has other ids anyway.
    """
    if saved.input_id.partition("/")[0] == input_id.partition("/")[0]:
        return saved.input_id != input_id
    return end < saved.emitted


def rewound(saved: Offsets, offset: int) -> Offsets:
    """The same sessions, to go on from `offset`. Raising `base` keeps new alerts' ids distinct."""
    return replace(saved, snapshot=offset, emitted=offset, base=saved.base + saved.emitted)


def count_moved(store: Store, before: int, after: int) -> int:
    """How many open sessions Kafka's default partitioner places elsewhere among more partitions."""
    hashes = (murmur2(key) & 0x7FFFFFFF for key, each in store.sessions() if each.state is not None)
    return sum(each % before != each % after for each in hashes)


def set_back(store: Store, now: int) -> Entries:
    """The changes that let sessions which were last seen in the future expire."""
    for key, session in store.sessions():
        if session.seen > now:
            yield records.SESSION + key, records.encode(replace(session, seen=now))
