"""SCRAM over TLS, with the least ACLs that docs/security.md lists."""

import json
import secrets
import socket
import ssl

import pytest
from confluent_kafka.admin import (
    AclBinding,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from detector.errors import TapwatchError
from replay.harness.fleet import Fleet
from streams.kafka.clients import aiokafka_options
from streams.kafka.lookup import require_pattern_topic
from streams.patterns.publisher import Publisher
from streams.settings import Settings
from tests.streams.fakes import AddingScorer, touches
from tests.streams.rig import Rig, eventually

WORKER = [
    ("topic", ".", "prefixed", "describe_configs"),
    ("topic", ".", "prefixed", "describe"),
    *[("topic", f".{name}", "literal", "read") for name in ("touches", "positions", "patterns")],
    *[
        ("topic", f".{lane}.changelog", "literal", operation)
        for lane in ("touches", "positions")
        for operation in ("read", "write")
    ],
    *[
        ("topic", f".{name}", "literal", "write")
        for name in ("alerts", "rejects", "shadow", "segments")
    ],
    *[("group", name, "literal", "read") for name in ("", ".positions")],
    *[("transactional_id", name, "prefixed", "write") for name in (".touches-", ".positions-")],
]
PUBLISHER = [
    *[
        ("topic", name, "literal", operation)
        for name in (".patterns", ".alerts", ".shadow")
        for operation in ("read", "write")
    ],
    *[("topic", name, "literal", "read") for name in (".segments", ".touches", ".positions")],
    ("transactional_id", ".patterns.publisher", "literal", "write"),
]


@pytest.fixture
def rig(local_kafka, tmp_path):
    return Rig(local_kafka.address, tmp_path)


@pytest.fixture
def log_in(rig, local_kafka):
    """Make a user with these rights, and return its settings."""

    def log_in(rights):
        user, password, prefix = secrets.token_hex(4), secrets.token_hex(12), rig.settings.prefix
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        upsertion = UserScramCredentialUpsertion(user, scram, password.encode())
        acls = [
            AclBinding(kind, prefix + name, match, f"User:{user}", "*", operation, "allow")
            for kind, name, match, operation in rights
        ]
        for change in rig.admin.create_acls(acls).values():
            change.result()
        rig.admin.alter_user_scram_credentials([upsertion])[user].result()
        eventually(lambda: user in rig.admin.describe_user_scram_credentials().result())
        return Settings(
            broker=f"127.0.0.1:{local_kafka.spare_port}",
            prefix=prefix,
            log_level="debug",
            security_protocol="SASL_SSL",
            sasl_username=user,
            sasl_password=password,
            ssl_ca_location=local_kafka.certificate,
        )

    return log_in


def test_the_least_rights_are_enough_and_no_secret_is_logged(rig, log_in, tmp_path):
    settings = log_in(WORKER)
    with Publisher(log_in(PUBLISHER), AddingScorer()) as publisher:
        publisher.publish_pattern("new", [touches(50)])
    with Fleet(settings, tmp_path, load=AddingScorer) as fleet:
        fleet.start("secure")
        rig.touch("session", 60)
        rig.send("session", b"{")
        fleet.await_offsets(rig.ends())
        worker = fleet.stop("secure")
    assert (worker.exit_code, rig.scores()) == (0, [("session", 60)])
    logged = worker.log.read_text()
    assert settings.sasl_password.get_secret_value() not in logged
    assert {"starting", "stopped"} <= {json.loads(line)["event"] for line in logged.splitlines()}


def test_a_worker_may_not_publish_patterns(log_in):
    with (
        Publisher(log_in(WORKER), AddingScorer()) as publisher,
        pytest.raises(TapwatchError, match=r"(?i)cannot write .*authoriz"),
    ):
        publisher.publish_pattern("new", [touches(50)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"sasl_password": "mistyped"}, "Authentication failed"), ({"ssl_ca_location": None}, "SSL")],
)
def test_a_wrong_password_or_an_unknown_certificate_is_named(log_in, change, cause):
    settings = Settings(**dict(log_in(PUBLISHER)) | change | {"connect_seconds": 3})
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
