"""Opening the history for a command, which cannot count on an indexer to be running."""

from contextlib import ExitStack

from streams.history.location import NoHistoryError, open_database
from streams.history.queries import History
from streams.history.retention import erase
from streams.indexer.stages import load_stages
from streams.patterns.catalog import Catalog, read_catalog
from streams.settings import Connection


def open_history(connection: Connection, catalog: Catalog | None = None) -> History:
    """The history, from which every forgotten player is gone, also if no indexer is running.

    Raises TapwatchError.
    """
    with ExitStack() as undo:
        database = undo.enter_context(open_database(connection, create=False))
        orders = (catalog or read_catalog(connection)).erasures.values()
        erase(database, orders, load_stages(connection))
        undo.pop_all()
    return History(database)


def find_history(connection: Connection, catalog: Catalog | None = None) -> History | None:
    """The same, or None if the deployment keeps none. A server that is away is an error."""
    try:
        return open_history(connection, catalog)
    except NoHistoryError:
        return None
