"""What passes between the consumer's thread and the agent."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol


class Fetched(Protocol):
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...


class Message(NamedTuple):
    """A `Fetched` that was not made by aiokafka."""

    key: bytes | None
    value: bytes | None
    offset: int
    timestamp: int


class Truncated(bytes):
    """The start of a key or a value that is over the size limit, and had `length` bytes."""

    length: int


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
    records: list[Fetched] = field(default_factory=list)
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
