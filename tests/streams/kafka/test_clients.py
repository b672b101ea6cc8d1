"""SCRAM over TLS. tests/deploy/test_rights.py runs every command that way."""

import socket
import ssl

import pytest

from detector.errors import TapwatchError
from streams.kafka.clients import aiokafka_options
from streams.kafka.lookup import require_pattern_topic
from streams.patterns.publisher import Publisher
from streams.settings import Settings
from tests.deploy import roles
from tests.streams.fakes import AddingScorer, touches
from tests.streams.rig import Rig


@pytest.fixture
def log_in(local_kafka, tmp_path):
    prefix = Rig(local_kafka.address, tmp_path).settings.prefix
    return lambda role: Settings(**roles.log_in(local_kafka, prefix, role))


def test_a_worker_may_not_publish_patterns(log_in):
    with (
        Publisher(log_in("worker"), AddingScorer()) as publisher,
        pytest.raises(TapwatchError, match=r"(?i)cannot write .*authoriz"),
    ):
        publisher.publish_pattern("new", [touches(50)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"sasl_password": "mistyped"}, "Authentication failed"), ({"ssl_ca_location": None}, "SSL")],
)
def test_a_wrong_password_or_an_unknown_certificate_is_named(log_in, change, cause):
    settings = Settings(**dict(log_in("publisher")) | change | {"connect_seconds": 3})
    with pytest.raises(TapwatchError, match=cause) as caught:
        require_pattern_topic(settings)
    assert "mistyped" not in str(caught.value)


def test_a_plain_self_made_ca_is_accepted_where_python_is_strict_by_default(
    local_kafka, monkeypatch
):
    """Python 3.13 made its default context strict, and librdkafka is not."""
    default = ssl.create_default_context

    def strict(*arguments, **options):
        context = default(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def shake_hands(context):
        with socket.create_connection(("127.0.0.1", local_kafka.spare_port)) as plain:
            context.wrap_socket(plain, server_hostname="127.0.0.1").close()

    monkeypatch.setattr(ssl, "create_default_context", strict)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(strict(cafile=local_kafka.certificate))
    connection = Settings(security_protocol="ssl", ssl_ca_location=local_kafka.certificate)
    shake_hands(aiokafka_options(connection)["ssl_context"])
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(aiokafka_options(Settings(security_protocol="ssl"))["ssl_context"])
