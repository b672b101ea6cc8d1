"""The records of the changelog, which the local store mirrors: a format byte, then MessagePack."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import msgspec

from detector.errors import FormatError
from streams.base.formats import require_format
from streams.messages import Alert

FORMAT = 1
SESSION = b"session/"
"""Followed by the session's key."""
MARK = b"alerted/"
"""Followed by the alert's id."""
OFFSETS = b"position"
HEADS = b"heads"
SEGMENTS = b"segments"
FORGOTTEN = b"forgotten"
HELD = b"held/"
"""Followed by the alert's id."""


class Change(NamedTuple):
    key: bytes
    value: bytes | None
    """None deletes the key."""


Changes = Iterable[tuple[bytes, bytes | None]]


class Peak(msgspec.Struct, array_like=True, gc=False):
    """The look at which a session stood highest against a live head's threshold."""

    pattern: str
    version: int
    score: float
    threshold: float


class Part(msgspec.Struct, array_like=True, gc=False):
    """What a summary needs of a session's play since it began, or since its last `end`."""

    opened: int
    """The offset of its first message."""
    started: int
    time: int
    """Kafka's times of its first and its latest message."""
    due: int = 0
    """The partition time from which a message brings its next summary; 0 until that is set."""
    due_events: int = 0
    """The count of events that does so too."""
    peak: Peak | None = None
    ended: bool = False
    arrivals: bytes = b""
    """When its events arrived; see `streams.history.arrivals`."""


class Session(msgspec.Struct, array_like=True, gc=False):
    """What the runtime knows of a session. An ended one keeps only this, until it expires."""

    first: int
    """The offset of its first message, plus `Offsets.base`. With the key, it names the session."""
    last: int = 0
    seen: int = 0
    """Partition time at its last message, in milliseconds."""
    player: str | int | None = None
    segment: str | int | None = None
    alerted: tuple[str, ...] = ()
    state: bytes | int | None = None
    """The detector's state: its bytes on disk, its slot in memory, None once ended."""
    polled: int = 0
    """The stamp of the heads on which it has voted, for its segment's drift."""
    device: str | int | None = None
    part: Part | None = None
    polled_at: int = 0
    """The partition's offset when it last voted."""

    @property
    def segment_name(self) -> str:
        return "" if self.segment is None else str(self.segment)


class Mark(msgspec.Struct, array_like=True):
    """An alert that was committed after its session's snapshot."""

    key: bytes
    first: int
    label: str


class Held(msgspec.Struct, array_like=True):
    """An alert that drift sent to shadow. It is raised if its segment recovers before `until`."""

    key: bytes
    first: int
    until: int
    alert: Alert


class Offsets(msgspec.Struct):
    """The saved sessions reflect the input below `snapshot`, at the partition time `clock`.

    Every alert and reject of the input below `emitted` has been committed.
    """

    snapshot: int
    emitted: int
    clock: int = 0
    input_id: str = ""
    """The id of the input topic in which these offsets lie. Release 0.1.0 left it out."""
    changelog_id: str = ""
    """The id of the changelog that holds all of this state."""
    partitions: int = 0
    """How many partitions the input had."""
    base: int = 0
    """How many offsets earlier input topics of the same name had in this partition."""


class InForce(msgspec.Struct):
    """The heads that judged the partition from `offset` and after time `clock`. For audits."""

    offset: int
    clock: int
    model: str
    reference: int
    versions: dict[str, int]


class Forgotten(msgspec.Struct):
    """The number of the last order to forget a player that the partition has carried out."""

    number: int


class Stamp(msgspec.Struct):
    """Says that the local store holds the changelog `changelog_id` below `offset`, as of `time`."""

    changelog_id: str
    offset: int
    time: float


T = TypeVar("T", bound=msgspec.Struct)
_PREFIX = bytes([FORMAT])


def encode(record: msgspec.Struct) -> bytes:
    return _PREFIX + msgspec.msgpack.encode(record)


def decode(value: bytes, kind: type[T]) -> T:
    require_format("the saved state", value[0] if value else 0, FORMAT)
    try:
        return msgspec.msgpack.decode(memoryview(value)[1:], type=kind)
    except ValueError as error:
        raise FormatError(f"a saved {kind.__name__.lower()} is damaged: {error}") from error
