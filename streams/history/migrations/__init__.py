"""Making a new database from the tables, and bringing an older one up to date with Alembic."""

import secrets
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

import streams.cases.tables
import streams.farms.tables  # noqa: F401  These two add their tables to the metadata.
from detector.errors import FormatError
from streams.history.tables import deployment, metadata

Transaction = Callable[[], AbstractContextManager[sa.Connection]]

_FOLDER = Path(__file__).parent
_ALEMBIC = threading.Lock()
"""Alembic keeps the running migration in a module's globals."""


def migrate(read: Transaction, write: Transaction) -> None:
    """It changes all that is needed or nothing. A database that is current is only read."""
    with read() as db:
        if _revisions_of(db) == _revisions()[1]:
            return
    with _ALEMBIC, write() as db:
        config = Config(attributes={"connection": db})
        config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
        if not _revisions_of(db):
            metadata.create_all(db, checkfirst=False)
            first = {"id": secrets.token_hex(6), "next_id": 1, "history_days": 30, "alert_days": 90}
            db.execute(sa.insert(deployment), first)
            command.stamp(config, "heads")
        command.upgrade(config, "heads")


def _revisions_of(db: sa.Connection) -> set[str]:
    found = set(MigrationContext.configure(db).get_current_heads())
    if unknown := found - _revisions()[0]:
        raise FormatError(
            f"the database has the revision {min(unknown)}, which this release does not know;"
            " upgrade, or give Tapwatch a database of its own"
        )
    return found


@cache
def _revisions() -> tuple[set[str], set[str]]:
    """All that this release knows, and the latest."""
    scripts = ScriptDirectory(_FOLDER)
    return {each.revision for each in scripts.walk_revisions()}, set(scripts.get_heads())
