"""Writing what follows from a topic's contents, while other processes may be doing the same.

Patterns, cases and the outbox are all written this way. A writer reads the topic to its end, works
out its records, and commits them under Kafka's fence. If another has written meanwhile, the commit
fails and the writer starts over. So no change is lost, doubled or based on an outdated state.
"""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Generic, NamedTuple, TypeVar

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.kafka.clients import explained
from streams.kafka.transactions import FencedError, Record, Writer
from streams.settings import Connection

T = TypeVar("T")
_ATTEMPTS, _FIRST_PAUSE, _LONGEST_PAUSE = 50, 0.2, 4


class Proposal(NamedTuple, Generic[T]):
    """Records for one transaction, and what to tell the caller once they are committed."""

    records: Sequence[Record]
    result: T
    landed: Callable[[], bool] = lambda: False
    """Whether the topic shows these records. A commit can go through, and then be told that it
    was fenced. This may be left out if proposing again would find nothing more to do."""


class SoleWriter:
    """`catch_up` reads the topic to its end, and may return a number that changes with it.

    With that number, a proposal that is slow to make is made again only if the topic has changed.
    `turn` is held during each attempt.
    """

    def __init__(
        self,
        connection: Connection,
        name: str,
        catch_up: Callable[[], int | None],
        turn: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._connection, self._name, self._catch_up, self._turn = connection, name, catch_up, turn
        self._writer: Writer | None = None

    def write(self, propose: Callable[[], Proposal[T]], yield_seconds: float = 0) -> T:
        """Commit what `propose` returns. It may be called several times. Raises TapwatchError.

        A service gives way to other writers for `yield_seconds`, so that a person never starves.
        """
        sent: list[Proposal[T]] = []
        for attempt in range(_ATTEMPTS):
            try:
                with self._turn(), explained(f"write as {self._name}"):
                    if done := self._attempt(propose, sent):
                        return done.result
            except FencedError:
                longest = min(_FIRST_PAUSE * (2**attempt - 1), _LONGEST_PAUSE)
                time.sleep(yield_seconds + random.uniform(0, longest))
        raise TapwatchError(f"others keep writing as {self._name}; nothing was changed")

    def close(self) -> None:
        """Until this is called it keeps its fence, and so need not fence others again."""
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()

    def _attempt(
        self, propose: Callable[[], Proposal[T]], sent: list[Proposal[T]]
    ) -> Proposal[T] | None:
        """Return the proposal that is done, or None if it must be made again."""
        seen = self._catch_up()
        for earlier in sent:
            if earlier.landed():
                return earlier
        if not (proposal := propose()).records:
            return proposal
        try:
            if (writer := self._writer) is None:
                if seen is not None and self._catch_up() != seen:
                    return None  # It is outdated, and fencing would abort another's transaction.
                writer = self._writer = Writer(self._connection, self._name, eager=True)
                writer.fence()
                if seen is None:
                    return None
            if seen is not None and self._catch_up() != seen:
                return None
            sent.append(proposal)
            writer.commit(lambda: writer.send(proposal.records))
        except BaseException:
            self.close()
            raise
        try:
            self._catch_up()
        except Exception as error:  # The change is made, so the caller must not hear of a failure.
            log.warning("committed, but not read back yet", writer=self._name, cause=str(error))
        return proposal
