"""What travels on the cases topic."""

import hashlib
from typing import Literal, NamedTuple

from confluent_kafka import Message
from msgspec import Struct

from streams.base.formats import decode_record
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


def decode_change(value: bytes) -> CaseChange:
    change = decode_record("a case's change", value, CaseChange, FORMAT)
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
