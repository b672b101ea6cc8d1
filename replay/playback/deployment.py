"""A deployment of the replay's own, so that a live one is never written to."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from confluent_kafka import KafkaException

from detector.errors import TapwatchError
from streams.history.database import sqlite_url
from streams.kafka.clients import explained, new_admin
from streams.kafka.mock_cluster import CLUSTER_ID, embedded_broker
from streams.kafka.topics import prepare_topics
from streams.lanes import Lane
from streams.settings import Settings

PARTITIONS = 4
_LONGEST_SESSION_SECONDS = 30 * 86_400


@contextmanager
def private_deployment(broker: str | None, **flags: Any) -> Iterator[Settings]:
    """Yield the settings of new topics, a state folder and a database, and remove all after.

    Only `broker` can name a broker. A broker or a database in the environment or in a settings
    file is not used.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    with ExitStack() as stack:
        if broker is None:
            broker = stack.enter_context(embedded_broker())
            given["security_protocol"] = "plaintext"
        given["broker"] = broker
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="tapwatch-replay-")))
        settings = Settings(
            **given,
            prefix=f"{Settings(**given).prefix[:100]}-replay-{secrets.token_hex(6)}",
            state_dir=folder / "state",
            database=sqlite_url(folder / "history.sqlite"),
            http_host="127.0.0.1",
            http_port=0,
            session_seconds=_LONGEST_SESSION_SECONDS,
        )
        stack.enter_context(_topics(settings))
        yield settings


@contextmanager
def _topics(settings: Settings) -> Iterator[None]:
    try:
        prepare_topics(settings, PARTITIONS)
    except BaseException:
        with suppress(TapwatchError):  # Some may have been made; or the broker is not there.
            _remove(settings, seconds=1)
        raise
    try:
        yield
    finally:
        _remove(settings, seconds=30)


def _remove(settings: Settings, seconds: float) -> None:
    with explained(f"remove the topics {settings.prefix}.*"):
        admin = new_admin(settings, on_error=lambda _: None)
        cluster = admin.list_topics(timeout=seconds)
        topics = [name for name in astuple(settings.topics) if name in cluster.topics]
        if not topics or (cluster.cluster_id or "").startswith(CLUSTER_ID):
            return  # The embedded broker cannot delete topics.
        for deletion in admin.delete_topics(topics, request_timeout=30).values():
            deletion.result()
    groups = [settings.for_lane(lane).group for lane in Lane]
    for deletion in admin.delete_consumer_groups(groups, request_timeout=5).values():
        with suppress(KafkaException):  # The worker has joined one at most. An empty group expires.
            deletion.result()
