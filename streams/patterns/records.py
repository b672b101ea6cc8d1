"""The records of the pattern topic.

    blob/HASH                   an example's points, or a chunk of a reference
    LANE/pattern/NAME/VERSION   a manifest, which lists blobs
    LANE/pattern/NAME           a pointer, written last, to the version in force
    exempt/PLAYER               an exemption, by the player's hash
    forget/NUMBER               an order to delete a player's state
    cleared/HASH                a session that a reviewer cleared, which draws no further alert
    unguarded/HASH              a segment whose held-back alerts a reviewer found to be true
    withdrawn/NUMBER            what a rollback withdrew, for the workers that hear of it late
    log/NUMBER                  who changed what, and why

A reference has the same two under `LANE/reference/MODEL`.
"""

import hashlib
import zlib
from collections.abc import Iterable
from typing import Annotated, Literal, TypeVar

import msgspec
import numpy as np

from detector.core.sketches import Play, Sketch
from detector.errors import FormatError, RefusedError
from detector.points import POINT
from streams.base.formats import decode_record, require_format
from streams.lanes import Lane
from streams.messages import Alert

FORMAT = 1
BLOB, EXEMPT, FORGET, LOG = "blob/", "exempt/", "forget/", "log/"
CLEARED, UNGUARDED, WITHDRAWN = "cleared/", "unguarded/", "withdrawn/"
MAX_EXAMPLES = 1000
MAX_EXAMPLE_BYTES = 128 * 1024
MAX_EXAMPLE_POINTS = 100_000
CHUNK_BYTES = 500_000
FALLBACKS = 5
SETTLED_ID = 12

_SKETCH = 2
"""The format of an example that is a sketch. Format 1 holds points."""
_PACKED = np.dtype([(name, POINT[name].newbyteorder("<")) for name in POINT.names or ()])
_Blobs = Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_EXAMPLES)]


class _Change(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    author: str = ""
    reason: str = ""
    time: Annotated[float, msgspec.Meta(ge=0, le=1e11)] = 0


class Manifest(_Change, frozen=True, kw_only=True):
    """One version of a pattern or a reference. A shipped pattern's version has no `blobs`.

    `negatives` are honest sessions that the head must not flag. `owners` maps a blob to the hash
    of its player. `origin` is the version that brought the examples, if that is an earlier one.
    """

    blobs: _Blobs
    negatives: _Blobs = msgspec.field(default=(), name="counters")
    owners: dict[str, str] = {}
    origin: int | None = None


class Pointer(_Change, frozen=True, kw_only=True):
    """`fallbacks` were in force before, newest first, and stand in if `version` is unusable.

    `trial` is a version that runs in shadow, beside a live one or alone. `dropped` is the last
    one that was taken out of shadow, so that it can be restored.
    """

    version: int
    state: Literal["live", "removed"] = "live"
    fallbacks: Annotated[tuple[int, ...], msgspec.Meta(max_length=FALLBACKS)] = ()
    trial: int | None = None
    dropped: int | None = None

    @property
    def candidates(self) -> tuple[int, ...]:
        return (self.version, *self.fallbacks) if self.state == "live" else ()

    @property
    def live(self) -> int | None:
        return self.version if self.state == "live" else None


UNUSED = Pointer(version=0, state="removed")
"""Stands for the pointer of a name that has none."""


class Exemption(_Change, frozen=True, kw_only=True):
    player: str
    until: Annotated[float, msgspec.Meta(ge=0, le=1e11)]


class Waiver(_Change, frozen=True, kw_only=True):
    """Says that a session is cleared, or a segment unguarded. Its key holds a hash of the name."""

    until: Annotated[float, msgspec.Meta(ge=0, le=1e11)]


class Withdrawal(_Change, frozen=True, kw_only=True):
    """Versions of the pattern or reference at `path` that were rolled back.

    `settled` holds the starts of the ids of their alerts that the rollback has already dealt with.
    """

    path: str
    versions: tuple[int, ...]
    settled: frozenset[str] = frozenset()

    def covers(self, alert: Alert) -> bool:
        if self.path == references(alert.lane) + alert.model:
            return alert.reference_version in self.versions
        own = self.path == patterns(alert.lane) + alert.pattern
        return own and alert.pattern_version in self.versions


class Erasure(_Change, frozen=True, kw_only=True):
    number: int
    player: str
    """A hash."""
    sessions: tuple[str, ...] = ()
    """The hashes of the player's sessions that drew an alert before they named the player."""


class Entry(_Change, frozen=True, kw_only=True):
    """A line of the log. Compaction keeps only a pointer's last change, and all of these."""

    action: str
    subject: str


T = TypeVar("T", bound=_Change)


def decode(value: bytes, kind: type[T]) -> T:
    what = f"a pattern topic {kind.__name__.lower()}"
    try:
        return decode_record(what, value, kind, FORMAT)
    except ValueError as error:
        raise FormatError(f"{what} is damaged: {error}") from error


def patterns(lane: Lane) -> str:
    """How the keys of a lane's patterns start."""
    return f"{lane}/pattern/"


def references(lane: Lane) -> str:
    return f"{lane}/reference/"


def waiver_key(kind: str, lane: Lane, name: str) -> str:
    return kind + player_hash(f"{lane}/{name}")


def last_number(keys: Iterable[str]) -> int:
    return max((int(key.rpartition("/")[2]) for key in keys), default=0)


def check_count(examples: int) -> None:
    if not 0 < examples <= MAX_EXAMPLES:
        raise RefusedError(f"a pattern takes 1 to {MAX_EXAMPLES} examples, found {examples}")


def digest(blob: bytes) -> str:
    return hashlib.sha256(blob).hexdigest()


def player_hash(player: str) -> str:
    return digest(player.encode(errors="backslashreplace"))[:32]


def session_hash(session: str) -> str:
    """It is also the id of the session's case."""
    return player_hash(f"session/{session}")


def subject(player: str) -> str:
    """How the log names a player. It outlives them being forgotten, so it holds only a hash."""
    return f"player/{player_hash(player)[:12]}"


def pack_example(play: Play) -> bytes:
    """Compress a session, or as much of its end as fits: cheating may start late."""
    if isinstance(play, Sketch):
        return bytes([_SKETCH]) + play.to_bytes()
    points = play[-MAX_EXAMPLE_POINTS:]
    while True:
        rows = points.astype(_PACKED).view(np.uint8).reshape(-1, _PACKED.itemsize)
        blob = bytes([FORMAT]) + zlib.compress(rows.T.tobytes())  # Columns compress best.
        if len(blob) <= MAX_EXAMPLE_BYTES:
            return blob
        points = points[-int(0.95 * len(points) * MAX_EXAMPLE_BYTES / len(blob)) :]


def unpack_example(blob: bytes) -> Play:
    require_format("an example", blob[0], _SKETCH)
    if blob[0] == _SKETCH:
        return Sketch.from_bytes(blob[1:])
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(blob[1:], MAX_EXAMPLE_POINTS * _PACKED.itemsize + 1)
        rows = np.frombuffer(data, np.uint8).reshape(_PACKED.itemsize, -1).T
    except (zlib.error, ValueError) as error:
        raise FormatError(f"an example is damaged or too long: {error}") from error
    if not inflater.eof:
        raise FormatError("an example is cut short")
    return np.frombuffer(rows.tobytes(), _PACKED).astype(POINT)
