"""What passes between the consumer's thread and the agent."""

from dataclasses import dataclass, field
from typing import Protocol


class Fetched(Protocol):
    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int: ...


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
    aged_out: bool = False
    """The topic no longer holds these offsets."""
    idle_at: int = 0
    """When the broker last said that there is nothing past `end`, in milliseconds; or 0."""


@dataclass
class Fetch:
    """One event for the agent: a run, which may be empty, for each partition that has a cursor."""

    runs: dict[int, Run]
