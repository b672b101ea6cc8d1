"""Typed readers of what workers write. They see only committed records, and load no torch."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Generic, Self, TypeVar

import msgspec
from confluent_kafka import Message

from detector.errors import TapwatchError
from streams.base.logs import Throttle
from streams.kafka.clients import explained
from streams.kafka.consumer import Reader
from streams.lanes import Lane
from streams.messages import Alert, decode_alert
from streams.settings import Connection

T = TypeVar("T")

_BATCH, _DAY_MS = 1000, 86_400_000
_STALL_POLLS = 300
"""At 0.2 s each they take a minute, which is longer than a group waits for a dead member."""
_foreign = Throttle("foreign record skipped")


class TopicReader(Generic[T]):
    """Every partition of a topic, from its oldest record or from where `group` left off.

    In a group a record counts as handled once the next is asked for, so after a crash the last
    ones come again and none is lost. Not thread-safe. Methods raise TapwatchError.
    """

    def __init__(
        self, connection: Connection, topic: str, group: str | None = None, since: int = 0
    ) -> None:
        if group in ("", *(connection.for_lane(lane).group for lane in Lane)):
            raise TapwatchError(f"the group needs a name, other than the workers'; found {group!r}")
        self.topic = topic
        self.skipped = 0
        """Records that Tapwatch did not write, and that were passed over."""
        self.group, self._timeout = group, connection.connect_seconds
        self._reader = Reader(connection, topic, group=group, since=since)
        self._batch: list[Message] = []
        self._ahead: deque[Message] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def follow(self) -> Iterator[T]:
        """Yield what the topic holds, then each new record as it is committed."""
        while True:
            yield from self._next(0.2)

    def read_to_end(self) -> Iterator[T]:
        """Yield at least all that was committed before the call, then stop."""
        with explained(f"read {self.topic}"):
            ends, stalled = self._reader.ends(self._timeout), 0
        while self._ahead or self._reader.behind(ends):
            before = dict(self._reader.positions)
            yield from self._next(0.2)
            stalled = stalled + 1 if self._reader.positions == before else 0
            if stalled >= _STALL_POLLS:
                raise TapwatchError(f"cannot read {self.topic}: the broker has stopped answering")

    def read(self, timeout: float = 0.2) -> list[T]:
        """Return the records that have come, waiting up to `timeout` seconds for the first."""
        self._batch = self._poll(timeout, _BATCH)
        try:
            return [record for message in self._batch for record in self._open(message)]
        except TapwatchError:
            self._batch = []
            raise

    def close(self) -> None:
        """Leave the group, saving its position."""
        self._reader.close()

    def _decode(self, message: Message) -> T:
        """Raises ValueError for a record of another kind."""
        raise NotImplementedError

    def _next(self, timeout: float) -> Iterator[T]:
        # One at a time, so that a loop which is left and entered again misses nothing.
        polled = False
        while self._ahead or not polled:
            polled = True
            for message in self._poll(timeout, 1):
                records = self._open(message)
                self._batch = [message]
                yield from records
                self._mark_handled()

    def _poll(self, timeout: float, most: int) -> list[Message]:
        self._mark_handled()
        if not self._ahead:  # A group's member reads no further, as its partitions may move.
            with explained(f"read {self.topic}"):
                self._ahead += self._reader.read(timeout, most if self.group else _BATCH)
        return [self._ahead.popleft() for _ in range(min(most, len(self._ahead)))]

    def _open(self, message: Message) -> list[T]:
        record = read_or_skip(message, lambda _: self._decode(message))
        self.skipped += record is None
        return [] if record is None else [record]

    def _mark_handled(self) -> None:
        batch, self._batch = self._batch, []
        self._reader.acknowledge(batch)


class AlertReader(TopicReader[Alert]):
    """Alerts, retractions and reinstatements, of the deployment's alert topic or of `topic`.

    Outside a group, most of those whose `time` is before `since` are not read at all.
    """

    def __init__(
        self,
        connection: Connection | None = None,
        *,
        topic: str | None = None,
        group: str | None = None,
        since: int | None = None,
    ) -> None:
        connection = connection or Connection()
        written = (since or 0) - _DAY_MS  # `read_alert` lets no time be further past its record's.
        super().__init__(connection, topic or connection.topics.alerts, group, written)

    def _decode(self, message: Message) -> Alert:
        return read_alert(message)


def read_or_skip(message: Message, decode: Callable[[bytes], T]) -> T | None:
    """None for a record that Tapwatch did not write. One of a newer format raises FormatError."""
    try:
        return decode(message.value() or b"")
    except ValueError as error:
        place = {"partition": message.partition(), "offset": message.offset()}
        _foreign.warn(message.topic() or "", **place, cause=str(error)[:300])
        return None


def read_alert(message: Message) -> Alert:
    """Raises FormatError for a newer format, and ValueError for a record of another kind."""
    alert, (_, written) = decode_alert(message.value() or b""), message.timestamp()
    if alert.time > written + _DAY_MS > _DAY_MS:  # Release 0.1.0 believed any stamp on input.
        return msgspec.structs.replace(alert, time=written)
    return alert
