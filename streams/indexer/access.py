"""Opening the database for a command, which cannot count on an indexer to be running.

Each function first carries out every order to forget a player, and raises TapwatchError.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from streams.cases.ledger import Ledger
from streams.cases.short_sessions import Joiner
from streams.erasure.history import erase
from streams.history.database import Database
from streams.history.location import NoHistoryError, open_database
from streams.history.queries import History
from streams.indexer.case_stage import assess_pending
from streams.indexer.loop import catch_up
from streams.indexer.stages import load_stages
from streams.indexer.tail import AlertTail
from streams.patterns.catalog import Catalog, read_catalog
from streams.settings import Connection


def open_history(connection: Connection, catalog: Catalog | None = None) -> History:
    """The history as far as it has been indexed."""
    return History(_open(connection, catalog, create=False))


def find_history(connection: Connection, catalog: Catalog | None = None) -> History | None:
    """The same, or None if the deployment keeps none. A server that is away is an error."""
    try:
        return open_history(connection, catalog)
    except NoHistoryError:
        return None


@contextmanager
def current_alerts(connection: Connection, catalog: Catalog | None = None) -> Iterator[Database]:
    """The database with every alert as it stands now. Nothing is written to Kafka."""
    with _open(connection, catalog) as database:
        with closing(AlertTail(connection, database, load_stages(connection))) as tail:
            tail.catch_up()
        yield database


@contextmanager
def current_decisions(connection: Connection, catalog: Catalog | None = None) -> Iterator[Ledger]:
    """The same, with every change of a case that has been published."""
    with (
        _open(connection, catalog) as database,
        closing(new_ledger(connection, database)) as ledger,
    ):
        ledger.catch_up()
        yield ledger


@contextmanager
def current_cases(connection: Connection) -> Iterator[Ledger]:
    """The same, once the indexer's work is done too: new evidence has reached its cases."""
    with open_database(connection) as database:
        catch_up(connection, database)
    with current_decisions(connection, catalog := read_catalog(connection)) as ledger:
        # An indexer only logs a failure of this, and a command must raise it.
        assess_pending(ledger, Joiner(connection, ledger.database, catalog), catalog)
        yield ledger


def new_ledger(connection: Connection, database: Database) -> Ledger:
    """A reviewer's."""
    return Ledger(connection, database, AlertTail(connection, database, load_stages(connection)))


def _open(connection: Connection, catalog: Catalog | None, create: bool = True) -> Database:
    with ExitStack() as undo:
        database = undo.enter_context(open_database(connection, create=create))
        erase(database, (catalog or read_catalog(connection)).erasures.values())
        undo.pop_all()
    return database
