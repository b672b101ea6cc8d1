"""Reading the messages that workers refused."""

import re

from confluent_kafka import Message
from msgspec import Struct, convert, json

from streams.reader import TopicReader
from streams.settings import Connection

_PLAYER = re.compile(rb'"player"\s*:\s*("(?:[^"\\]|\\.)*+"|-?\d+)')


class Reject(Struct, frozen=True):
    """`topic`, `partition` and `offset` place the original, whose value had `length` bytes."""

    reason: str
    detail: str
    topic: str
    partition: int
    offset: int
    length: int
    key: bytes = b""
    value: bytes = b""
    """Its first 64 KiB."""
    time: int = 0
    """When it was refused, in milliseconds since the epoch."""

    @property
    def player(self) -> str | None:
        """Whom the value names, even if it is cut short or is not JSON as a whole."""
        try:
            return str(json.decode(found[1])) if (found := _PLAYER.search(self.value)) else None
        except ValueError:
            return None


class RejectReader(TopicReader[Reject]):
    def __init__(self, connection: Connection | None = None, *, group: str | None = None) -> None:
        connection = connection or Connection()
        super().__init__(connection, connection.topics.rejects, group)

    def _decode(self, message: Message) -> Reject:
        headers = {
            name: value.decode(errors="replace") if isinstance(value, bytes) else value
            for name, value in dict(message.headers() or ()).items()
        }
        original = {"key": message.key() or b"", "value": message.value() or b""}
        return convert(headers | original | {"time": message.timestamp()[1]}, Reject, strict=False)
