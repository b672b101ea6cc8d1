"""`tapwatch indexer`."""

import sys
import time
from contextlib import ExitStack

from streams.base.logs import configure_logging, log
from streams.cases.endpoints import endpoints
from streams.cases.webhooks import sending
from streams.commands.options import Flag
from streams.commands.worker import on_signal
from streams.erasure.history import erase
from streams.history.location import open_database
from streams.history.retention import keep_for
from streams.indexer.loop import catch_up
from streams.indexer.service import IndexerService
from streams.kafka.topics import prepare_topics
from streams.patterns.catalog import read_catalog
from streams.settings import Connection, IndexerSettings, TeamSettings
from streams.worker.health import Probes, serve

_STALL_SECONDS = 600


def indexer(
    *, once: Flag = False, adopt: Flag = False, settings: IndexerSettings | None = None
) -> None:
    """Keep sessions and alerts in the database, until SIGTERM or Ctrl-C.

    Indexers of one database share the partitions. Each setting is also a variable
    (TAPWATCH_DATABASE) and a key of the --config file.

    Parameters
    ----------
    once
        Store what the topics hold now, then stop.
    adopt
        Take over a database that was filled from another cluster or prefix.
    """
    settings = settings or IndexerSettings()
    configure_logging(settings.log_level)
    webhooks = endpoints(TeamSettings(**settings.model_dump(include=set(Connection.model_fields))))
    on_signal(lambda: sys.exit(0))
    with ExitStack() as stack:
        database = stack.enter_context(open_database(settings, adopt=adopt))
        keep_for(database, settings.history_days, settings.alert_days)
        if once:
            catch_up(settings, database)
            return
        if webhooks:  # A rebuilt database must know who is forgotten before anything is sent.
            prepare_topics(settings)
            erase(database, read_catalog(settings).erasures.values())
        stack.enter_context(sending(settings, database, webhooks))
        service = IndexerService(settings, database, settings.group_timeout_seconds)
        if settings.metrics_port is not None:
            address = settings.metrics_host, settings.metrics_port
            port = stack.enter_context(serve(*address, _Probes(service), service.registry))
            log.info("listening", port=port)
        on_signal(service.stop)
        service.run()
    log.info("stopped")


class _Probes(Probes):
    """A database that is away makes an indexer unready. Starting it again would not help."""

    def __init__(self, service: IndexerService) -> None:
        super().__init__()
        self._service = service

    def waiting_for(self) -> str:
        return self._service.waiting_for or ""

    def live(self) -> bool:
        return time.monotonic() - self._service.moved_at < _STALL_SECONDS
