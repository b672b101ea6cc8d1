"""Delivering each change of a case at least once, and a case's changes in their order.

A delivery is never given up: a lost `cleared` would leave an honest player banned. One that fails
holds back only its own case. Several senders may share a database.
"""

import asyncio
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from detector.errors import TapwatchError
from streams.base.logs import log
from streams.cases.changes import CaseChange, decode_change
from streams.cases.deliveries import DeliveryQueue
from streams.cases.endpoints import Endpoint
from streams.cases.tables import deliveries, webhooks
from streams.history.database import Database
from streams.settings import Connection

RETRY_SECONDS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 10 * 3600, 24 * 3600)
"""The waits after the first failures of one delivery. The last repeats for good."""
_DEADLINE_SECONDS, _PAUSE_SECONDS = 15, 5
_LEASE_SECONDS = 60
"""How long other senders leave a delivery to the one that is attempting it."""
_GONE, _OVERLOADED = 410, (429, 502, 503, 504)


@dataclass(frozen=True)
class Backlog:
    name: str
    waiting: int
    oldest: int | None
    delivered: int
    last_error: str | None
    disabled: bool


@dataclass(frozen=True)
class _Failure:
    cause: str
    pause: float = 0
    """How long the whole endpoint is left alone."""
    gone: bool = False


class Sender:
    """Sends one endpoint the changes that are made from its first start on.

    An answer of 410 pauses only the sender that got it, since another may have a new address.
    """

    def __init__(
        self,
        connection: Connection,
        database: Database,
        endpoint: Endpoint,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._database, self._endpoint, self._clock = database, endpoint, clock
        self._own, self._gone = webhooks.c.name == endpoint.name, False
        with database.write() as db:
            if db.scalar(sa.select(webhooks.c.disabled).where(self._own)):
                retry_now(db, endpoint.name)
        self._queue = DeliveryQueue(connection, database, endpoint.name)
        self._queue.register(",".join(endpoint.actions), self._now())

    def send_next(self) -> bool:
        """Attempt the delivery that is due first, and say whether there was one."""
        self._queue.catch_up()
        with self._database.read() as db:
            if self._due(db) is None:
                return False
        with self._database.write() as db:
            if (due := self._due(db)) is None:
                return False
            row = (deliveries.c.webhook == self._endpoint.name) & (
                deliveries.c.change == due.change
            )
            db.execute(sa.update(deliveries).where(row), {"due": self._now(_LEASE_SECONDS)})
        failure = asyncio.run(self._post(decode_change(due.body)))
        self._gone = failure is not None and failure.gone
        if failure is None:
            self._queue.acknowledge(due.change_id)
        with self._database.write() as db:
            state: dict[str, Any] = {"disabled": self._gone}
            if failure is not None:
                wait = RETRY_SECONDS[min(due.attempts, len(RETRY_SECONDS) - 1)]
                again = self._now(wait * random.uniform(0.9, 1.1))
                retry = {"due": again, "attempts": due.attempts + 1, "error": failure.cause}
                db.execute(sa.update(deliveries).where(row), retry)
                state["paused_until"] = self._now(failure.pause)
                log.warning("webhook failed", webhook=self._endpoint.name, cause=failure.cause)
            db.execute(sa.update(webhooks).where(self._own).values(state))
        return True

    def close(self) -> None:
        self._queue.close()

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                if not self.send_next():
                    stopping.wait(0.5)
            except TapwatchError as error:
                log.warning("webhook held up", webhook=self._endpoint.name, cause=str(error))
                stopping.wait(_PAUSE_SECONDS)
            except Exception:  # A delivery that was under way is due again when its lease ends.
                log.exception("webhook sender failed", webhook=self._endpoint.name)
                stopping.wait(_PAUSE_SECONDS)
        self.close()

    def _due(self, db: sa.Connection) -> sa.Row[*tuple[Any, ...]] | None:
        earlier, now = deliveries.alias(), self._now()
        held_back = sa.exists().where(
            earlier.c.webhook == deliveries.c.webhook,
            earlier.c.case_id == deliveries.c.case_id,
            earlier.c.change < deliveries.c.change,
        )
        query = (
            sa.select(deliveries)
            .join(webhooks)
            .where(self._own, webhooks.c.paused_until <= now)
            .where(~webhooks.c.disabled if self._gone else sa.true())
            .where(deliveries.c.due <= now, ~held_back)
        )
        return db.execute(query.order_by(deliveries.c.due, deliveries.c.change).limit(1)).first()

    async def _post(self, change: CaseChange) -> _Failure | None:
        """One deadline covers the whole call, however the receiver spaces its answer."""
        import aiohttp  # It is slow to import, and most indexers have no webhook.

        body, headers = self._endpoint.request(change, datetime.fromtimestamp(self._clock(), UTC))
        deadline = aiohttp.ClientTimeout(total=_DEADLINE_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=deadline, trust_env=True) as session,
                session.post(
                    self._endpoint.url, data=body, headers=headers, allow_redirects=False
                ) as response,
            ):
                status, asked = response.status, response.headers.get("Retry-After", "0")
        except Exception as error:  # Its text could show the address, so only its kind is kept.
            return _Failure(type(error).__name__, _PAUSE_SECONDS)
        if 200 <= status < 300:
            return None
        pause = max(_PAUSE_SECONDS * (status in _OVERLOADED), _retry_after(asked))
        return _Failure(f"HTTP {status}", pause, gone=status == _GONE)

    def _now(self, later_seconds: float = 0) -> int:
        return int(1000 * (self._clock() + later_seconds))


def _retry_after(header: str) -> float:
    try:
        return min(Retry().parse_retry_after(header), RETRY_SECONDS[-1])
    except InvalidHeader:
        return 0


def backlogs(db: sa.Connection) -> list[Backlog]:
    found = []
    for each in db.execute(sa.select(webhooks).order_by(webhooks.c.name)).all():
        own = deliveries.c.webhook == each.name
        size = sa.select(sa.func.count(), sa.func.min(deliveries.c.time)).where(own)
        failed = sa.select(deliveries.c.error).where(own, deliveries.c.error.is_not(None))
        error = db.scalar(failed.order_by(deliveries.c.due.desc()).limit(1))
        waiting, oldest = db.execute(size).one()
        found.append(Backlog(each.name, waiting, oldest, each.delivered, error, each.disabled))
    return found


def retry_now(db: sa.Connection, name: str | None = None) -> None:
    """Make the failed deliveries of one webhook or of all due, also after an answer of 410."""
    chosen = webhooks.c.name == name if name else sa.true()
    db.execute(sa.update(webhooks).where(chosen), {"paused_until": 0, "disabled": False})
    theirs = deliveries.c.webhook.in_(sa.select(webhooks.c.name).where(chosen))
    db.execute(sa.update(deliveries).where(theirs, deliveries.c.attempts > 0), {"due": 0})


@contextmanager
def sending(
    connection: Connection, database: Database, endpoints: Sequence[Endpoint]
) -> Iterator[None]:
    """Deliver on other threads until the block ends. A slow endpoint delays no other."""
    stopping = threading.Event()
    threads = [
        threading.Thread(
            target=Sender(connection, database, each).run, args=[stopping], daemon=True
        )
        for each in endpoints
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_DEADLINE_SECONDS)
