"""What passes between the consumer's thread and the agent."""

from dataclasses import dataclass, field

from streams.kafka.columns import Records


@dataclass
class Cursor:
    """Where a partition is fetched from. Only the consumer's thread moves it.

    To seek, put a new cursor in its place; runs still queued for the old one are then void.
    """

    offset: int


@dataclass
class Run:
    """The offsets from `start` up to `end` of one partition. Transactions leave gaps in them."""

    cursor: Cursor
    start: int
    end: int
    records: Records = field(default_factory=Records)
    lag: int = 0
    """How many offsets past `end` can be read now."""
    undecided: int = 0
    """How many more wait behind a transaction that is still open."""
    aged_out: bool = False
    """The topic no longer holds these offsets."""
    ends_at: int | None = None
    """Where the partition ends, if that is before `start`."""
    idle_at: int = 0
    """When the broker last said that there is nothing past `end`, in milliseconds; or 0."""


@dataclass
class Fetch:
    """One event for the agent: a run, which may be empty, for each partition that has a cursor."""

    runs: dict[int, Run]
