"""Alembic's revisions of the database. Each part of Tapwatch that has tables has a branch."""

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

from detector.errors import FormatError

Transaction = Callable[[], AbstractContextManager[sa.Connection]]

_FOLDER = Path(__file__).parent
_ALEMBIC = threading.Lock()
"""Alembic keeps the running migration in a module's globals."""


def migrate(read: Transaction, write: Transaction) -> None:
    """Apply the revisions that a database lacks, all or none. A current one is only read."""
    with read() as db:
        if _is_current(db):
            return
    with _ALEMBIC, write() as db:
        if not _is_current(db):
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
            command.upgrade(config, "heads")


def _is_current(db: sa.Connection) -> bool:
    known, heads = _revisions()
    found = set(MigrationContext.configure(db).get_current_heads())
    if unknown := found - known:
        raise FormatError(
            f"the database has the revision {min(unknown)}, which this release does not know;"
            " upgrade, or give Tapwatch a database of its own"
        )
    return found == heads


@cache
def _revisions() -> tuple[set[str], set[str]]:
    scripts = ScriptDirectory(_FOLDER)
    return {each.revision for each in scripts.walk_revisions()}, set(scripts.get_heads())
