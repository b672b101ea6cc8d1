"""What travels on the input and alert topics."""

import hashlib
from enum import StrEnum
from typing import Annotated, Any, Literal, Self, cast

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from detector.points import ACTIONS, EVENT_TYPES, Points, are_positions
from streams.base.formats import decode_record
from streams.lanes import Lane

ALERT_FORMAT = 1
MAX_MESSAGE_BYTES = 512 * 1024
MAX_KEY_BYTES = 512
FRAME_BYTES = 5
"""Schema Registry's zero byte and four-byte id, which may come before a value."""
BARE_POINT = "a touch needs an action or a type; positions have a topic of their own"
MAX_NAME_LENGTH = 256
"""The most characters in the name of a player, a segment or a device."""


class _Name(StrEnum):
    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(str(value).upper().replace("-", "_"))


class ActionName(_Name):
    DOWN = "down"
    MOVE = "move"
    UP = "up"
    CANCEL = "cancel"


class TypeName(_Name):
    CLICK = "click"
    DOWN_UP = "down-up"
    DOWN_CLICK_UP = "down-click-up"
    DRAG = "drag"
    DRAG_CLICK = "drag-click"


Number = float | Literal["NaN", "Infinity", "-Infinity"] | None
"""Java's and Protobuf's JSON writers put NaN in quotes."""
Pointer = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None
Label = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | Pointer


class Point(Struct, gc=False, omit_defaults=True):
    t: Number
    x: Number
    y: Number
    pointer: Pointer = 0
    action: ActionName | None = None
    type: TypeName | None = None


class Position(Struct, gc=False, omit_defaults=True):
    t: Number
    x: Number
    y: Number
    z: Number
    map: Label = None


class _Envelope(Struct, gc=False, omit_defaults=True):
    """The value of an input message: one point in its own fields, or many in `points`."""

    t: Number | UnsetType = UNSET
    x: Number | UnsetType = UNSET
    y: Number | UnsetType = UNSET
    player: Label = None
    segment: Label = None
    end: bool | None = False


class TouchMessage(_Envelope, gc=False):
    pointer: Pointer = 0
    action: ActionName | None = None
    type: TypeName | None = None
    points: list[Point] | None = None

    def has_bare_point(self) -> bool:
        """Whether a point has neither an action nor a type, as an avatar's position has."""
        if self.points is None:
            return self.action is None and self.type is None and self.x is not UNSET
        for point in self.points:  # noqa: SIM110 (A generator would take three times as long.)
            if point.action is None and point.type is None:
                return True
        return False

    device: Label = None


class PositionMessage(_Envelope, gc=False):
    """`map` also stands for the points that name none."""

    z: Number | UnsetType = UNSET
    map: Label = None
    points: list[Position] | None = None
    device: Label = None


Message = TouchMessage | PositionMessage
Shadow = Literal["trial", "drift", "exempt"]
"""An alert is in shadow if its pattern is on trial, its segment drifted or its player is exempt."""


class Alert(Struct, kw_only=True, frozen=True):
    """The value of an alert message, whose key is the session's. Version 0 means shipped.

    The last record of an `id` says whether it stands. An alert whose retraction was undone comes
    again, with the time of that in `reinstated`.
    """

    format: int = ALERT_FORMAT
    kind: Literal["alert", "retraction"] = "alert"
    id: str
    session: str
    player: str | None
    segment: str | None
    pattern: str
    score: float
    threshold: float
    t: float | None
    events: int
    model: str
    pattern_version: int
    reference_version: int
    evidence: dict[str, Any]
    lane: Lane = Lane.TOUCHES
    partition: int
    offset: int
    time: int = 0
    shadow: Shadow | None = None
    reinstated: int = 0

    @property
    def label(self) -> str:
        return join_label(self.shadow, self.pattern)


_ACTION_NAMES = {int(code): ActionName(name) for name, code in ACTIONS.items()}
_TYPE_NAMES = {int(code): TypeName(name) for name, code in EVENT_TYPES.items()}


def encode_message(
    points: Points,
    *,
    player: str | None = None,
    segment: str | None = None,
    device: str | None = None,
    end: bool = False,
) -> bytes:
    """Make a touch or position message; a lone point takes the short form, and NaN is null.

    3,000 points always stay under `MAX_MESSAGE_BYTES`. `end` ends the session.
    """
    kind: type[Message]
    rows: list[Any]
    if are_positions(points):  # A map's name is lost, so its code names it.
        kind = PositionMessage
        rows = [Position(t, x, y, z, code or None) for t, x, y, code, z, _, _ in points.tolist()]
    else:
        kind = TouchMessage
        rows = [
            Point(t, x, y, pointer, _ACTION_NAMES.get(action), _TYPE_NAMES.get(event))
            for t, x, y, pointer, _, action, event in points.tolist()
        ]
    message = kind(**msgspec.structs.asdict(rows[0])) if len(rows) == 1 else kind(points=rows)
    message.player, message.segment, message.device, message.end = player, segment, device, end
    return msgspec.json.encode(message)


def decode_alert(value: bytes) -> Alert:
    return decode_record("an alert", value, Alert, ALERT_FORMAT)


def join_label(shadow: Shadow | None, pattern: str) -> str:
    """`NAME`, or in shadow `trial/NAME` and the like. A session has one alert for each label."""
    return f"{shadow}/{pattern}" if shadow else pattern


def split_label(label: str) -> tuple[Shadow | None, str]:
    shadow, _, pattern = label.rpartition("/")
    return cast(Shadow, shadow) or None, pattern


def alert_id(lane: Lane, key: bytes, first_offset: int, pattern: str) -> str:
    """The same for a session and a pattern, whichever worker or version raises the alert."""
    identity = msgspec.msgpack.encode((lane, key, first_offset, pattern))
    return hashlib.sha256(identity).hexdigest()[:32]
