"""The replay's two ends of the broker: points out, and alerts in."""

import time
from contextlib import suppress
from typing import BinaryIO

import msgspec
from confluent_kafka import KafkaError, KafkaException, Message

from replay.playback.schedule import Upload
from replay.playback.spool import Entry
from streams.kafka.clients import COMPRESSED, new_producer
from streams.messages import Alert, encode_message
from streams.reader import AlertReader
from streams.settings import Connection

_BATCHING = COMPRESSED | {"linger.ms": 30, "delivery.report.only.error": True}
"""The embedded broker serves one batch a partition per fetch, so batches must be large."""
_LINES = msgspec.json.Encoder()


class Sender:
    """Sends exactly one message for each upload, so that the worker's count can be checked."""

    def __init__(self, connection: Connection, segment: str | None) -> None:
        self.messages = self._stamp = 0
        self._topic, self._segment = connection.input_topic, segment
        self._producer = new_producer(connection, _BATCHING | {"on_delivery": _raise_failure})

    def send(self, entry: Entry, upload: Upload) -> None:
        value = encode_message(
            upload.points,
            player=entry.player,
            segment=entry.segment or self._segment,
            device=entry.device,
            end=upload.last,
        )
        # No two sessions begin in one millisecond, so that the history knows which was first.
        self._stamp = max(int(1000 * time.time()), self._stamp + upload.first)
        self._producer.produce(self._topic, value, entry.session.encode(), timestamp=self._stamp)
        self.messages += 1

    def check(self) -> None:
        """Raise KafkaException if a message could not be delivered."""
        self._producer.poll(0)

    def close(self) -> None:
        """Give up on what is unsent, which after a whole replay is nothing."""
        self._producer.purge()
        with suppress(KafkaException):
            self._producer.close()


class Receiver:
    """Reads the alert topic from its start, copying each record to `lines`."""

    def __init__(self, connection: Connection, lines: BinaryIO | None) -> None:
        self.count = 0
        self._reader, self._lines = AlertReader(connection), lines

    def read(self, to_end: bool = False) -> list[Alert]:
        """Return the alerts that have come or, with `to_end`, all that are committed."""
        records = list(self._reader.read_to_end()) if to_end else self._reader.read(0)
        if self._lines and records:
            self._lines.write(_LINES.encode_lines(records))
            self._lines.flush()
        alerts = [alert for alert in records if alert.kind == "alert"]
        self.count += len(alerts)
        return alerts

    def close(self) -> None:
        self._reader.close()


def _raise_failure(error: KafkaError | None, _: Message) -> None:
    if error:
        raise KafkaException(error)
