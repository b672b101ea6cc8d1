"""The indexer of the chaos run, as a process, with its database."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

from detector.errors import TapwatchError
from replay.harness.postgres import LocalPostgres, why_no_postgres
from replay.harness.process import Process
from streams.commands.indexer import indexer
from streams.indexer.access import open_history
from streams.settings import Connection, IndexerSettings


class Indexing:
    """A `with` block. `url` is of PostgreSQL where that is installed, and otherwise of SQLite."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __enter__(self) -> Self:
        self._running = ExitStack()
        self.postgres = None if why_no_postgres() else self._running.enter_context(LocalPostgres())
        sqlite = f"sqlite:///{self._folder.resolve()}/history.sqlite"
        self.url = self.postgres.new_database() if self.postgres else sqlite
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def start(self, connection: Connection) -> None:
        self._connection = connection
        self._process = self._launch(once=False)

    def restart(self) -> None:
        self._process.kill()
        self.start(self._connection)

    def progress(self) -> Callable[[], bool]:
        """Return a test of whether it has stored more sessions than it has now."""
        before = self._count()
        return lambda: self._check() or self._count() > before

    def finish(self) -> None:
        """Kill it, and have another store whatever is left."""
        self._check()
        self._process.kill()
        last = self._launch(once=True)
        last.wait_for(lambda: last.exit_code == 0)

    def _launch(self, once: bool) -> Process:
        names = {"broker", "prefix", "database", "group_timeout_seconds"}
        settings = IndexerSettings(**self._connection.model_dump(include=names))
        job = partial(indexer, once=once, settings=settings)
        return self._running.enter_context(Process(job, self._folder / "indexer.log"))

    def _check(self) -> bool:
        if self._process.exit_code is not None:
            raise TapwatchError(f"the indexer died: {self._process.log.read_text()[-1000:]}")
        return False

    def _count(self) -> int:
        with open_history(self._connection) as history:
            return history.count()
