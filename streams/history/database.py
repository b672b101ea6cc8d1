"""Reaching the database: SQLite or PostgreSQL, with the same rules for transactions in both."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sa
from sqlalchemy import exc

from detector.errors import TapwatchError
from streams.history import tables
from streams.history.migrations import migrate

T = TypeVar("T")

_WAIT_SECONDS = 120
"""How long a writer waits for its turn. PostgreSQL ends one that is frozen for half of that."""
_WRITERS_LOCK = int.from_bytes(b"tapwatch")
_EXAMPLES = "such as sqlite:///history.db or postgresql://user@host/tapwatch"
_SQLITE_PRAGMAS = (
    "page_size = 16384",
    "journal_mode = WAL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "cache_size = -65536",
    "wal_autocheckpoint = 4096",
    "journal_size_limit = 134217728",
)


class DatabaseError(TapwatchError):
    """The database is away, or refuses this user."""


class Database:
    """Making one connects, and brings the tables up to date. Thread-safe. Raises TapwatchError."""

    def __init__(self, url: str, connect_seconds: float = 10) -> None:
        parsed = parse_url(url)
        self.name = parsed.set(query={}).render_as_string(hide_password=True)
        self.file = sqlite_file(parsed)
        self._engine = _sqlite(self.file) if self.file else _postgresql(parsed, connect_seconds)
        try:
            with _creating(self.file):
                migrate(self.read, self.write)
            with self.read() as db:
                self.id: str = db.execute(sa.select(tables.deployment.c.id)).scalar_one()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A transaction that sees one state of the database, and holds up no writer."""
        with self._connect() as db:
            if self.file:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
            yield db

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that commits when the block ends. Writers take turns, so keep it short."""
        with self._connect() as db:
            if self.file:
                db.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                db.exec_driver_sql(
                    f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s';"
                    f" SET LOCAL idle_in_transaction_session_timeout = '{_WAIT_SECONDS // 2}s'"
                )
                db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
            yield db
            db.commit()

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds rows that were deleted."""
        if self.file:
            with self._connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as db:
                yield db
        except exc.IntegrityError:
            raise
        except exc.DBAPIError as error:
            cause = " ".join(str(error.orig).partition("\n")[0].split())
            raise DatabaseError(f"cannot use the database {self.name}: {cause}") from error


def parse_url(text: str) -> sa.URL:
    """Raises TapwatchError, which never repeats the text: it may hold a password."""
    try:
        url = sa.make_url(text.strip())
    except (exc.ArgumentError, ValueError):
        raise TapwatchError(f"setting database: must be a URL, {_EXAMPLES}") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        if "@" in (url.host or ""):
            raise TapwatchError("setting database: write an @ in the password as %40")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.host or url.database in (None, "", ":memory:"):
        raise TapwatchError(f"setting database: must name an SQLite file or a server, {_EXAMPLES}")
    return url


def sqlite_url(file: Path) -> str:
    return sa.URL.create("sqlite", database=str(file)).render_as_string()


def sqlite_file(url: sa.URL) -> Path | None:
    return Path(url.database or "").expanduser() if url.get_backend_name() == "sqlite" else None


def take_ids(db: sa.Connection, count: int) -> Iterator[int]:
    """Ids that no row has ever had, for a writer. They grow in the order of the commits."""
    column = tables.deployment.c.next_id
    change = sa.update(tables.deployment).values(next_id=column + count).returning(column)
    end = db.execute(change).scalar_one()
    return iter(range(end - count, end))


def chunks(values: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    """Lists that are short enough for an IN clause."""
    values = iter(values)
    while some := list(islice(values, size)):
        yield some


def _sqlite(file: Path) -> sa.Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            file, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    options: dict[str, Any] = {"poolclass": sa.QueuePool, "max_overflow": -1}
    return sa.create_engine("sqlite://", creator=connect, hide_parameters=True, **options)


def _postgresql(url: sa.URL, connect_seconds: float) -> sa.Engine:
    # Without the last four, a server that vanishes would be waited on for hours.
    defaults = {
        "connect_timeout": max(2, round(connect_seconds)),
        "application_name": "tapwatch",
        "client_encoding": "utf8",
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "keepalives_count": 4,
        "tcp_user_timeout": 30_000,
    }
    options = {name: value for name, value in defaults.items() if name not in url.query}
    return sa.create_engine(url, connect_args=options, pool_pre_ping=True, hide_parameters=True)


@contextmanager
def _creating(file: Path | None) -> Iterator[None]:
    """Make a file that only its owner can read. SQLite fails if two turn on its log at once."""
    if file is None:
        yield
        return
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not file.exists():
            file.touch(0o600)
        folder = os.open(file.parent, os.O_RDONLY)
    except OSError as error:
        raise DatabaseError(f"cannot use the database {file}: {error.strerror}") from error
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
