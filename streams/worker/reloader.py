"""Following the pattern topic on a thread of its own, so that fitting never holds up scoring."""

import threading
from contextlib import closing

from streams.base.logs import log
from streams.observer import Observer
from streams.patterns.catalog import Follower
from streams.patterns.fitter import Fitter, NoReferenceError
from streams.patterns.heads import SILENT, AnyScorer, Heads
from streams.patterns.scorers import OUTDATED, fitter_in_force, is_outdated
from streams.settings import Connection
from streams.worker.metrics import Metrics


class Reloader:
    """`heads` is None until the whole topic has been read, and then is replaced in one piece."""

    def __init__(
        self,
        connection: Connection,
        scorer: AnyScorer,
        metrics: Metrics,
        observer: Observer,
        movable: bool = False,
    ) -> None:
        self.successor: AnyScorer | None = None
        """If the worker is `movable`: the model that the game's reference has moved to."""
        self._movable = movable
        self.heads: Heads | None = None
        self.waiting_for = "the pattern topic"
        self._connection, self._scorer = connection, scorer
        self._metrics, self._observer = metrics, observer
        self._log = log.bind(lane=connection.lane)

    def follow(self, stopping: threading.Event) -> None:
        with closing(Follower(self._connection)) as follower:
            fitter = Fitter(self._scorer, follower.catalog, self._connection.lane)
            follower.catch_up()
            self._reload(fitter)
            if not self.successor and is_outdated(self._connection, fitter):
                self._log.warning("model is outdated", model=self._scorer.model, cause=OUTDATED)
            while not (stopping.is_set() or self.successor):
                self._metrics.unreadable.set(follower.catalog.unreadable)
                if follower.poll(0.05):
                    self._reload(fitter)

    def _reload(self, fitter: Fitter) -> None:
        if self._movable and (chosen := fitter_in_force(self._connection, fitter)) is not fitter:
            self.successor = chosen.scorer
            return
        try:
            heads = fitter.heads()
        except NoReferenceError as error:
            self.waiting_for = f"a reference for model {self._scorer.model}"
            self._log.error("patterns not loaded", cause=str(error))
            return
        old, self.heads = self.heads, heads
        self._metrics.in_force(heads, self._scorer.model)
        for path, cause in heads.refused.items() - (old.refused.items() if old else set()):
            self._log.error("update refused", key=path, cause=cause)
        if heads.silent and heads.silent != (old and old.silent):
            self._log.warning("lane is silent", reason=heads.silent, cause=SILENT[heads.silent])
        if not old or (old.versions, old.reference) != (heads.versions, heads.reference):
            self._log.info("patterns in force", versions=heads.versions, reference=heads.reference)
            self._observer.patterns(heads.versions, heads.reference)
