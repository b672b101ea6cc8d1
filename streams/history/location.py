"""Finding a deployment's database, and making sure that it is that deployment's."""

import re
from contextlib import ExitStack

import sqlalchemy as sa

from detector.errors import TapwatchError
from streams.history import tables
from streams.history.database import Database, parse_url, sqlite_file, sqlite_url
from streams.kafka.lookup import connect
from streams.settings import Connection, default_state_dir


class NoHistoryError(TapwatchError):
    """No indexer has made the SQLite file."""


def open_database(connection: Connection, *, create: bool = True, adopt: bool = False) -> Database:
    """The deployment's database. `adopt` takes over one that another has filled.

    Raises TapwatchError.
    """
    cluster = None if connection.database else connect(connection)[1]
    url = connection.database or _default_url(connection, cluster or "")
    if not create and (file := sqlite_file(parse_url(url))) and not file.exists():
        raise NoHistoryError(
            f"there is no history in {file}; run `tapwatch indexer`, or give its --database"
        )
    with ExitStack() as undo:
        database = undo.enter_context(Database(url, connection.connect_seconds))
        _claim(database, f"{connection.prefix} on {cluster or connect(connection)[1]}", adopt)
        undo.pop_all()
    return database


def _default_url(connection: Connection, cluster: str) -> str:
    """One file for each deployment, so that a trial never mixes with a live game."""
    name = re.sub(r"[^\w.-]", "_", f"{connection.prefix}-{cluster[:40]}")
    return sqlite_url(default_state_dir() / f"{name}.sqlite")


def _claim(database: Database, source: str, adopt: bool) -> None:
    column = tables.deployment.c.source
    with database.read() as db:
        found = db.scalar(sa.select(column))
    if found is None or (adopt and found != source):
        with database.write() as db:
            if adopt or db.scalar(sa.select(column)) is None:
                db.execute(sa.update(tables.deployment).values(source=source))
            found = db.scalar(sa.select(column))
    if found != source:
        raise TapwatchError(
            f"the database {database.name} holds the history of {found}, not of {source};"
            " give another --database or, if the deployment has moved, run"
            " `tapwatch indexer --adopt`"
        )
