"""A real indexer on a thread of the calling program, for replays, the console and tests."""

from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Self

from streams.history.location import open_database
from streams.indexer.service import IndexerService
from streams.settings import Connection


class BackgroundIndexer:
    """Runs for the length of a `with` block, and raises at its end whatever it died of.

    It reads every partition, in no group. That is safe beside other indexers of the database.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __enter__(self) -> Self:
        self.database = open_database(self._connection)
        self.service = IndexerService(self._connection, self.database)
        self._thread = ThreadPoolExecutor(1, "tapwatch-indexer")
        self._running = self._thread.submit(self.service.run)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self.service.stop()
        self._thread.shutdown()
        self.database.close()
        if kind is None:
            self.check()

    def check(self) -> None:
        """Raise whatever the indexer died of, if it did."""
        if self._running.done():
            self._running.result()

    def drain(self) -> None:
        """Wait until all that the topics hold now is stored, and the stages have published."""
        wait([self.service.drained(), self._running], return_when=FIRST_COMPLETED)
        self.check()
