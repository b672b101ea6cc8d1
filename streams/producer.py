"""Typed producers for a game's backend. They load no torch."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec
from confluent_kafka import KafkaError, KafkaException

from detector.errors import TapwatchError
from detector.points import Recording
from streams.kafka.clients import COMPRESSED, new_producer
from streams.kafka.lookup import count_partitions
from streams.lanes import Lane, lane_of
from streams.messages import (
    BARE_POINT,
    MAX_KEY_BYTES,
    Message,
    Point,
    Position,
    PositionMessage,
    TouchMessage,
    encode_message,
)
from streams.settings import Connection

P = TypeVar("P", Point, Position)

MESSAGE_POINTS = 250
"""This many points stay under the size limit, even if each names the longest map."""
_QUEUE_KB = 32_768


class PointProducer(Generic[P]):
    """Gathers each session's points for up to `linger` seconds, and sends them as one message.

    Thread-safe. Calls block while 32 MiB wait for the broker. A message that the broker has not
    taken after `timeout` seconds is lost, and the next call says so. Raises TapwatchError.
    """

    lane: ClassVar[Lane]
    _kind: ClassVar[type[Message]]

    def __init__(
        self, connection: Connection | None = None, *, linger: float = 0.25, timeout: float = 120
    ) -> None:
        if not (0.01 <= linger <= 60 and 1 <= timeout <= 86_400):
            raise TapwatchError("linger must be 0.01 to 60 seconds, and timeout 1 to 86,400")
        connection = (connection or Connection()).for_lane(self.lane)
        self.topic = connection.input_topic
        count_partitions(connection, self.topic)  # A broker might else create it, set up wrongly.
        options = {
            "linger.ms": 20,
            "delivery.timeout.ms": int(timeout * 1000),
            "queue.buffering.max.kbytes": _QUEUE_KB,
            "delivery.report.only.error": True,
            "on_delivery": self._on_delivery,
        }
        self._producer = new_producer(connection, COMPRESSED | options)
        self._waiting: dict[bytes, Any] = {}
        self._losses: deque[str] = deque()
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._timer = threading.Thread(target=self._tick, args=(linger,), daemon=True)
        self._timer.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.close(timeout=2 if kind is KeyboardInterrupt else None)

    def send(
        self,
        session: str,
        points: Iterable[P | Mapping[str, Any]],
        *,
        player: str | int | None = None,
        segment: str | int | None = None,
        device: str | int | None = None,
        end: bool = False,
    ) -> None:
        """Queue a session's next points. If it raises, none is queued. `end` ends the session."""
        key, rows = session_key(session), list(points)
        if self.lane is Lane.TOUCHES and any(isinstance(row, Position) for row in rows):
            raise TapwatchError("positions need a PositionProducer")
        labels = {"player": player, "segment": segment, "device": device}
        new = self._checked(session, {"points": rows, **labels})
        with self._lock:
            self._require_health()
            if (message := self._waiting.setdefault(key, new)) is not new:
                message.points += new.points
                message.player = message.player if player is None else new.player
                message.segment = message.segment if segment is None else new.segment
                message.device = message.device if device is None else new.device
            message.end = bool(end)
            if end or len(message.points) >= MESSAGE_POINTS:
                self._release(key)

    def end(self, session: str) -> None:
        """End a session, which has it judged once more."""
        self.send(session, (), end=True)

    def send_recording(
        self,
        recording: Recording,
        *,
        segment: str | None = None,
        device: str | None = None,
        end: bool = True,
    ) -> None:
        """Send a session that was read from a file. Its label is not sent."""
        key, points, player = session_key(recording.session), recording.points, recording.player
        if len(points) and lane_of(points) is not self.lane:
            raise TapwatchError(f"session {recording.session!r} does not hold {self.lane}")
        labels = {"player": player, "segment": segment, "device": recording.device or device}
        self._checked(recording.session, labels)
        for start in range(0, max(len(points), 1), MESSAGE_POINTS):
            stop = start + MESSAGE_POINTS
            last = end and stop >= len(points)
            value = encode_message(points[start:stop], **labels, end=last)
            with self._lock:
                self._require_health()
                self._release(key)
                self._produce(key, value)

    def flush(self, timeout: float | None = None) -> None:
        """Wait until the broker has every point, or for `timeout` seconds."""
        self._release_all()
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while left := self._producer.flush(0.1):
            if time.monotonic() > deadline:
                raise TapwatchError(f"{left:,} messages have not reached {self.topic}")
        with self._lock:
            self._report_losses()

    def close(self, timeout: float | None = None) -> None:
        """Flush, then give up on whatever is left."""
        if self._closed.is_set():
            return
        self._closed.set()
        try:
            self.flush(timeout)
        finally:
            self._producer.purge()
            self._timer.join()
            self._producer.close()

    def _checked(self, session: str, fields: dict[str, Any]) -> Any:
        """Read the fields as a worker would, so that a fault is raised here and not rejected."""
        try:
            value = msgspec.json.encode(fields, enc_hook=_plain)
            message = msgspec.json.decode(value, type=self._kind)
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise TapwatchError(f"session {session!r}: {error}") from None
        if isinstance(message, TouchMessage) and message.has_bare_point():
            raise TapwatchError(f"session {session!r}: {BARE_POINT}")
        return message

    def _tick(self, linger: float) -> None:
        while not self._closed.wait(linger):
            self._release_all()
            self._producer.poll(0)

    def _release_all(self) -> None:
        with self._lock:
            for key in list(self._waiting):
                self._release(key)

    def _release(self, key: bytes) -> None:
        if (message := self._waiting.pop(key, None)) is None:
            return
        points, end = message.points, message.end
        for start in range(0, max(len(points), 1), MESSAGE_POINTS):
            stop = start + MESSAGE_POINTS
            message.points, message.end = points[start:stop], end and stop >= len(points)
            self._produce(key, msgspec.json.encode(message))

    def _produce(self, key: bytes, value: bytes) -> None:
        while True:
            try:
                return self._producer.produce(self.topic, value, key)
            except BufferError:
                self._producer.poll(0.05)
            except KafkaException as error:
                return self._on_delivery(error.args[0], None)

    def _on_delivery(self, error: KafkaError | None, _message: object) -> None:
        """Takes no lock: its holder may be waiting for the room that this call will free."""
        if error is not None:
            self._losses.append(error.str())

    def _require_health(self) -> None:
        if self._closed.is_set():
            raise TapwatchError("the producer is closed")
        self._report_losses()

    def _report_losses(self) -> None:
        if lost := [self._losses.popleft() for _ in range(len(self._losses))]:
            raise TapwatchError(f"{len(lost):,} messages did not reach {self.topic}: {lost[-1]}")


class TouchProducer(PointProducer[Point]):
    lane, _kind = Lane.TOUCHES, TouchMessage


class PositionProducer(PointProducer[Position]):
    lane, _kind = Lane.POSITIONS, PositionMessage


def session_key(session: str) -> bytes:
    key = session.encode(errors="backslashreplace") if isinstance(session, str) else b""
    if not 0 < len(key) <= MAX_KEY_BYTES:
        raise TapwatchError(
            f"a session's id must be text of 1 to {MAX_KEY_BYTES} bytes, not {session!r:.60}"
        )
    return key


def _plain(value: Any) -> Any:
    """NumPy's numbers, and mappings other than dict."""
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"{type(value).__name__} cannot be part of a point")
