"""What travels on the cases topic."""

import hashlib
from typing import Literal, NamedTuple

import msgspec
from confluent_kafka import Message
from msgspec import Struct

from streams.base.formats import require_format
from streams.base.logs import log
from streams.cases.strength import Tier
from streams.lanes import Lane
from streams.reader import TopicReader
from streams.settings import Connection

FORMAT = 1
_LONGEST_NAME = 2048
Kind = Literal["player", "session", "segment"]
State = Literal["open", "confirmed", "cleared", "lapsed"]
"""A case lapses when its alerts are withdrawn by a rollback, with no reviewer's verdict."""
Action = Literal[
    "opened",
    "updated",
    "claimed",
    "released",
    "noted",
    "confirmed",
    "cleared",
    "reopened",
    "lapsed",
]
DECISIONS = ("confirmed", "cleared")


class Subject(NamedTuple):
    """Whom a case is about: a player, a session that names none, or a held-back segment."""

    kind: Kind
    name: str

    @property
    def id(self) -> str:
        text = f"{self.kind}/{self.name}".encode(errors="backslashreplace")
        return hashlib.sha256(text).hexdigest()[:32]

    @classmethod
    def of(cls, player: str | None, session: str) -> "Subject":
        return cls("session", session) if player is None else cls("player", player)


class PatternVersion(Struct, frozen=True, order=True):
    lane: Lane
    pattern: str
    version: int


class Figures(Struct, frozen=True, kw_only=True):
    """A case's evidence in brief. `strength` is a log Bayes factor over all of its sessions."""

    strength: float = 0
    tier: Tier = "low"
    sessions: int = 0
    flagged: int = 0
    """Sessions with an alert."""
    alerts: int = 0
    patterns: tuple[str, ...] = ()
    summary: str = ""
    as_of: int = 0
    """When the latest alert that these figures have seen was raised, retracted or reinstated."""


class CaseChange(Struct, frozen=True, kw_only=True):
    """The value of a record on the cases topic. Act on `action`; `state` is what follows it.

    The key is the player, or where there is none the session or the segment. `author` is null
    when Tapwatch made the change. A decision lists the `alerts` and the `versions` that it covers.
    """

    format: int = FORMAT
    id: str
    case: str
    revision: int
    action: Action
    state: State
    kind: Kind
    player: str | None = None
    session: str | None = None
    segment: str | None = None
    assignee: str | None = None
    author: str | None = None
    reason: str = ""
    evidence: Figures = Figures()
    alerts: tuple[str, ...] = ()
    versions: tuple[PatternVersion, ...] = ()
    time: int

    @property
    def subject(self) -> Subject:
        return Subject(self.kind, getattr(self, self.kind) or "")


class _Format(Struct):
    format: int = FORMAT


def decode_change(value: bytes) -> CaseChange:
    """Raises ValueError for another kind of record, and FormatError for a newer one."""
    require_format("a case's change", msgspec.json.decode(value, type=_Format).format, FORMAT)
    change = msgspec.json.decode(value, type=CaseChange)
    if change.case != change.subject.id or len(change.subject.name.encode()) > _LONGEST_NAME:
        raise ValueError("the case is not its subject's")
    return change


class CaseReader(TopicReader[CaseChange]):
    """Every change of every case, in order. It is used like an `AlertReader`."""

    def __init__(self, connection: Connection | None = None, *, group: str | None = None) -> None:
        connection = connection or Connection()
        super().__init__(connection, connection.topics.cases, group)

    def _decode(self, message: Message) -> CaseChange:
        return decode_change(message.value() or b"")


def read_change(message: Message) -> CaseChange | None:
    """None for a record that Tapwatch did not write. Raises FormatError for a newer one."""
    try:
        return decode_change(message.value() or b"")
    except (ValueError, RecursionError) as error:
        place = {"topic": message.topic(), "offset": message.offset()}
        log.warning("foreign record skipped", **place, cause=str(error)[:300])
        return None
