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
_STEPS, _FIRST_PAUSE, _LONGEST_PAUSE = 150, 0.2, 4


class Proposal(NamedTuple, Generic[T]):
    """Records for one transaction, and what to tell the caller once they are committed."""

    records: Sequence[Record]
    result: T
    landed: Callable[[], bool] = lambda: False
    """Whether the topic shows these records. A commit can go through, and then be told that it
    was fenced. This may be left out if proposing again would find nothing more to do."""
    holds: Callable[[], bool] | None = None
    """Whether it is still right after what others have written since. A proposal that is slow to
    make needs this, or quicker writers would always overtake it."""


class SoleWriter:
    """`catch_up` reads the topic to its end. `turn` is held during each step."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        catch_up: Callable[[], None],
        turn: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._connection, self._name, self._catch_up, self._turn = connection, name, catch_up, turn
        self._writer: Writer | None = None

    def write(self, propose: Callable[[], Proposal[T]], yield_seconds: float = 0) -> T:
        """Commit what `propose` returns. It may be called several times. Raises TapwatchError.

        A service that is fenced waits `yield_seconds` more, so that a reviewer's change goes first.
        """
        made, pause = list[Proposal[T]](), 0.0
        for _ in range(_STEPS):
            try:
                with self._turn(), explained(f"write as {self._name}"):
                    if done := self._step(propose, made):
                        return done.result
            except FencedError:
                time.sleep(yield_seconds + random.uniform(0, pause))
                pause = min(2 * pause + _FIRST_PAUSE, _LONGEST_PAUSE)
        raise TapwatchError(f"others keep writing as {self._name}; nothing was changed")

    def close(self) -> None:
        """Until this is called it keeps its fence, and so need not fence others again."""
        writer, self._writer = self._writer, None
        if writer is not None:
            writer.close()

    def _step(
        self, propose: Callable[[], Proposal[T]], made: list[Proposal[T]]
    ) -> Proposal[T] | None:
        """Read the topic, and then propose, fence or commit. Return a proposal that is done."""
        self._catch_up()
        if landed := next((each for each in made if each.landed()), None):
            return landed
        if not (made and (holds := made[-1].holds) and holds()):
            made.append(propose())
            if made[-1].records and made[-1].holds:
                return None  # It may be outdated by now, and fencing aborts another's transaction.
        if not (proposal := made[-1]).records:
            return proposal
        try:
            if (writer := self._writer) is None:
                self._writer = Writer(self._connection, self._name, eager=True)
                self._writer.fence()
                return None  # Another writer may have committed just before the fence.
            writer.commit(lambda: writer.send(proposal.records))
        except BaseException:
            self.close()
            raise
        try:
            self._catch_up()
        except Exception as error:  # The change is made, so the caller must not hear of a failure.
            log.warning("committed, but not read back yet", writer=self._name, cause=str(error))
        return proposal
