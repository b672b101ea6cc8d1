"""Apache Kafka for the tests that need it: TAPWATCH_TEST_BROKER, or else a node of their own.

In a parallel run (`make test`) all pytest workers share one node. The tests that restart or
reconfigure a broker ask for `local_kafka`, and run one after another on a second node.
"""

import logging
import os
import subprocess
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from detector.touch import bank
from replay.harness.broker import JARS, LocalKafka, why_no_kafka
from replay.harness.postgres import LocalPostgres, why_no_postgres
from streams.kafka.clients import new_admin
from streams.worker.memory import tune_memory
from tests.streams.rig import Rig

_FOR_TESTS = ("TAPWATCH_TEST_", "TAPWATCH_REQUIRE_")
_SHARED_BROKER = pytest.StashKey[str | None]()


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Called in the controller of a parallel run, before each of its workers starts."""
    config = node.config
    if _SHARED_BROKER not in config.stash:
        wanted = not os.environ.get("TAPWATCH_TEST_BROKER") and not why_no_kafka()
        config.stash[_SHARED_BROKER] = _start_shared_broker(config) if wanted else None
    node.workerinput["broker"] = config.stash[_SHARED_BROKER]


def _start_shared_broker(config):
    stack = ExitStack()
    config.add_cleanup(stack.close)
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="tapwatch-kafka-")))
    return stack.enter_context(LocalKafka(folder)).address


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep together the tests that share a costly fixture: a file's own, or `local_kafka`.

    Files with full fits go first and the rest in reverse order, so the run ends on short tests.
    """
    slow = {item.path for item in items if "full_banks" in item.fixturenames}
    items.sort(key=lambda item: (item.path in slow, item.path), reverse=True)
    for item in items:
        group = "local_kafka" if "local_kafka" in item.fixturenames else item.nodeid.split("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """A worker's settings for memory also spare the tests page faults and collections."""
    tune_memory()


@pytest.fixture(scope="session", autouse=True)
def _no_ambient_settings(tmp_path_factory):
    """A developer's variables must not point a test at a live deployment."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if (
                name.startswith("TAPWATCH_")
                and not name.startswith(_FOR_TESTS)
                and name != "TAPWATCH_DATA"
            ):
                patch.delenv(name)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def require():
    """Skip a test that lacks something, or fail it if TAPWATCH_REQUIRE_`kind` is set, as in CI."""

    def require(found, kind, cause):
        if not found:
            (pytest.fail if os.environ.get(f"TAPWATCH_REQUIRE_{kind}") else pytest.skip)(cause)

    return require


@pytest.fixture(scope="session")
def kafka_jars(require):
    require(not (cause := why_no_kafka()), "KAFKA", cause)


def _certify(folder):
    """Make a CA as people do, with no key usage, and have it sign for the broker."""
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    for options in (
        "-subj /CN=ca -keyout ca.key -out ca.crt",
        "-subj /CN=broker -keyout broker.key -out broker.crt -CA ca.crt -CAkey ca.key"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    parts = (folder / name for name in ("broker.key", "broker.crt"))
    (folder / "broker.pem").write_text("".join(part.read_text() for part in parts))
    return folder / "ca.crt"


@pytest.fixture(scope="session")
def local_kafka(kafka_jars, tmp_path_factory):
    """A node that tests may restart. Its spare port checks ACLs, and takes SASL over TLS.

    Like a managed service, it refuses some settings of the topics whose names start with `managed`.
    """
    folder = tmp_path_factory.mktemp("kafka")
    kafka = LocalKafka(folder)
    kafka.certificate = _certify(folder)
    policy = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run(
        ["javac", "-proc:none", "-cp", JARS / "*", "-d", folder / "plugins", policy], check=True
    )
    kafka.extra = f"""
        listeners=PLAINTEXT://{kafka.address},SASL_SSL://127.0.0.1:{kafka.spare_port},\
            CONTROLLER://127.0.0.1:{kafka.controller_port}
        ssl.keystore.type=PEM
        ssl.keystore.location={folder}/broker.pem
        sasl.enabled.mechanisms=SCRAM-SHA-512,OAUTHBEARER
        listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=\
            org.apache.kafka.common.security.scram.ScramLoginModule required;
        listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=\
            org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
            unsecuredLoginStringClaim_sub="broker";
        listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms=3600000
        authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
        super.users=User:ANONYMOUS
        create.topic.policy.class.name=ManagedPolicy
    """
    with kafka:
        yield kafka


@pytest.fixture(scope="session")
def kafka(request):
    """HOST:PORT of Apache Kafka."""
    return _shared_broker(request.config) or request.getfixturevalue("local_kafka").address


def _shared_broker(config):
    started = getattr(config, "workerinput", {}).get("broker")
    return os.environ.get("TAPWATCH_TEST_BROKER") or started


@pytest.fixture(scope="module", autouse=True)
def _topics_are_deleted(pytestconfig):
    """Clients list every topic as they connect, so those left behind would slow later tests."""
    yield
    made = [each for each in Rig.made if each.broker == _shared_broker(pytestconfig)]
    Rig.made.clear()
    if made:
        admin = new_admin(made[0], lambda _: None)
        wait(admin.delete_topics([name for each in made for name in astuple(each.topics)]).values())


@pytest.fixture(autouse=True)
def _logging_is_restored():
    """A command that a test runs would leave the log writing to that test's captured stream."""
    root, own = logging.getLogger(), logging.getLogger("tapwatch")
    yield
    for handler in [each for each in root.handlers if type(each) is logging.StreamHandler]:
        root.removeHandler(handler)
    root.setLevel(logging.WARNING)
    own.setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server of the tests' own."""
    if cause := why_no_postgres():
        (pytest.fail if os.environ.get("TAPWATCH_REQUIRE_POSTGRES") else pytest.skip)(cause)
    with LocalPostgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """Of an empty database, of each kind in turn."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/history.sqlite"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(database_url):
    from streams.history.database import Database  # SQLAlchemy is slow to import.

    with Database(database_url) as database:
        yield database


@pytest.fixture(scope="session", autouse=True)
def _summaries_do_not_wait():
    """So a test that has seen a worker's progress finds the summaries of it on their topic."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streams.worker.write_buffer._SUMMARY_SECONDS", 0)
        yield


@pytest.fixture(scope="session", autouse=True)
def _small_banks():
    """A fit then takes a few seconds. Tests that measure accuracy ask for `full_banks`."""
    full = bank.MOST_SESSIONS
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bank, "MOST_SESSIONS", 3000)
        yield full


@pytest.fixture
def full_banks(_small_banks, monkeypatch):
    monkeypatch.setattr(bank, "MOST_SESSIONS", _small_banks)
