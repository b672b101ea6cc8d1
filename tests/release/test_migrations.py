"""The database of release 5b2b440 is migrated whole, on SQLite and on PostgreSQL."""

import lzma
import runpy
from contextlib import contextmanager

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

from streams.history.database import Database, parse_url
from streams.history.tables import metadata
from tests.release import frozen

REWORKED = {"alembic_version", "activity", "case_verdicts", "webhooks"}
"""The migration drops or changes some of their rows. `test_history` checks what they then say."""


@contextmanager
def connected(url):
    engine = sa.create_engine(parse_url(url))
    with engine.begin() as db:
        yield db
    engine.dispose()


def contents(db):
    """Each table and its rows, with parents before their children."""
    (found := sa.MetaData()).reflect(db)
    return {
        each: [row._asdict() for row in db.execute(each.select())] for each in found.sorted_tables
    }


@pytest.fixture
def stored(database_url, tmp_path):
    """The release's rows, which it puts in tables that the release's own revisions make."""
    packed = (frozen.SECOND / "history.sqlite.xz").read_bytes()
    (file := tmp_path / "frozen.sqlite").write_bytes(lzma.decompress(packed))
    with connected(f"sqlite:///{file}") as db:
        tables = contents(db)
    with connected(database_url) as db:
        with Operations.context(MigrationContext.configure(db)):
            for name in ("history_1", "cases_1", "farms_1"):
                runpy.run_path(frozen.SECOND / f"revisions/{name}.py")["upgrade"]()
        db.exec_driver_sql("DELETE FROM deployment")
        for table, rows in tables.items():
            table.create(db, checkfirst=True)
            if rows:
                db.execute(table.insert(), rows)
    return {table.name: rows for table, rows in tables.items()}


def test_it_gets_the_tables_of_a_new_database_and_keeps_its_rows(stored, database_url):
    with Database(database_url) as database, database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
        migrated = contents(db)
    for table, rows in migrated.items():
        if table.name not in REWORKED and (before := stored[table.name]):
            kept = sorted(before[0].keys() & table.c.keys())
            now, then = (sorted(repr([r[n] for n in kept]) for r in rs) for rs in (rows, before))
            assert now == then, table.name
    alerts = next(rows for table, rows in migrated.items() if table.name == "alerts")
    assert {each["cleared"] for each in alerts if each["retracted"]} == {True, False}
