"""Keeping forgotten players out of what is printed from a topic, which holds it a while longer."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from confluent_kafka import KafkaException

from detector.errors import TapwatchError
from streams.kafka.clients import explained
from streams.kafka.lookup import require_pattern_topic
from streams.patterns.catalog import Follower
from streams.settings import Connection

Forgot = Callable[[str, int], bool]
"""Whether what a player did at a time is erased."""


@contextmanager
def erasures(connection: Connection) -> Iterator[Forgot]:
    """Follow the orders to forget. Someone who may read only alerts is told that they cannot."""
    reading = f"read {connection.topics.patterns}"

    def forgot(player: str, time: int) -> bool:
        with explained(reading):
            follower.poll(0)
        return follower.catalog.forgot(player, time)

    with ExitStack() as stack:
        try:
            require_pattern_topic(connection)
            with explained(reading):
                follower = stack.enter_context(closing(Follower(connection)))
                follower.catch_up()
        except TapwatchError as error:
            cause = error.__cause__
            if isinstance(cause, KafkaException) and "AUTHORIZATION" not in cause.args[0].name():
                raise
            print(f"This user cannot {reading}, so forgotten players may show.", file=sys.stderr)
            yield lambda _player, _time: False
        else:
            yield forgot
