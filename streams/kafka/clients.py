"""Kafka clients, all configured from the one `Connection`."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer
from confluent_kafka.admin import AdminClient
from pydantic import SecretStr

from detector.errors import TapwatchError
from streams.kafka import mock_cluster
from streams.kafka.oauth import Tokens, tokens_for
from streams.settings import Connection

COMPRESSED = {"compression.type": "lz4"}
"""The options for producing input, which only Tapwatch reads."""


def new_producer(connection: Connection, options: dict[str, Any] | None = None) -> Producer:
    """An idempotent producer that places keys where Java's does. `options` are librdkafka's.

    It compresses nothing by default: some stock clients read only gzip, which is too slow.
    """
    defaults = {"enable.idempotence": True, "partitioner": "murmur2_random"}
    return Producer(_config(connection) | defaults | (options or {}))


def new_reader(connection: Connection, options: dict[str, Any] | None = None) -> Consumer:
    """A read_committed consumer for `assign`, which joins no group and reports truncation."""
    defaults = {
        "group.id": connection.prefix,
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "auto.offset.reset": "error",
        "fetch.wait.max.ms": fetch_wait_ms(connection),
        "fetch.queue.backoff.ms": 10,
        "queued.max.messages.kbytes": 8192,
    }
    return _Consumer(_config(connection) | defaults | (options or {}))


def fetch_wait_ms(connection: Connection) -> int:
    """How long the broker may hold a fetch that finds nothing."""
    return mock_cluster.FETCH_WAIT_MS if connection.broker in mock_cluster.RUNNING else 100


class _Consumer(Consumer):
    """A KafkaException that passes uncaught through a rebalance callback leaves confluent-kafka's
    `poll` as a bare KafkaError, which no `except` matches. One that Python raised stays whole.
    """

    def subscribe(self, topics: list[str], **callbacks: Any) -> None:  # type: ignore[override]
        def run(callback: Callable[..., None], *arguments: object) -> None:
            try:
                callback(*arguments)
            except KafkaException as error:
                raise KafkaException(*error.args) from error

        super().subscribe(topics, **{name: partial(run, each) for name, each in callbacks.items()})


def new_admin(connection: Connection, on_error: Callable[[Any], None]) -> AdminClient:
    config: dict[str, Any] = _config(connection) | {"error_cb": on_error}
    return AdminClient(config)


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn Kafka's refusal of `action` into one line for the user."""
    try:
        yield
    except KafkaException as error:
        raise TapwatchError(f"cannot {action}: {error.args[0].str()}") from error


def aiokafka_options(connection: Connection) -> dict[str, Any]:
    """The same connection, in aiokafka's names."""
    options = {
        "bootstrap_servers": connection.broker.split(","),
        "security_protocol": connection.security_protocol.upper(),
        "ssl_context": _tls(connection) if connection.security_protocol.endswith("ssl") else None,
    }
    if connection.uses_tokens:
        provider = _token_provider(tokens_for(connection))
        return options | {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider}
    return options | {
        "sasl_mechanism": connection.sasl_mechanism,
        "sasl_plain_username": connection.sasl_username,
        "sasl_plain_password": _reveal(connection.sasl_password),
    }


def _token_provider(tokens: Tokens) -> Any:
    from aiokafka.abc import AbstractTokenProvider  # Only workers need aiokafka.
    from aiokafka.errors import KafkaConnectionError

    class Provider(AbstractTokenProvider):  # type: ignore[misc]
        extensions = staticmethod(tokens.extensions)

        async def token(self) -> str:
            try:
                return (await asyncio.to_thread(tokens.current)).value
            except TapwatchError as error:  # aiokafka then tries again, as for a broker.
                raise KafkaConnectionError(str(error)) from error

    return Provider()


def _tls(connection: Connection) -> ssl.SSLContext:
    """Check certificates as librdkafka does. Python's default is stricter from 3.13 on."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if connection.ssl_ca_location:
        context.load_verify_locations(connection.ssl_ca_location)
    else:
        context.load_default_certs()
    if certificate := connection.ssl_certificate_location:
        password = _reveal(connection.ssl_key_password)
        context.load_cert_chain(certificate, connection.ssl_key_location, password)
    return context


def _config(connection: Connection) -> dict[str, Any]:
    names: tuple[str, ...] = ("security_", "ssl_")
    if connection.security_protocol.startswith("sasl") and not connection.uses_tokens:
        names += ("sasl_mechanism", "sasl_username", "sasl_password")
    security: dict[str, Any] = {
        name.replace("_", "."): _reveal(value)
        for name, value in connection
        if name.startswith(names) and value is not None
    }
    if connection.uses_tokens:
        tokens = tokens_for(connection)
        tokens.current()  # librdkafka would not say why it got none.
        security |= {"sasl.mechanism": "OAUTHBEARER", "oauth_cb": tokens.for_librdkafka}
    return security | {
        "bootstrap.servers": connection.broker,
        "client.id": "tapwatch",
        "reconnect.backoff.ms": 20,  # A new client waits half of this between its connections.
        "reconnect.backoff.max.ms": 1000,
        # One that connects only on demand at times waits half a second for a timer.
        "enable.sparse.connections": connection.broker not in mock_cluster.RUNNING,
        "socket.nagle.disable": True,
        "enable.metrics.push": False,
        "logger": logging.getLogger("librdkafka"),
    }


def _reveal(value: object) -> str | None:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    return None if value is None else str(value)
