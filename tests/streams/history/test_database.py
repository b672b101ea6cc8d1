"""Opening the database, its migrations, and its errors."""

import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from detector.errors import FormatError, TapwatchError
from streams.history import tables
from streams.history.database import Database, DatabaseError


def test_many_may_open_a_new_database_at_once_and_writers_take_turns(database_url):
    def count(_):
        with Database(database_url) as database:
            for _ in range(10):
                with database.write() as db:
                    number = db.scalar(sa.select(tables.deployment.c.next_id))
                    db.execute(sa.update(tables.deployment).values(next_id=number + 1))
            return database.id, number

    with ThreadPoolExecutor(4) as pool:
        ids, numbers = zip(*pool.map(count, range(4)), strict=True)
    assert (len(set(ids)), max(numbers)) == (1, 40)


def test_a_newer_releases_database_is_refused(database, database_url):
    with database.write() as db:
        db.exec_driver_sql("INSERT INTO alembic_version VALUES ('history_99')")
    with pytest.raises(FormatError, match=r"history_99.*upgrade"):
        Database(database_url)


def test_only_its_owner_can_read_a_new_file(tmp_path):
    with Database(f"sqlite:///{tmp_path}/new/history.sqlite"):
        modes = {stat.S_IMODE(each.stat().st_mode) for each in (tmp_path / "new").iterdir()}
    assert modes == {0o600}


def test_a_server_that_is_away_is_one_line_without_the_password():
    with socket.socket() as unused:  # Bound, so that nothing else can answer there.
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}/games"
        with pytest.raises(
            DatabaseError, match=f"^cannot use the database .*{place}: .*$"
        ) as caught:
            Database(f"postgres://ann:hunter2@{place}?sslpassword=hunter2")
    assert "hunter2" not in str(caught.value)


def test_a_file_of_another_kind_is_left_alone(tmp_path):
    (file := tmp_path / "notes.txt").write_text("notes " * 100)
    with pytest.raises(DatabaseError, match="not a database"):
        Database(f"sqlite:///{file}")
    assert file.read_text() == "notes " * 100


@pytest.mark.parametrize(
    "url",
    [
        "history.db",
        "sqlite://",
        "sqlite://history.db",
        "mysql://a:hunter2@b/c",
        "postgresql://a:b@hunter2@c/d",
    ],
)
def test_a_url_that_cannot_work_is_refused_without_repeating_it(url):
    with pytest.raises(TapwatchError, match=r"^setting database: ") as caught:
        Database(url)
    assert "hunter2" not in str(caught.value)
