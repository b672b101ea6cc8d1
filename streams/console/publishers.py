"""The console's two publishers, and the patterns that they have in force."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from detector.errors import TapwatchError
from streams.curation.wording import Standing, standings
from streams.lanes import Lane
from streams.patterns.catalog import Catalog
from streams.patterns.fitter import NoReferenceError
from streams.patterns.heads import AnyScorer
from streams.patterns.publisher import Publisher
from streams.patterns.scorers import fitter_in_force, load_scorer
from streams.settings import Connection

_TURN_SECONDS = 120


@dataclass(frozen=True)
class Patterns:
    """A lane's patterns as a worker has them, with the very `catalog` that they were read from."""

    catalog: Catalog
    scorer: AnyScorer
    standings: list[Standing] = field(default_factory=list)
    reference_version: int = 0
    reference: Any = None
    error: str | None = None


class Publishers:
    """Thread-safe: its users take turns. They are closed with `stack`."""

    def __init__(self, connection: Connection, catalog: Catalog, stack: ExitStack) -> None:
        self._stack, self._turn = stack.enter_context(ExitStack()), threading.Lock()
        self._open: dict[Lane, Publisher] = {}
        for each in map(connection.for_lane, Lane):
            self._start(each, load_scorer(each, catalog))

    @contextmanager
    def using(self, lane: Lane) -> Iterator[Publisher]:
        """It has read the topic to its end, and has the model that workers would choose."""
        if not self._turn.acquire(timeout=_TURN_SECONDS):
            raise TapwatchError("another change of a pattern is still under way")
        try:
            (publisher := self._open[lane]).catch_up()
            fitter = fitter_in_force(publisher.connection, publisher.fitter)
            if fitter is not publisher.fitter:
                self._start(publisher.connection, fitter.scorer).catch_up()
            yield self._open[lane]
        finally:
            self._turn.release()

    def patterns(self, known: Mapping[Lane, Patterns], latest: Catalog) -> dict[Lane, Patterns]:
        """Those that are `known` are kept unless the `latest` catalog has read further."""
        return {
            lane: known[lane]
            if lane in known and known[lane].catalog.records_read >= latest.records_read
            else self._fit(lane)
            for lane in Lane
        }

    def _start(self, connection: Connection, scorer: AnyScorer) -> Publisher:
        self._open[connection.lane] = self._stack.enter_context(Publisher(connection, scorer))
        return self._open[connection.lane]

    def _fit(self, lane: Lane) -> Patterns:
        with self.using(lane) as publisher:
            catalog, fitter = publisher.catalog.after({}), publisher.fitter
            try:
                lines = list(standings(catalog, fitter.heads(), publisher.patterns))
                return Patterns(catalog, fitter.scorer, lines, *fitter.reference())
            except NoReferenceError as error:
                return Patterns(catalog, fitter.scorer, error=str(error))
