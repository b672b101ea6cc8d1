"""Workers with no transactions and no fencing, to show that the chaos run notices."""

from collections.abc import Callable, Iterable

from streams.kafka.clients import new_producer
from streams.kafka.transactions import Record, Writer
from streams.settings import Connection
from streams.state import changelog


class PlainWriter(Writer):
    """Writes the same records in the same order, each step delivered before the next."""

    def __init__(self, connection: Connection, name: str, *_: object) -> None:
        self._name, self._last_offset = name, -1
        self._waiting = lambda _: None
        self._producer = new_producer(connection)

    def fence(self) -> None:
        """Shuts nobody out."""

    def commit(self, write: Callable[[], None]) -> int:
        write()
        return self._last_offset

    def send(self, records: Iterable[Record], tracked: bool = False) -> None:
        super().send(records, tracked)
        self._producer.flush()


def remove_protection() -> None:
    """For the rest of this process. The product itself has no such switch."""
    vars(changelog)["Writer"] = PlainWriter
